import numpy as np
import pytest

from curvewise._numerics.formula.tree import FUNCTIONS, written
from curvewise.plugin import CurvewiseError, Formula

X = np.array([0.2, 0.45, 0.7])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - x - 2", -1 - X),
        ("8/x/2", 4 / X),
        ("-x^2", -(X**2)),
        ("2^-x*3", 3 * 2**-X),
        ("2^x**2", 2 ** (X**2)),
        ("1.5 + -2e-1*x", 1.5 - 0.2 * X),
        ("y = 3 − 2×X²", 3 - 2 * X**2),
        ("f(x) = e^(-x) + LN(x)", np.exp(-X) + np.log(X)),
        ("=np.sin(2*π*[x + 1])", np.sin(2 * np.pi * X)),
        ("max(x - 0.5, 0, -1) + step(x - 0.45)", [0, 1, 1.2]),
        ("pow(x, 3)", X**3),
        ("7", [7, 7, 7]),
    ],
)
def test_values_follow_the_rules_of_arithmetic(text, expected):
    assert Formula(text)(X) == pytest.approx(np.array(expected))
    assert Formula(written(Formula(text).tree))(X) == pytest.approx(np.array(expected))


def test_parameters_come_in_order_and_may_have_any_name():
    formula = Formula("max*exp(-lambda*x) + e + τ*pi + max")
    assert formula.parameters == ("max", "lambda", "e", "τ")
    values = formula(X, **{"max": np.array([[1.0], [2.0]]), "lambda": 0, "e": 1, "τ": 0})
    assert values.tolist() == [[3, 3, 3], [5, 5, 5]]


@pytest.mark.parametrize(
    "text", [f"{name}(a*x{', 0.4' * (name in ('min', 'max'))})" for name in FUNCTIONS] + ["(a + x)^(a*x)/(a - x)"]
)
def test_derivatives_match_differences(text):
    formula, h = Formula(text), 1e-6
    assert formula.derivative("a", X, a=1.1) == pytest.approx((formula(X, a=1.1 + h) - formula(X, a=1.1 - h)) / (2 * h))
    assert formula.derivative("x", X, a=1.1) == pytest.approx((formula(X + h, a=1.1) - formula(X - h, a=1.1)) / (2 * h))


def test_derivatives_take_their_limit_at_a_dose_of_zero():
    assert Formula("k + 1/(1 + (k/x)^2) + x^k").derivative("k", [0.0], k=2) == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x + 1", r"Write 2\*x"),
        ("a(x + 1)", r"write a\*\("),
        ("expp(x)", "Did you mean 'exp'"),
        ("log x", "needs brackets"),
        ("0,5*x", "decimals with a point"),
        ("log(x, 2)", "takes one value"),
        ("(a + x", "close every bracket"),
        ("a + x)", "brackets pair up"),
        ("x + X", "both x and X"),
        ("e + e^x", "rename"),
        ("a*y + x", "cannot also use y"),
        ("height = a*x", "right-hand side"),
        ("x.real", "unexpected '.'"),
        ("open('file')", "no function 'open'"),
        ("1e999*x", "too large"),
        ("", "A formula is text"),
        ("x" + " " * 4000, "limit is 4,000"),
        ("(" * 500 + "x" + ")" * 500, "more than 64"),
        ("-" * 3000 + "x", "more than 64"),
        ("+".join(["x"] * 1000), "more than 64"),
        ("+".join(f"b{i}" for i in range(21)), "limit is 20"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(CurvewiseError, match=message):
        Formula(text)


def test_any_text_ends_in_a_result_or_a_refusal():
    rng = np.random.default_rng(0)
    common = ["x", "a", "2", "0", "+", "-", "*", "/", "^", "(", ")", "exp(", "max(", ",", "e", "neg", "defined", " "]
    rare = [*"=.'\"\\\0\n_;:%²٣½é😀", "1e308", "lambda", "**", "pi"]
    results = 0
    for _ in range(6000):
        pieces = [(rare if rng.random() < 0.1 else common) for _ in range(rng.integers(1, 9))]
        try:
            formula = Formula("".join(each[rng.integers(len(each))] for each in pieces))
        except CurvewiseError:
            continue
        values = dict.fromkeys(formula.parameters, 0.5)
        assert np.isfinite(formula.derivative("x", X, **values)).all()
        np.testing.assert_array_equal(Formula(written(formula.tree))(X, **values), formula(X, **values))
        results += 1
    assert results > 300
