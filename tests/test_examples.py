"""The bundled examples and their catalogue."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from statsmodels import datasets

from curvewise._contract.errors import CurvewiseError
from curvewise._data.examples import example
from curvewise._data.reader import read, receipt
from curvewise_datasets import CATALOGUE


@pytest.mark.parametrize("entry", CATALOGUE.values(), ids=CATALOGUE)
def test_an_entry_describes_its_file(entry):
    frame = example(entry.name)
    roles = {entry.x, entry.y, entry.group, entry.cluster, entry.label, *entry.covariates} - {None}
    assert roles | {*entry.units, *entry.names} <= set(frame)
    assert frame.notna().all(axis=None)
    assert entry.question.endswith("?") and entry.source and entry.licence
    assert (receipt(frame).example, receipt(frame).units) == (entry.name, entry.units)
    pd.testing.assert_frame_equal(read(entry.path), frame, check_dtype=False)


def test_every_file_is_in_the_catalogue():
    assert {path.stem for path in CATALOGUE["nile"].path.parent.iterdir()} == set(CATALOGUE)


def test_keywords_leave_out_what_is_not_set():
    assert set(CATALOGUE["crickets"].keywords()) == {"x", "y", "group", "units", "names"}


def test_copies_agree_with_statsmodels():
    assert example("nile")["volume"].tolist() == datasets.nile.load_pandas().data["volume"].tolist()
    assert (example("anes96")["vote"] == "yes").tolist() == (datasets.anes96.load_pandas().data["vote"] == 1).tolist()
    monthly = datasets.co2.load_pandas().data["co2"].resample("MS").mean().dropna()
    assert example("co2")["date"].tolist() == monthly.index.tolist()
    np.testing.assert_allclose(example("co2")["co2"], monthly, atol=0.0051)


def test_the_simulated_example_follows_its_recipe():
    frame = example("three_doses")
    mean = np.where(frame["form"] == "liquid", 36, 30) * frame["dose"] / (0.8 + frame["dose"])
    np.testing.assert_allclose(frame["response"], mean + np.random.default_rng(1).normal(0, 2.5, 60), atol=0.0501)
    assert "simulated" in CATALOGUE["three_doses"].title


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(CurvewiseError, match="Did you mean 'gapminder'"):
        example("gapmindr")


def test_the_catalogue_does_not_import_pandas():
    check = "import sys, curvewise_datasets; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
