"""How a result was reached and where it stops, so that a reader can judge it without the data."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from pandas.api.types import is_list_like

from curvewise._analysis.checks import Check
from curvewise._analysis.comparison import Comparison
from curvewise._analysis.fit import Fit
from curvewise._contract.options import spell
from curvewise._data.receipt import receipt
from curvewise._data.sample import Sample
from curvewise._data.words import count, listed, number
from curvewise._numerics.noise import DESCRIPTIONS
from curvewise._present.covariate_sentences import held_fixed
from curvewise._present.sentences import describe_rows

HELD_OUT = {
    "rows": "rows spread evenly along {x}",
    "clusters": "all the rows of some values of {cluster}",
    "blocks": "one unbroken stretch of the series",
}
FITTED_ON = {"binomial": "the log of the odds", "poisson": "the log of its mean", "gamma": "the log of its mean"}


def describe(comparison: Comparison, fit: Fit, checks: Sequence[Check]) -> dict[str, list[str]]:
    sample = comparison.sample
    intervals = f"All are 95% intervals. They come from {DESCRIPTIONS[fit.noise.kind]}."
    after_choice = ["They do not allow for the model having been chosen from several."] * (len(comparison.fits) > 1)
    warned = sum(check.status == "warning" for check in checks)
    return {
        "Rows": [*source(sample), *describe_rows(sample), *_filters(sample), extent(sample)],
        "Model": [*_form(fit), *held_fixed(sample)],
        "Intervals": ["This model gives none."] if fit.errors == "none" else [intervals, *after_choice],
        "Models tried": [_tried(comparison)],
        "Validation": _validation(comparison, fit),
        "Checks": [f"Of the {count(len(checks), 'check')} that applied, {warned or 'none'} raised a warning."],
    }


def source(sample: Sample) -> list[str]:
    """Never the file's folder, which a reader has no need to know."""
    found = receipt(sample.table)
    if found.example:
        return [note.rstrip(".") + "." for note in found.notes]
    return [f"The data came from {found.name}."] if found.name else []


def extent(sample: Sample) -> str:
    return f"The rows used {_span(sample)}."


def _span(sample: Sample) -> str:
    words, (low, high) = sample.words, sample.data.x_range
    return f"{'run' if words.is_time else f'cover {words.x}'} from {words.x_at(low)} to {words.x_at(high)}"


def _filters(sample: Sample) -> list[str]:
    kept = []
    for column, wanted in sample.spec.where.items():
        if isinstance(wanted, Mapping):
            ends = {"min": "at least", "max": "at most"}
            values = " and ".join(f"{word} {wanted[end]}" for end, word in ends.items() if end in wanted)
        else:
            values = listed([str(each) for each in (wanted if is_list_like(wanted) else [wanted])], 12, "or")
        kept.append(f"{sample.name(column)} is {values or 'known'}")
    return [f"The filter keeps rows where {'; and '.join(kept)}."] if kept else []


def _form(fit: Fit) -> list[str]:
    sample, curve, spec, y = fit.sample, fit.curve, fit.sample.spec, fit.data.y_name
    options = ", ".join(f"{name} {spell(value)}" for name, value in fit.model.changed.items())
    size = "" if curve.edf is None else f", with {number(curve.edf)} effective parameter{'s' * (curve.edf != 1)}"
    said = [f"{fit.model.label} (family {fit.model.family}{options and ': ' + options}){size}."]
    if spec.group is not None:
        said.append(f"Each {sample.name(spec.group)} has its own curve ({count(len(sample.groups), 'group')}).")
    if curve.smoother:
        said.append("It is a smoother, so it has no formula to quote.")
    if curve.breaks:
        said.append(f"Its knots are at {listed([sample.words.x_at(at) for at in curve.breaks], 12)}.")
    if link := FITTED_ON.get(fit.data.distribution):
        said.append(f"It treats {y} as {fit.data.distribution}, and is fitted on {link}.")
    elif response := curve.response:
        shifted = f"{y} + {number(response.shift)}" if response.shift else y
        form = f"the log of {shifted}" if response.power == 0 else f"{shifted} to the power {number(response.power)}"
        said.append(f"It is fitted to {form}; curves and effects are means on the original scale.")
    else:
        said.append(f"It is fitted to {y} untransformed.")
    if spec.weights is not None:
        said.append(f"Rows are weighted by {sample.name(spec.weights)}.")
    if spec.variance != "constant":
        said.append(f"The variance is taken to grow with the {spec.variance.replace('^2', ' squared')}.")
    return said


def _tried(comparison: Comparison) -> str:
    statuses = Counter[str](trial.status for trial in comparison.trials.values())
    endings = {"ok": "fitted", "not_applicable": "not used", "failed": "failed"}
    outcomes = listed([f"{statuses[status]} {ending}" for status, ending in endings.items() if statuses[status]])
    return f"{count(len(comparison.trials), 'model')} in all, on the same rows: {outcomes}."


def _validation(comparison: Comparison, fit: Fit) -> list[str]:
    arena, words = comparison.arena, comparison.sample.words
    trial = next(trial for trial in comparison.trials.values() if trial.fit is fit)
    said = ["The models were not cross-validated."]
    if arena.folds is not None:
        held = HELD_OUT[arena.folds.kind].format(x=words.x, cluster=arena.sample.name(arena.sample.spec.cluster or ""))
        said = [f"{arena.folds.count}-fold cross-validation (seed {arena.seed}), holding out {held} each time."]
        if math.isfinite(trial.cv_rmse):
            said.append(f"This model's typical miss on held-out rows is {words.y_by(trial.cv_rmse)}.")
        else:
            said.append(f"This model was {trial.reason.rstrip('.') or 'not cross-validated'}.")
    if arena.final_test is not None:
        rows = count(arena.final_test.n, "row")
        said.append(f"On {rows} set aside as a final test, its typical miss is {words.y_by(trial.holdout_rmse)}.")
    return said


def limits(fit: Fit) -> list[str]:
    words, (low, high) = fit.sample.words, fit.data.x_range
    own = " (less for some groups)" * any(view.x_range != (low, high) for view in fit.groups)
    cause = "what causes the change" if words.is_time else f"that {words.x} causes the change"
    return [
        f"The data {_span(fit.sample)}{own}. Beyond that, the curve is extrapolation and cannot be relied on.",
        f"Association is not cause: by itself, this does not show {cause}.",
    ]
