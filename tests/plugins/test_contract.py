"""Every built-in family passes the contract's checks, and each check fails a family that breaks it."""

import threading
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Literal

import numpy as np
import pytest

import curvewise as cw
from curvewise import plugin
from curvewise.testing import check_family


@pytest.mark.parametrize("name", [name for name, family in cw.families().items() if family.is_built_in])
def test_built_in_families_keep_the_contract(name):
    passed = {each.name for each in check_family(name) if each.status == "passed"}
    assert passed >= {"fits", "portable", "uncertainty", *cw.families()[name].about.capabilities}


def family(fit, capabilities=(), options=None, **hooks):
    hooks |= {"fit": fit, "describe": lambda: plugin.Family("Trial", options=options, capabilities=capabilities)}
    return SimpleNamespace(**{name: plugin.hookimpl(function) for name, function in hooks.items()})


def plain_line(x, y):
    line = np.polynomial.Polynomial.fit(x, y, 1)
    return plugin.Curve(lambda rows: line(rows.x))


def faulty_families():
    calls = iter(range(10**6))

    @dataclass(frozen=True)
    class Options:
        mode: Literal["a", "b"] = "a"

    def ignoring(capability):
        return family(lambda data: plain_line(data.x, data.y), [capability])

    def changed(**fields):
        return family(lambda data: replace(plugin.line(data), **fields))

    def overconfident(data):
        curve = plugin.line(data)
        return replace(curve, root=curve.root / 4)

    def refuse(data):
        raise plugin.NotApplicable("it is fussy")

    return {
        "loads": SimpleNamespace(),
        "fits": changed(predict=lambda rows: np.log(rows.x - 5)),
        "fits (declines)": family(refuse),
        "repeatable": family(lambda data: plain_line(data.x, data.y + next(calls))),
        "portable": family(lambda data: replace(plugin.line(data), details=threading.Lock())),
        "row_order": family(lambda data: plain_line(data.x[::2], data.y[::2])),
        "pointwise": changed(predict=lambda rows: rows.x - rows.x.mean()),
        "awkward_data": family(lambda data: plugin.Curve(lambda rows: np.log(rows.x))),
        "option_values": family(lambda data, options: {"a": plugin.line(data)}[options.mode], options=Options),
        "reporting": family(lambda data: plugin.line(data), plot=lambda fit: ["a knot"]),
        "formula": changed(formula=lambda group: "2 + 0.8*x"),
        "formula (shape)": changed(shape="flat"),
        "uncertainty": family(overconfident),
        **{name: ignoring(name) for name in ("groups", "covariates", "weights", "binomial", "poisson", "gamma")},
        "compressed": family(
            lambda data: plugin.line(replace(data, y=data.y + (len(data.x) != data.n))), ["weights", "compressed"]
        ),
    }


@pytest.mark.parametrize("fault", faulty_families())
def test_a_check_fails_the_family_that_breaks_it(fault):
    with pytest.raises(AssertionError, match=rf"\n{fault.split()[0]}: "):
        check_family(faulty_families()[fault])
    assert "SimpleNamespace" not in cw.families()


def test_a_black_box_passes_and_is_told_what_was_skipped():
    found = check_family(family(lambda data: plain_line(data.x, data.y)))
    assert {each.name for each in found if each.status != "passed"} == {"option_values", "formula", "uncertainty"}


def test_an_author_can_bring_data_and_models():
    def only_negative(data):
        if data.x.max() > 0:
            raise plugin.NotApplicable("it needs negative x")
        return plugin.line(data)

    x = np.linspace(-9, -1, 60)
    assert check_family(family(only_negative), data={"x": x, "y": x + np.sin(9 * x)})
    assert check_family("nls", models=["nls curve=gompertz"])
