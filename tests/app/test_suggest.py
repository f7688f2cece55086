import numpy as np
import pandas as pd
import pytest

import curvewise as cw
from curvewise._analysis import suggest


def wide(rows=400):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 30))).add_prefix("noise ")
    table["bowl"], table["line"], table["kind"] = (
        rng.normal(size=rows),
        rng.normal(size=rows),
        rng.choice([*"abc"], rows),
    )
    table["name"] = [f"row {at}" for at in range(rows)]
    signal = 2 * table["bowl"].abs() + 0.7 * table["line"] + (table["kind"] == "a")
    return table.assign(y=signal + rng.normal(0, 0.3, rows))


def test_a_curve_that_correlation_misses_ranks_first():
    ranked = suggest.related(wide(), "y").set_index("column")
    assert list(ranked.index[:3]) == ["bowl", "line", "kind"]
    assert list(ranked["pattern"][:3]) == ["curved", "a trend", "differs by category"]
    assert ranked.loc["bowl", "straight"] < 0.03
    assert (ranked["pattern"][3:] == "nothing clear").mean() > 0.9
    assert "name" not in ranked.index


def test_the_straight_share_is_the_adjusted_square_of_the_correlation():
    table = wide().assign(line=lambda table: (table["line"] * 1e-9 + 1).where(table.index > 9))
    expected = 1 - (1 - table["line"].corr(table["y"]) ** 2) * 389 / 388
    assert suggest.related(table, "y").set_index("column").loc["line", "straight"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["co2", "nile", "calcium", "three_doses", "theophylline"])
def test_examples_open_on_the_columns_that_their_catalogue_names(name):
    from curvewise_datasets import CATALOGUE

    assert suggest.starting_columns(cw.example(name)) == (CATALOGUE[name].x, CATALOGUE[name].y)


def test_identifiers_constants_and_empty_columns_are_passed_over():
    table = wide().rename(columns={"y": "height"}).assign(patient_id=np.arange(400), site=1.0, spare=np.nan)
    assert suggest.starting_columns(table) == ("bowl", "height")
    assert suggest.starting_columns(table, x="line") == ("line", "height")
    assert suggest.row_label(table) == "name"


def test_a_yes_no_column_can_be_the_outcome():
    assert suggest.starting_columns(pd.DataFrame({"lived": ["yes", "no"] * 4, "size": range(8)})) == ("size", "lived")
