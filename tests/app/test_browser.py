import re
from urllib.parse import urlsplit

import pytest

import curvewise as cw
from app.driving import ODD_GROUP, ODD_LEVELS, ODD_X, ODD_Y, TABS, odd_table
from app.serving import Visitor, server
from curvewise._present.theme import DARK


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    with server(tmp_path_factory.mktemp("elsewhere"), "example:crickets") as found:
        yield found


@pytest.fixture
def visitor(browser, address):
    visitor = Visitor(browser, address)
    yield visitor
    visitor.page.close()
    assert [url for url in visitor.requests if not url.startswith((address, f"blob:{address}", "data:"))] == []
    assert visitor.errors == []


def test_every_screen_with_odd_names_dates_groups_and_100_000_rows(visitor, tmp_path):
    odd_table(100_000).to_csv(path := tmp_path / "odd.csv", index=False)
    page = visitor.upload(path).do(visitor.option("group", ODD_GROUP).click).page
    assert f"{ODD_Y} against {ODD_X}, by {ODD_GROUP}" in visitor.text
    assert "Shading shows where the 100,000 rows are densest" in visitor.text
    chart = page.locator(".stVegaLiteChart")
    assert ODD_Y in chart.get_attribute("aria-label")
    for name, tabs in TABS.items():
        visitor.go(name)
        for tab in filter(None, tabs):
            visitor.tab(tab)
            assert page.locator(".cw-error, .stException, .stAlert").all_inner_texts() == [], (name, tab)
            if tab == "Roles and names":
                assert f"Unit of {ODD_Y}" in visitor.text
            if tab == "Slope":
                assert {ODD_X, *ODD_LEVELS, "2024"} <= set(chart.locator("text").all_text_contents())
        if name == "Present":
            slides = page.frame_locator(".st-key-slides iframe")
            slides.locator(".current .chart svg").click()
            page.keyboard.press("PageDown")
            assert slides.locator(".current").get_attribute("aria-label").startswith("Slide 3 of")
    assert "Mechanistic curve" in visitor.text
    assert not any(url.endswith("a.png") for url in visitor.requests)


def test_brushed_dates_are_excluded_into_the_saved_file_and_can_be_undone(visitor, tmp_path):
    table = odd_table(80)
    table.to_csv(path := tmp_path / "odd.csv", index=False)
    page = visitor.upload(path).page
    box = page.locator(".stVegaLiteChart .marks").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + box["height"], steps=3)
    visitor.do(page.mouse.up)
    brushed = int(re.search(r"Exclude (\d+) rows", visitor.text)[1])
    assert f"{brushed} rows excluded by choice" in visitor.click("Exclude").text

    visitor.click("Export and share")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save to reopen later").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    dates = table[ODD_X].iloc[list(cw.load(saved).sample.spec.exclude_rows)]
    assert len(dates) == brushed == table[ODD_X].between(dates.min(), dates.max()).sum()
    assert "2023-05" < str(dates.min()) < str(dates.max()) < "2023-09-15"

    visitor.do(page.get_by_role("dialog").get_by_role("button", name="Close").click)
    assert "All 80 rows were used" in visitor.click("Undo").text
    assert f"{brushed} rows excluded by choice" in visitor.upload(saved).text


def test_charts_follow_the_theme_and_a_link_carries_the_choices(visitor, browser, address):
    page = visitor.do(visitor.option("model", "Quadratic").click).page
    page.get_by_test_id("stMainMenu").click()
    visitor.do(page.get_by_role("menuitemradio", name="Dark").click)
    page.locator(f'.stVegaLiteChart text[fill="{DARK.ink}"]').first.wait_for()
    page.keyboard.press("Escape")
    link = urlsplit(visitor.click("Export and share").page.get_by_role("dialog").locator("code").inner_text())
    colleague = Visitor(browser, f"{link.scheme}://{link.netloc}", f"{link.path}?{link.query}")
    assert colleague.page.locator(".cw-title h2").inner_text() == "Quadratic"
    colleague.page.close()
