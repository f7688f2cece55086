"""Data and families that the tests of charts and exports share."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd

import curvewise as cw
from curvewise import _registry, plugin

X, Y, GROUP = 'dose [mg] "a:b" it\'s \\ <b>', "=1+1 </script><img src=x onerror=alert(1)>", "constructor"
LEVELS = ["=SUM(A1:A9)", "**bold** <!-- {{ 7*7 }} $x$ https://localhost/", "__proto__"]
MODELS = ["linear", "poly", "log"]


def bent(n=60, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 10, n)
    return pd.DataFrame({"x": x, "y": 3 + 2 * x - 0.15 * x**2 + rng.normal(0, 0.3, n)})


@cache
def plain():
    return cw.compare(bent(), "x", "y", models=MODELS, cv=5)


@cache
def hostile():
    """Every name and label is text that some format would rather run, or read as markup."""
    table = bent().rename(columns={"x": X, "y": Y}).assign(**{GROUP: LEVELS * 20, "image": "{=1+1}\x1b[2J"})
    return cw.compare(table, X, Y, group=GROUP, label="image", models=MODELS, cv=3)


@cache
def large():
    return cw.compare(bent(100_000), "x", "y", models=["linear", "poly"], cv=3)


def install(monkeypatch, name="slices", **hooks):
    """A black-box family with these further hooks, for the length of one test."""

    def fit(data):
        line = np.polynomial.Polynomial.fit(data.x, data.y, 2)
        return plugin.Curve(predict=lambda rows: line(rows.x))

    hooks = {"describe": lambda: plugin.Family(title=name.title()), "fit": fit, **hooks}
    module = SimpleNamespace(**{hook: plugin.hookimpl(function) for hook, function in hooks.items()})
    family = _registry.load(name, lambda: module, "curvewise-slices", "1.0")
    assert family.error is None
    monkeypatch.setattr(_registry, "_installed", _registry.families() | {name: family})


def awkward(n=60):
    """A table with every kind of column and label that is easily lost on the way to a file."""
    table = bent(n).rename(columns={"y": 7})
    each = np.arange(n)
    table["when"] = pd.date_range("2024-03-01", periods=n, freq="D", tz="Europe/Paris", unit="s")
    table["grade"] = pd.Categorical(each % 2 * 10, categories=[10, 5, 0], ordered=True)
    table["band"] = pd.cut(each % 7, [-1, 3, 7])
    table["mixed"] = pd.Series(
        [1, "1", None, 2.5, (1, "a"), pd.Timestamp("2020-01-01").date()] * (n // 6), dtype=object
    )
    table["$float"] = pd.array(np.where(each == 3, None, each % 5 + 1), dtype="Int64")
    table['"""\n'] = pd.Series(["NA", "é"] * (n // 2), dtype=object)
    table["small"], table["flag"] = table["x"].astype("float32") ** 0.5, each % 3 == 0
    table["month"], table["wait"] = pd.period_range("2020-01", periods=n, freq="M"), pd.to_timedelta(each, "h")
    table.loc[5, "x"] = np.inf
    return table.set_axis(pd.MultiIndex.from_arrays([each // 2, ["a", "b"] * (n // 2)], names=["x", None]))


def awkward_comparison(n=60):
    models = [
        "linear",
        cw.model("piecewise", knots=["2024-04-01"]),
        cw.model("nls", formula="a + b*exp(-x/c)", bounds={"c": (0, np.inf)}, initial={"c": 20}),
        "log",
    ]
    return cw.compare(
        awkward(n),
        "when",
        7,
        group="grade",
        covariates=["band", "log(small)"],
        weights="$float",
        exclude=[(4, "b")],
        exclude_rows=np.array([11, 12]),
        where={"when": {"min": pd.Timestamp("2024-03-03", tz="Europe/Paris")}, '"""\n': ["NA", "é"], "x": {"max": 99}},
        names={7: 'y """ \\'},
        units={7: "µg"},
        models=models,
        cv=3,
        holdout=0.1,
        seed=4,
    )
