import io
import json
import os
import re
import xml.etree.ElementTree as ET
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from pptx import Presentation
from presenting import LEVELS, MODELS, X, Y, bent, hostile, install, large, plain

import curvewise as cw
from curvewise._export import FORMATS, render
from curvewise._present import as_json, charts, text
from curvewise._present.report import Report
from curvewise._present.slides import slides


def words_on(slide):
    frames = [shape.text_frame for shape in slide.shapes if shape.has_text_frame]
    tables = [shape.table for shape in slide.shapes if getattr(shape, "has_table", False)]
    return " ".join([frame.text for frame in frames] + [cell.text for table in tables for cell in table.iter_cells()])


def test_powerpoint_is_wide_editable_and_described(tmp_path):
    deck = Presentation(hostile().export(tmp_path / "talk.pptx", title="=1+1 <a> & \x07", chosen="Straight line"))
    assert deck.slide_width / deck.slide_height == pytest.approx(16 / 9)
    assert deck.slides[0].shapes.title.text.strip() == "=1+1 <a> &" and not deck.core_properties.last_modified_by
    shapes = [shape for slide in deck.slides for shape in slide.shapes]
    assert all(0 <= each.left <= deck.slide_width - each.width for each in shapes)
    assert all(0 <= each.top <= deck.slide_height - each.height for each in shapes)
    pictures = [each for each in shapes if hasattr(each, "image")]
    assert len(pictures) == 4 and all(each.image.size[0] > 2000 for each in pictures)
    assert all(Y in each.element.nvPicPr.cNvPr.get("descr") for each in pictures)
    said = " ".join(map(words_on, deck.slides))
    for part in (X, LEVELS[0], "presenter's choice", "Association is not cause", "3-fold", "holds individual rows"):
        assert part in said


