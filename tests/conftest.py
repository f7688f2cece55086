import os
import shutil
import sys

import pytest

# Tests run side by side, and their matrices are too small to gain from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="module")
def main_module():
    """Streamlit's AppTest leaves its script as `__main__`, which a later test's spawned workers would run."""
    main = sys.modules["__main__"]
    yield
    sys.modules["__main__"] = main


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        if os.environ.get("CURVEWISE_NEEDS_BROWSER"):
            pytest.fail("Chromium is required here, and is not on the PATH")
        pytest.skip("no Chromium on the PATH; install it to run the browser tests")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield chromium
        chromium.close()
