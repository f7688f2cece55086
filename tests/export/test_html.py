import pytest
from presenting import GROUP, LEVELS, X, Y, bent, hostile, large, plain

import curvewise as cw
from curvewise._export.html import slides_html
from curvewise._present.report import Report

OVERFLOWING = """() => [...document.querySelectorAll(".current > :not(.chart)")].filter((box) =>
    box.style.height && (box.scrollWidth > box.clientWidth + 1 ||
    (box.lastElementChild ?? box).getBoundingClientRect().bottom > box.getBoundingClientRect().bottom + 1 ||
    (!box.lastElementChild && box.scrollHeight > box.clientHeight + 4))).map((box) => box.textContent)"""


@pytest.fixture
def visit(browser):
    """Opens a file with every request blocked, and fails the test on any request, error or dialog."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, offline=True, timezone_id="America/New_York")
    context.set_default_timeout(20_000)
    page, trouble = context.new_page(), []
    page.route(
        lambda url: not url.startswith("file:"), lambda route: (trouble.append(route.request.url), route.abort())
    )
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))

    def visit(path):
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]", state="attached")
        assert page.locator(".chart > svg").count() == page.locator(".chart").count() > 0
        return page

    yield visit
    context.close()
    assert trouble == []


def walk(page):
    """Every slide's text, having checked that it all stays inside its boxes."""
    said = []
    for _ in range(page.locator(".slide").count()):
        assert page.evaluate(OVERFLOWING) == []
        said.append(page.locator(".current").inner_text())
        page.keyboard.press("PageDown")
    return said


def test_the_report_presents_survives_a_reload_and_prints(visit, tmp_path):
    page = visit(plain().export(tmp_path / "report.html", title="Our title", takeaway="Our point"))
    text = page.locator("main").inner_text()
    for part in ("Our title", "Our point", "All 60 rows", "5-fold", "3 models in all", "HC2", "extrapolation"):
        assert part in text
    assert (
        "Association is not cause" in text
        and "holds individual rows" in text
        and str(plain().recommended.equation) in text
    )
    page.locator("main .mark-symbol.role-mark path").first.hover(force=True)
    assert "row" in page.locator("#vg-tooltip-element.visible").inner_text()

    page.click("#present")
    assert not page.locator("main").is_visible()
    for key in ("ArrowRight", "PageDown", "Space", "PageUp"):
        page.keyboard.press(key)
    page.reload()
    page.wait_for_selector("body[data-drawn]", state="attached")
    assert page.locator(".slide:visible").get_attribute("aria-label").startswith("Slide 3 of")
    page.keyboard.press("Home")
    slides = walk(page)
    assert "Our title" in slides[0] and "Our point" in slides[1]
    assert page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == len(slides)
    page.keyboard.press("Escape")
    assert page.locator("main").is_visible()


def test_users_text_stays_text(visit, tmp_path):
    page = visit(hostile().export(tmp_path / "report.html", title="</title><script>alert(1)</script>"))
    assert page.title() == "</title><script>alert(1)</script>"
    text = page.locator("main").inner_text()
    assert all(part in text for part in (X, Y, GROUP, *LEVELS))
    assert X in page.locator("main .chart").first.text_content()
    page.locator("main .mark-symbol.role-mark path").first.hover(force=True)
    tip = page.locator("#vg-tooltip-element.visible").inner_text()
    assert X in tip and Y in tip
    assert page.locator("img, a, b").count() == 0
    page.click("#present")
    walk(page)


def test_the_slides_alone_show_dates_as_they_are_in_any_time_zone(visit, tmp_path):
    table = bent().assign(x=cw.example("co2")["date"][:60])
    report = Report(
        cw.compare(table, "x", "y", models=["linear", "poly"], cv=0), title="Wide " * 40, takeaway="word " * 120
    )
    (path := tmp_path / "slides.html").write_text(slides_html(report), "utf-8")
    page = visit(path)
    assert page.locator("main, button").count() == 0
    assert "1960" in page.locator(".current .chart").text_content()
    page.locator(".current .mark-symbol.role-mark path").nth(1).hover(force=True)
    assert "1 Mar 1958" in page.locator("#vg-tooltip-element.visible").inner_text()
    walk(page)


def test_a_hundred_thousand_rows(visit, tmp_path):
    path = large().export(tmp_path / "large.html")
    assert path.stat().st_size < 3_000_000
    assert "100,000 rows are densest" in visit(path).locator("main").inner_text()
