"""Is the curve following the noise?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from curvewise._analysis.checks.finding import Finding, Remedy, passed, skipped, warning
from curvewise._analysis.checks.patterns import Probe, indicators, wiggles
from curvewise._analysis.checks.residuals import Residuals, once_per_fit, residuals_of
from curvewise._analysis.checks.shape import straight_columns, working_response
from curvewise._analysis.fit import Fit
from curvewise._analysis.trial import Arena, run_trial
from curvewise._contract.data import Array, Data
from curvewise._contract.errors import NotApplicable
from curvewise._contract.options import Field, spell
from curvewise._numerics.design import Basis
from curvewise._numerics.linear import least_squares
from curvewise._numerics.scale import scale_of
from curvewise._numerics.splines import b_splines

# A curve overfits when its error on unseen rows is this many times its error on its own rows, and a stiffer curve's.
OPTIMISM, WORSE = 1.2, 1.1
# Any curve with this many parameters for each group has room to follow noise.
MANY_PARAMETERS = 5
FOLDS = 10
SPLINE_SIZES = (2, 3, 4, 5, 6, 8, 10, 14, 20, 30, 45)


def dial(fit: Fit) -> Field | None:
    """The option that the family says sets its flexibility."""
    return next((field for field in fit.model.installed.fields if field.about.flexibility), None)


def has_flexibility(fit: Fit) -> bool:
    own = ((fit.curve.edf or 0) - len(fit.sample.terms)) / len(fit.sample.groups)
    return dial(fit) is not None or fit.curve.smoother or own >= MANY_PARAMETERS


def _left_out_error(residuals: Array, leverage: Array) -> float:
    """The error of predicting each row from the others, which leverage gives without a refit."""
    return float(np.sqrt(np.mean((residuals / (1 - np.minimum(leverage, 0.999))) ** 2)))


def overfitting(residuals: Residuals) -> Finding:
    fit = residuals.fit
    if not has_flexibility(fit):
        return skipped("This model has no setting for flexibility.")
    if fit.is_black_box:
        return skipped("This model does not say how much each row pulls on it. See its cross-validated error.")
    if residuals.is_exact:
        return passed("The curve passes through every row, with rows to spare.")
    own = float(np.sqrt(np.mean(residuals.values**2)))
    unseen = _left_out_error(residuals.values, fit.influence.leverage[residuals.rows])
    finding = f"The error on a row left out of the fit is {unseen / own:.2f} times the error on the fit's own rows."
    if unseen > OPTIMISM * own and unseen > WORSE * (stiffer := _best_stiffer(residuals)):
        finding += f" A stiffer curve would cut it by {1 - stiffer / unseen:.0%}, so this one is following noise."
        remedy = None if fit.curve.smoother else Remedy("Let a smoother set the flexibility", more_flexible=True)
        return warning(finding, "Use a less flexible model, and do not read its wiggles as real.", remedy)
    return passed(f"{finding} There is no sign that a stiffer curve would do clearly better.")


def _best_stiffer(residuals: Residuals) -> float:
    """The least left-out error among polynomials that have well under the fit's number of parameters."""
    y, columns, groups = working_response(residuals), straight_columns(residuals), indicators(residuals.data.group)
    errors = [np.inf]
    for shape in wiggles(residuals.x_ranks).T[1:]:
        if columns.shape[1] > (residuals.fit.curve.edf or 0) - 1.5 * groups.shape[1]:
            break
        probe = Probe(y, residuals.weighted(columns))
        errors.append(_left_out_error(probe.residuals, (probe.known**2).sum(axis=1)))
        columns = np.hstack([columns, groups * shape[:, None]])
    return min(errors)


@once_per_fit
def flexibility_curve(fit: Fit) -> pd.DataFrame:
    """`training` and `held_out` error by `edf` and `setting`. It costs many fits, so only the chart asks for it.

    It turns the family's own dial. A smoother that tunes itself has none, so splines of growing size stand in for it.
    """
    rows = residuals_of(fit).rows
    arena, field = Arena.of(fit.sample.take(rows), FOLDS, seed=fit.seed), dial(fit)
    models = {"this model": fit.model}
    if field:
        turned = {
            step: replace(fit.model, options={**fit.model.options, field.name: step})
            for step in field.about.flexibility
        }
        models |= {f"{field.name} {spell(step)}": model for step, model in turned.items()}
    found = []
    for setting, model in models.items():
        trial = run_trial(model, arena)
        if trial.fit and np.isfinite(trial.cv_rmse):
            errors = arena.sample.data.y - trial.fit.means
            training = float(np.sqrt(np.average(errors**2, weights=arena.sample.data.weights)))
            found.append((setting, trial.fit.curve.edf, training, trial.cv_rmse))
    for size in SPLINE_SIZES if len(found) < 3 else ():
        try:
            found.append((f"spline of {size} terms", *_spline_errors(arena, size)))
        except NotApplicable:
            break
    return pd.DataFrame(found, columns=["setting", "edf", "training", "held_out"])


def _spline_errors(arena: Arena, size: int) -> tuple[float | None, float, float]:
    data, degree = arena.sample.data, min(size - 1, 3)

    def basis(x: Array) -> Basis:
        knots = np.quantile(x, np.linspace(0, 1, size - degree + 1))
        return Basis(b_splines(np.r_[[knots[0]] * degree, knots, [knots[-1]] * degree], degree, np.eye(size)), ())

    bases = [basis(x) for x in arena.sample.distinct_x]

    def squares(training: Data, test: Data) -> tuple[float | None, float]:
        curve = least_squares(training, bases)
        means = scale_of(curve, training, lambda: curve.predict(training)).mean(curve.predict(test))
        return curve.edf, test.sse(test.y - means) / float(data.weights.sum())

    edf, training_error = squares(data, data)
    parts = arena.compressor.parts
    held_out = sum(squares(arena.compressor.rows(fold), part)[1] for fold, part in enumerate(parts))
    return edf, training_error**0.5, held_out**0.5
