"""A dashboard server of our own, and a visitor to it in a browser. The dashboard's benchmark uses these too."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PATIENCE = 120
DRAWN = """() =>
    document.querySelector('.stApp[data-test-script-state="notRunning"]')
    && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]')
    && [...document.querySelectorAll(".stVegaLiteChart")].every((chart) => chart.querySelector(".marks"))"""


@contextmanager
def server(folder, *arguments):
    """Runs `curvewise app` in `folder`, on a free port. Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "curvewise", "app", *arguments, "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _is_listening(port):
                assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Visitor:
    """Each action returns once the server has answered and every chart is drawn."""

    def __init__(self, browser, address, path="/", **options):
        self.page = browser.new_page(**{"viewport": {"width": 1280, "height": 720}, **options})
        self.page.set_default_timeout(PATIENCE * 1000)
        self.answers, self.requests, self.errors = 0, [], []
        self.page.on("websocket", lambda opened: opened.on("framereceived", self._count))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.do(lambda: self.page.goto(address + path))

    def _count(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.WhichOneof("type") == "script_finished":
            self.answers += message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN

    def do(self, action):
        before, deadline = self.answers, time.monotonic() + PATIENCE
        action()
        while self.answers == before:
            assert time.monotonic() < deadline, "the server did not answer"
            self.page.wait_for_timeout(10)
        self.page.wait_for_function(DRAWN)
        return self

    def go(self, name):
        return self.do(self.page.locator("header").get_by_role("link", name=name).click)

    def tab(self, name):
        tab = self.page.get_by_role("tab", name=name, exact=True)
        return self if tab.get_attribute("aria-selected") == "true" else self.do(tab.click)

    def click(self, name):
        return self.do(self.page.get_by_role("button", name=name).first.click)

    def option(self, key, name):
        """Opens a select box, and returns the option to click."""
        self.page.locator(f".st-key-{key} input").click()
        return self.page.get_by_role("option", name=name, exact=True)

    def upload(self, path):
        return self.do(lambda: self.page.locator("input[type=file]").set_input_files(path))

    @property
    def text(self):
        return self.page.locator(".stApp").inner_text()
