"""Rows for the smoothers' tests, made without a random generator so that R can make the same ones:

i = 1:120; x = 10*((i*0.6180339887) %% 1); e = qnorm(((i*i*0.4142135624) %% 1)*0.98 + 0.01)
y = sin(x) + 0.4*e; z = ((i*0.7548776662) %% 1)*4 + x/5; w = 1 + i %% 3; g = factor(i %% 2); at = c(1, 3.3, 5, 7.7, 9)
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

import curvewise as cw
from curvewise import plugin

i = np.arange(1, 121)
x, e = 10 * (i * 0.6180339887 % 1), ndtri(i * i * 0.4142135624 % 1 * 0.98 + 0.01)
y, z, w, g = np.sin(x) + 0.4 * e, i * 0.7548776662 % 1 * 4 + x / 5, 1 + i % 3, i % 2
AT = np.array([1, 3.3, 5, 7.7, 9])


def fit(model, x=x, y=y, z=None, w=None, g=None, errors="classical", **keywords):
    """A fit with `z` as a covariate, `w` as weights and `g` as groups, where given."""
    table = pd.DataFrame(
        {name: values for name, values in zip("xyzwg", (x, y, z, w, g), strict=True) if values is not None}
    )
    roles = {"covariates": ("z", ["z"]), "weights": ("w", "w"), "group": ("g", "g")}
    keywords |= {role: value for role, (column, value) in roles.items() if column in table}
    return cw.fit(table, x="x", y="y", model=model, errors=errors, **keywords)


def heights(fitted, at=AT, **keywords):
    return fitted.predict(at, **keywords).estimate.to_numpy()


def data(x, y, group=None, covariates=None, distribution="normal"):
    """Rows as a family receives them."""
    group = np.zeros(len(x), dtype=np.intp) if group is None else group
    covariates = np.zeros((len(x), 0)) if covariates is None else covariates - covariates.mean(axis=0)
    terms = tuple(f"z{column}" for column in range(covariates.shape[1]))
    values = np.asarray(x, float), group, covariates, np.asarray(y, float), np.ones(len(x))
    return plugin.Data(*values, n_groups=group.max() + 1, distribution=distribution, covariate_terms=terms)


def said(fitted, group=0):
    """The family's own sentences."""
    return " ".join(fitted.groups[group].call("interpret"))
