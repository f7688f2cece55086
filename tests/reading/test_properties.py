"""Seeded properties: any input ends in a table or a refusal, and styled numbers come back exactly."""

import json
import random

import pandas as pd
import pytest

from curvewise._contract.errors import CurvewiseError
from curvewise._data.reader import Ambiguous, read
from reading.saving import as_csv, as_xlsx

CELLS = [
    *["", "", " ", "1", "2", "-3.5", "1.234", "1,234", "1,5", "1e999", "0x1F", "9" * 30, "inf", "NaN", "NA", "-", "$5"],
    *["(5)", "5%", "1 000", "٣", "１２", "2024-01-31", "01/02/2024", "31.13.99", "0000-00-00", "Jan-24", "25:61:00"],
    *["date", "x", "Total", "Mean", "(m)", "# note", "---", "yes", '"', "a\nb", "\0", "é", "\ufdd0", "İ", "sep=;"],
    *[1.234, 45000, 20240131, 1e300, True],
]
OPTIONS = [{}] * 6 + [
    *[{"decimal": ","}, {"day_first": True}, {"header_row": 0}, {"header_row": 2}, {"last_row": 2}],
    *[{"units_row": True}, {"keep_totals": True}, {"delimiter": "space"}, {"as_numbers": "x"}, {"as_text": "x"}],
]


def is_read(content, **options):
    try:
        frame = read(content, **options)
    except CurvewiseError as refusal:
        assert str(refusal).endswith((".", "?"))
        return False
    assert len(frame) and frame.columns.is_unique
    assert json.loads(json.dumps(frame.attrs)) == frame.attrs
    return True


def jumble(rng):
    pools = [rng.sample(CELLS, rng.randint(1, 4)) for _ in range(rng.randint(1, 4))]
    rows = [[rng.choice(pool) for pool in pools] for _ in range(rng.randint(1, 9))]
    for _ in range(rng.randint(0, 3)):
        rows.insert(rng.randint(0, len(rows)), rng.choices(CELLS, k=rng.randint(0, len(pools))))
    return [["date", "x", "y", "z"][: len(pools)]] * rng.randint(0, 1) + rows


def damaged(rng, content):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content))
        content[start : start + rng.choice([1, 1, 1, 9])] = rng.choice([rng.randbytes(1), b'"', b"\n", b",", b";"])
    return bytes(content)


@pytest.mark.parametrize("seed", range(3))
def test_jumbled_tables(seed):
    rng = random.Random(seed)
    saves = [as_csv, as_csv, lambda rows: as_csv(rows, rng.choice(";\t |")), as_xlsx]
    results = [is_read(rng.choice(saves)(jumble(rng)), **rng.choice(OPTIONS)) for _ in range(100)]
    assert any(results) and not all(results)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_damaged_files(kind):
    rng = random.Random(0)
    rows = [["day", "g", "y"], *([f"2024-01-{day:02}", "ab"[day % 2], day / 4] for day in range(1, 9))]
    saves = {"csv": as_csv, "xlsx": as_xlsx, "parquet": lambda rows: pd.DataFrame(rows[1:]).to_parquet()}
    content = saves[kind](rows)
    assert is_read(content)
    assert not all([is_read(damaged(rng, content)) for _ in range(80)])  # noqa: C419 (every one must be read)


def test_styled_numbers_come_back_exactly_or_are_asked_about():
    rng, read_unasked = random.Random(0), 0
    for _ in range(120):
        decimal, thousands = rng.choice([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", " ")])
        delimiter = rng.choice(";,\t" if decimal == "." else ";")
        places, size, affix = rng.randint(0, 4), 10 ** rng.randint(0, 8), rng.choice(["{}", "€{}", "{} %"])
        values = [round(rng.uniform(-size, size), places) for _ in range(rng.randint(3, 12))]
        marks = str.maketrans({".": decimal, ",": thousands})
        cells = [affix.format(f"{value:,.{places}f}".translate(marks)) for value in values]
        content = as_csv([["row", "v"], *enumerate(cells)], delimiter)
        try:
            frame = read(content)
            read_unasked += 1
        except Ambiguous:
            frame = read(content, decimal=decimal)
        assert frame["v"].tolist() == values, content
    assert read_unasked > 90
