"""The specialist tools for each model, set up as favourably as we know how: raw arrays, good starts, no extras."""

import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import fastlowess
import nifty_ls
import numpy as np
import pwlf
import statsmodels.api as sm
from scipy.interpolate import BSpline
from scipy.optimize import curve_fit
from timing import seconds

GRID = np.linspace(1, 10, 200)
# Past this many rows mgcv's gam is far behind its bam, and would only slow the run.
SLOW_PEER_ROWS = 10_000


def ols(columns, x, y, band):
    result = sm.OLS(y, columns(x)).fit()
    return result.get_prediction(columns(GRID)).se_mean if band else result


def b_splines(x):
    return BSpline.design_matrix(x, np.r_[[1] * 3, np.linspace(1, 10, 4), [10] * 3], 3).toarray()


def broken_line(knots, x, y, band):
    model = pwlf.PiecewiseLinFit(x, y, seed=0)
    model.fitfast(knots + 1)
    return model.prediction_variance(GRID) if band else model


def lowess(x, y, band):
    result = fastlowess.Lowess(0.3, iterations=0, parallel=False, retain_model=band).fit(x, y)
    return result.predict(GRID, outputs=["se"]) if band else result


def periodogram(harmonics, x, y, band):
    """The peak of a one-term periodogram, from half the range to twice the median spacing, then a linear fit."""
    highest = len(x) / 9 / np.log(2) / 2
    found = nifty_ls.lombscargle(
        x, y, fmin=2 / 9, fmax=highest, Nf=int(highest * 9 * 2), assume_sorted_t=False, nthreads=1
    )
    angles = 2 * np.pi * found.freq()[found.power.argmax()] * np.arange(1, harmonics + 1)
    return ols(
        lambda at: np.c_[np.ones(len(at)), np.sin(np.outer(at, angles)), np.cos(np.outer(at, angles))], x, y, band
    )


def nonlinear(function, start, x, y, band):
    values, covariance = curve_fit(function, x, y, start, maxfev=10_000)
    if band:
        steps = np.diag(1e-6 * np.abs(values))
        jacobian = np.array([(function(GRID, *values + step) - function(GRID, *values)) / step.sum() for step in steps])
        return np.einsum("ij,ik,kj->j", jacobian, covariance, jacobian)
    return values


def polynomial(degree):
    return {"statsmodels": partial(ols, lambda x: np.vander(x, degree + 1))}


def scipy_curve(function, *start):
    return {"scipy curve_fit": partial(nonlinear, function, start)}


# For each of our models, the peers that fit it. A string names a fit in peers.R.
PEERS = {
    "linear": polynomial(1),
    "poly degree=2": polynomial(2),
    "poly degree=3": polynomial(3),
    "log": {"statsmodels": partial(ols, lambda x: sm.add_constant(np.log(x)))},
    "piecewise n_knots=1": {"R segmented": "one_knot", "pwlf": partial(broken_line, 1)},
    "piecewise n_knots=2": {"R segmented": "two_knots", "pwlf": partial(broken_line, 2)},
    "spline basis=bspline": {"statsmodels": partial(ols, b_splines)},
    "gam": {"R mgcv bam": "bam", "R mgcv gam": "gam"},
    "loess span=0.3": {"fastlowess": lowess},
    "periodic harmonics=1 trend=0": {"nifty-ls": partial(periodogram, 1)},
    "periodic harmonics=2 trend=0": {"nifty-ls": partial(periodogram, 2)},
    "nls curve=logistic4": scipy_curve(lambda x, a, b, k, m: a + (b - a) / (1 + np.exp(-k * (x - m))), 1.5, 8.5, 1, 5),
    "nls curve=asymptotic": scipy_curve(lambda x, a, b, k: a + (b - a) * np.exp(-k * x), 10, 0.1, 0.2),
    "nls curve=michaelis_menten": scipy_curve(lambda x, top, half: top * x / (half + x), 20, 15),
}
# This one is timed alone, since it is not among the fourteen.
OTHER_PEERS = {"transform x=sqrt": {"statsmodels": partial(ols, lambda x: sm.add_constant(np.sqrt(x)))}}


def in_r(name, x, y, band):
    with tempfile.TemporaryDirectory() as folder:
        np.r_[x, y].tofile(path := Path(folder, "rows"))
        command = ["Rscript", Path(__file__).with_name("peers.R"), path, str(len(x)), name, str(band)]
        return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


def fastest(model, data, band):
    """The name and CPU seconds of the fastest peer's fit, with a 200-point band if asked."""
    x, y = data.x.to_numpy().copy(), data.y.to_numpy().copy()
    times = {}
    for name, peer in (PEERS | OTHER_PEERS)[model].items():
        if name == "R mgcv gam" and len(x) > SLOW_PEER_ROWS:
            continue
        with warnings.catch_warnings(action="ignore"):
            times[name] = in_r(peer, x, y, band) if isinstance(peer, str) else seconds(partial(peer, x, y, band), 0.4)
    return min(times.items(), key=lambda item: item[1])
