"""Three examples, saved and typed in many ways, read as the clean file does under pandas."""

import csv
import datetime as dt
import io

import pandas as pd
import pytest

from curvewise._data.examples import example
from curvewise._data.reader import Ambiguous, read
from reading.saving import as_csv, as_xlsx

CLEAN = {
    "gapminder": example("gapminder").iloc[::29].reset_index(drop=True),
    "crickets": example("crickets"),
    "co2": example("co2").head(40),
}


def rows_of(name):
    frame = CLEAN[name]
    cells = frame.astype(object).to_numpy().tolist()
    return [list(frame), *([cell.date() if isinstance(cell, pd.Timestamp) else cell for cell in row] for row in cells)]


def each(kind, change):
    return lambda rows: [rows[0], *([change(c) if isinstance(c, kind) else c for c in row] for row in rows[1:])]


def totals(rows, label):
    sums = [sum(cells) if isinstance(cells[0], int | float) else "" for cells in zip(*rows[1:], strict=True)]
    return [label, *sums[1:]]


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "clean": lambda rows: rows,
    "title": lambda rows: [["Results, spring 2024"], [], *rows],
    "title with no gap": lambda rows: [["Results"], *rows],
    "export details": lambda rows: [["Exported:", "2024-05-01"], ["Rows", len(rows)], [], *rows],
    "group names above": lambda rows: [["Details", "Values"], *rows],
    "units": lambda rows: [rows[0], ["", *["(mg/L)"] * (len(rows[0]) - 1)], *rows[1:]],
    "blank rows": lambda rows: [[], *rows[:5], [], [""] * len(rows[0]), *rows[5:], [], []],
    "blank columns": lambda rows: [["", row[0], "", *row[1:], ""] for row in rows],
    "totals": lambda rows: [*rows, totals(rows, "Total")],
    "totals with no label": lambda rows: [*rows, totals(rows, "")],
    "summary and footnote": lambda rows: [*rows, [], totals(rows, "Average"), [], ["Source: our own records"]],
    "header again": lambda rows: [*rows[:9], rows[0], *rows[9:]],
    "stray spaces": lambda rows: [[f" {cell}\xa0" for cell in row] for row in rows],
    "all as text": each(object, str),
    "exponents": each(float, "{:.8E}".format),
    "thousands": each(int | float, "{:,}".format),
    "decimal commas": each(float, lambda number: str(number).replace(".", ",")),
    "european": each(int | float, european),
    "spaced thousands": each(int | float, lambda number: european(number).replace(".", "\u202f")),
    "dollars": each(float, "${:,}".format),
    "euros": each(float, lambda number: f"{european(number)} €"),
    "percent": each(float, "{}%".format),
    "month names": each(dt.date, "{:%d %b %Y}".format),
    "american month names": each(dt.date, "{:%B %d, %Y}".format),
    "year first": each(dt.date, "{:%Y/%m/%d}".format),
    "months only": each(dt.date, "{:%Y-%m}".format),
    "serial dates": each(dt.date, lambda date: (date - dt.date(1899, 12, 30)).days),
}
SAVES = {"csv": as_csv, "semicolons": lambda rows: as_csv(rows, ";"), "xlsx": as_xlsx}


def assert_clean(frame, name):
    pd.testing.assert_frame_equal(frame, CLEAN[name], check_exact=True)


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("form", FORMS)
def test_typed_forms(form, name):
    for kind, save in SAVES.items():
        content = save(FORMS[form](rows_of(name)))
        if (form, name, kind) == ("european", "gapminder", "csv"):  # the year 1.952, between commas
            with pytest.raises(Ambiguous, match="'year'"):
                read(content)
            assert_clean(read(content, decimal=","), name)
        else:
            assert_clean(read(content), name)


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize(
    "saved",
    [
        {"delimiter": "\t"},
        {"delimiter": "|"},
        {"delimiter": " "},
        {"newline": "\r\n"},
        {"newline": "\r"},
        {"newline": "\r\r\n"},
        {"quoting": csv.QUOTE_ALL},
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"encoding": "cp1252"},
    ],
    ids=str,
)
def test_saved_forms(saved, name):
    assert_clean(read(as_csv(rows_of(name), **saved)), name)


@pytest.mark.parametrize("name", CLEAN)
def test_pasted_and_wrapped_text(name):
    text = as_csv(rows_of(name), ";").decode()
    header, *lines = as_csv(rows_of(name), "|").decode().splitlines()
    markdown = "".join(f"| {line} |\n" for line in [header, "|".join(["---"] * len(CLEAN[name].columns)), *lines])
    padded = as_csv(rows_of(name), ";", quoting=csv.QUOTE_ALL).decode().replace(";", ", ")
    for pasted in (text, f"sep=;\n{text}", f"```csv\n{text}```", markdown, padded):
        assert_clean(read(io.StringIO(pasted)), name)


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
@pytest.mark.parametrize(("style", "day_first"), [("{:%d/%m/%Y}", True), ("{:%m/%d/%y}", False), ("{:%d.%m.%Y}", True)])
def test_first_days_of_months_are_asked_about(save, style, day_first):
    content = save(each(dt.date, style.format)(rows_of("co2")))
    with pytest.raises(Ambiguous, match=r"'date'.*day_first=True \(--day-first"):
        read(content)
    assert_clean(read(content, day_first=day_first), "co2")