def test_the_figure_in_three_forms(tmp_path):
    picture = Image.open(plain().export(tmp_path / "figure.PNG"))
    assert round(picture.info["dpi"][0]) == 300 and picture.width > 2000
    own = tuple(bytes.fromhex(charts.model_colours(plain())["Quadratic"][1:]))
    assert own in {colour for _, colour in picture.convert("RGB").getcolors(1 << 20)}
    assert plain().export(tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    svg = ET.parse(hostile().export(tmp_path / "figure.svg", shown=["linear"], title="<script>&")).getroot()
    drawn = [" ".join(each.itertext()) for each in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert {X, Y, "<script>&", "Straight line", hostile().verdict.recommended} <= set(drawn) and "Log of x" not in drawn


def test_a_long_name_leaves_room_for_the_numbers_beside_it():
    models = ["linear", "nls formula=intercept + gradient*x + curvature*x^2"]
    deck = slides(Report(cw.compare(bent(), "x", "y", models=models)))
    grid = next(slide.grid for slide in deck if slide.grid and "Score" in slide.grid.table.header)
    assert max(len(row[0]) for row in grid.table.rows) > 30
    # Five digits of Arial, each 0.556 of the type size, and a cell's margins.
    assert min(grid.shares[1:]) * grid.box.width >= 5 * 0.556 * grid.size + 19


def test_the_workbook_holds_the_numbers_at_full_precision(tmp_path):
    sheets = pd.read_excel(plain().export(tmp_path / "numbers.xlsx"), sheet_name=None, engine="openpyxl")
    assert list(sheets) == ["Summary", "Ranking", "Coefficients", "Quantities", "Predictions", "Checks", "Rows"]
    table, quadratic = bent(), "model == 'Quadratic'"
    expected = np.polyfit(table["x"], table["y"], 2)
    np.testing.assert_allclose(sheets["Coefficients"].query(quadratic)["estimate"], expected[::-1], rtol=1e-10)
    predictions = sheets["Predictions"].query(quadratic)
    np.testing.assert_allclose(predictions["estimate"], np.polyval(expected, predictions["x"]), rtol=1e-10)
    np.testing.assert_allclose(sheets["Ranking"]["cv_rmse"], plain().table["cv_rmse"])
    np.testing.assert_allclose(sheets["Rows"][["x", "y"]], table)


def test_no_text_in_a_workbook_becomes_a_formula_or_a_link(tmp_path):
    book = openpyxl.load_workbook(hostile().export(tmp_path / "odd.xlsx", title="=2+2"))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert {"=2+2", *LEVELS} <= {cell.value for cell in cells}


def test_dates_with_a_time_zone_or_before_excels_first_reach_the_workbook():
    for start, zone, first in (("2024-03-01", "Asia/Tokyo", pd.Timestamp("2024-03-01")), ("1850-01-01", None, "1850")):
        table = bent().assign(x=pd.date_range(start, periods=60, tz=zone))
        content = render(Report(cw.compare(table, "x", "y", models="linear", cv=0)), "xlsx")
        value = openpyxl.load_workbook(io.BytesIO(content))["Rows"]["B2"].value
        assert value == first or value.startswith(first)


def test_a_hundred_thousand_rows(tmp_path):
    assert len(Presentation(large().export(tmp_path / "large.pptx")).slides) >= 7
    assert "100,000 rows" in large().export(tmp_path / "large.svg").read_text("utf-8")
    rows = cw.read(large().export(tmp_path / "large.xlsx"), sheet="Rows")
    np.testing.assert_allclose(rows["y"], bent(100_000)["y"])


@pytest.mark.parametrize("extension", ["html", "xlsx", "py", "svg"])
def test_without_rows_no_value_or_label_of_a_row_is_in_the_file(extension):
    table = bent().assign(name=[f"patient{row}" for row in range(60)])
    table.loc[7, "y"] = 912.3456
    comparison = cw.compare(table, "x", "y", label="name", exclude_rows=[9], models=MODELS, cv=3)

    def contents(rows):
        content = render(Report(comparison, rows=rows), extension)
        if extension == "xlsx":
            content = b"".join(map((file := zipfile.ZipFile(io.BytesIO(content))).read, file.namelist()))
        return content.decode()

    if extension == "svg":
        assert contents(False).count("<path") < contents(True).count("<path") - 100
        return
    secrets = ["patient7", "patient9", "912.3456", *(repr(value)[:12] for value in table["y"][:20])]
    held = contents(False)
    assert [each for each in secrets if each in held] == []
    assert "patient7" in contents(True) and re.search("no individual rows|does not hold the data", held)


def test_an_export_never_overwrites_its_input(tmp_path):
    bent().to_excel(source := tmp_path / "data.xlsx", index=False)
    before = source.read_bytes()
    (link := tmp_path / "link.xlsx").symlink_to(source)
    from_path = cw.compare(cw.read(source), "x", "y", models="linear", cv=0)
    uploaded = cw.compare(cw.read(before, name="data.xlsx"), "x", "y", models="linear", cv=0)
    reopened = cw.load(saved := from_path.save(tmp_path / "a.curvewise"))
    for comparison, path in (
        (from_path, source),
        (from_path, link),
        (uploaded, source),
        (reopened, source),
        (reopened, saved),
    ):
        with pytest.raises(cw.CurvewiseError, match="came from"):
            comparison.export(path)
    assert source.read_bytes() == before


def test_a_failed_export_leaves_what_was_there(tmp_path, monkeypatch):
    (path := tmp_path / "script.py").write_text("earlier")

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(cw.CurvewiseError, match="No space left"):
        patch.setattr(os, "fsync", full)
        plain().export(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"
    assert "cw.compare" in plain().export(path).read_text()


@pytest.mark.parametrize(
    ("name", "choices", "message"),
    [
        ("a.docx", {}, "cannot write a .docx file. Use one of .html"),
        ("a", {}, "no extension"),
        ("missing/a.html", {}, "no folder"),
        ("", {}, "is a folder"),
        ("a.html", {"titel": "x"}, "Did you mean 'title'"),
        ("a.html", {"chosen": "Quadratik"}, "Did you mean 'Quadratic'"),
        ("a.html", {"title": "x" * 500}, "at most 200"),
        ("a.html", {"rows": "no"}, "True or False"),
        ("a.curvewise", {"rows": False}, "always holds the data"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(tmp_path, name, choices, message):
    with pytest.raises(cw.CurvewiseError, match=message):
        plain().export(tmp_path / name, **choices)
    assert not list(tmp_path.iterdir())


def test_a_black_box_with_broken_hooks_is_still_reported(monkeypatch):
    install(monkeypatch, plot=lambda: 1 / 0, interpret=lambda: 1 / 0, quantities=lambda: 1 / 0)
    report = Report(cw.compare(bent(), "x", "y", models=["slices", "linear"], cv=3), chosen="slices")
    for extension in FORMATS.keys() - {"pptx", "png", "pdf"}:
        assert render(report, extension)
    said = " ".join(text.comparison_text(report).split())
    assert "Slices was the presenter's choice" in said and "This model gives none" in said
    assert "ZeroDivisionError" in text.fit_text(report.fit)


def test_with_no_fit_the_text_says_why_and_pictures_are_refused():
    comparison = cw.compare(bent() - 5, "x", "y", models=["log"])
    assert "Log of x was not used" in text.comparison_text(Report(comparison))
    assert "Log of x was not used" in comparison._repr_html_()
    with pytest.raises(cw.CurvewiseError, match="No model could be fitted"):
        render(Report(comparison), "html")


def test_text_and_json():
    said = text.comparison_text(Report(hostile())) + text.fit_text(hostile().recommended)
    assert LEVELS[0] in said and "\x1b" not in said
    found = json.loads(json.dumps(as_json.comparison_json(plain()), allow_nan=False))
    assert found["recommended"] == found["table"][0]["model"] == found["verdict"]["recommended"] == "Quadratic"
    assert found["table"][0]["holdout_rmse"] is None
    dated = cw.fit(bent().sort_values("x").assign(x=pd.date_range("2024-01-01", periods=60)), "x", "y", "piecewise")
    found = json.loads(json.dumps(as_json.fit_json(dated), allow_nan=False))
    assert next(row["estimate"] for row in found["quantities"] if row["term"] == "knot_1").startswith("2024-0")


def test_notebooks_get_a_summary_with_a_picture():
    for shown in (hostile(), hostile().recommended):
        html = shown._repr_html_()
        assert html.count("<img") == 1 and "data:image/png;base64,iVBOR" in html
        assert "&lt;/script&gt;" in html and "</script>" not in html and "<table" in html


@pytest.mark.parametrize("x", ["dose (mg)", "year", "date"])
def test_without_rows_the_verdict_names_no_wild_row(x):
    steps = np.arange(40)
    y = steps / 10 + np.random.default_rng(0).normal(0, 0.3, 40) - 60 * (steps == 35)
    along = pd.date_range("2024-01-01", periods=40) if x == "date" else 1980 + steps
    table = pd.DataFrame({x: along, "y": y, "who": [f"Patient (no. {each})" for each in steps]})
    comparison = cw.compare(table, x, "y", label="who", models=["linear"], cv=0)
    named, unnamed = (
        " ".join([each.reason, *each.notes]) for each in (comparison.verdict, Report(comparison, rows=False).verdict)
    )
    assert "Patient (no. 35)" in named
    assert "one row" in unnamed and "Patient" not in unnamed


def test_a_workbook_says_when_the_rows_are_too_many_for_a_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr("curvewise._export.workbook.MOST_ROWS", 10)
    sheets = pd.read_excel(plain().export(tmp_path / "numbers.xlsx"), sheet_name=None, engine="openpyxl")
    assert "Rows" not in sheets
    assert "no sheet of rows" in sheets["Summary"].statement.iloc[-1]
