"""F tests: of one fit against a simpler one, and of separate curves for the groups against one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from curvewise._analysis.effects import Effects
from curvewise._analysis.fitted import Fitted
from curvewise._analysis.fitting import Fitter
from curvewise._contract.data import Array
from curvewise._contract.errors import CurvewiseError
from curvewise._numerics.links import LINKS
from curvewise._numerics.misfit import lack_of_fit
from curvewise._numerics.triangle import upper


@dataclass(frozen=True)
class FTest:
    f: float
    df1: float
    df2: float
    p_value: float
    r2_change: float
    errors: str


def against(fit: Fitted, simpler: Fitted) -> FTest:
    ours, theirs = np.argsort(fit.sample.positions), np.argsort(simpler.sample.positions)
    _check_comparable(fit, simpler, ours, theirs)
    values = np.empty(fit.data.n)
    values[ours] = simpler.values[theirs]
    _check_nested(fit, values)
    if fit.noise.kind == "classical":
        return _by_refit(fit, simpler)
    # The directions that the larger fit adds, tested with its own noise model.
    aligned = theirs[np.argsort(ours)]
    overlap, shift = np.zeros((1, 1)), np.zeros(1)
    for run, _ in fit.data.chunks():
        weighted = fit.influence.of(run)[0].T * np.sqrt(fit.influence.weights[run])
        overlap = overlap + weighted @ (simpler.gradient_at(simpler.data.take(aligned[run])) @ simpler.noise.root)
        shift = shift + weighted @ (fit.values[run] - values[run])
    added = np.linalg.svd(overlap)[0][:, -_added(fit, simpler) :].T
    return _rao_scott(fit, simpler, added @ shift, added @ np.linalg.pinv(fit.noise.root))


def separate_groups(fit: Fitted, levels: bool = True) -> FTest:
    """Without `levels`, curves that differ only by a constant count as the same."""
    sample = fit.sample
    if len(sample.groups) < 2:
        raise CurvewiseError("This fit has no groups to compare. Fit it with group=... first.")
    if fit.noise.kind == "none":
        raise CurvewiseError("This model does not say how uncertain it is. Call bootstrap() on the fit first.")
    together = replace(sample, groups=[None], data=replace(sample.data, group=0 * sample.data.group, n_groups=1))
    pooled = Fitted(fit.model, together, *Fitter(fit.model, together, fit.seed)(together.data))
    tests = [_groups_apart(fit, pooled, levels)]
    # A small group's own search may land in noise, far from the others' curve, without fitting any better.
    if fit.curve.search_cost:
        tests.append(_by_refit(fit, pooled))
    return max(tests, key=lambda test: test.p_value)


def _groups_apart(fit: Fitted, pooled: Fitted, levels: bool) -> FTest:
    sample = fit.sample
    if levels and fit.noise.kind == "classical" and not fit.curve.smoother and sample.spec.variance == "constant":
        return _by_refit(fit, pooled)
    # A curve with k parameters is pinned down by its height at k places.
    places = int(np.ceil((fit.curve.edf or 4 * len(sample.groups)) - len(sample.terms)) / len(sample.groups) + 0.5)
    ranges = np.array([sample.x_range(group) for group in range(len(sample.groups))])
    x = pooled.sample.distinct_x[0]
    shared = x[(x >= ranges[:, 0].max()) & (x <= ranges[:, 1].min())]
    count = max(places, 1) if fit.curve.smoother or fit.is_black_box else 4 * places
    x = np.quantile(shared if len(shared) > places else x, (np.arange(count) + 0.5) / count)
    rows = [Effects(fit, group).rows(x) for group in range(len(sample.groups))]
    heights = np.array([np.column_stack([fit.curve.predict(each), fit.gradient_at(each)]) for each in rows])
    heights -= 0 if levels else heights.mean(axis=1, keepdims=True)
    apart = np.concatenate(heights[1:] - heights[0])
    differences, gradient = apart[:, 0], apart[:, 1:]
    rank = len(differences) if fit.curve.smoother or fit.is_black_box else _added(fit, pooled)
    rank = max(rank - (0 if levels else len(sample.groups) - 1), 1)
    main = np.linalg.svd(gradient @ fit.noise.root, full_matrices=False)[0][:, :rank].T
    return _rao_scott(fit, pooled, main @ differences, main @ gradient)


def _added(fit: Fitted, simpler: Fitted) -> int:
    added = round((fit.curve.edf or 0) - (simpler.curve.edf or 0))
    if added < 1:
        raise CurvewiseError("The fits are not nested: the simpler one must have fewer parameters than this one.")
    return added


def _check_comparable(fit: Fitted, simpler: Fitted, ours: np.ndarray, theirs: np.ndarray) -> None:
    same = len(ours) == len(theirs) and all(
        np.array_equal(getattr(fit.data, name)[ours], getattr(simpler.data, name)[theirs]) for name in ("y", "weights")
    )
    if not same or fit.data.distribution != simpler.data.distribution or fit.curve.response != simpler.curve.response:
        raise CurvewiseError("The fits are not nested: they must have the same rows, weights and scale of y.")
    for each in (fit, simpler):
        searched = any(not coefficient.testable for coefficient in each.curve.coefficients if coefficient.profile)
        if each.is_black_box or each.curve.smoother or each.curve.search_cost or (searched and each.curve.breaks):
            raise CurvewiseError(
                f"The F test does not hold for {each.model.label}, whose form was tuned to these rows, so the fits "
                "are not nested. Use cw.compare to weigh it against the other."
            )
    _added(fit, simpler)


def _check_nested(fit: Fitted, values: Array) -> None:
    """A model holds a simpler one if it can reproduce that one's curve exactly."""
    link, response = LINKS.get(fit.data.distribution), fit.curve.response
    exact = replace(fit.data, y=link.mean(values) if link else response.inverse(values) if response else values)
    try:
        miss = np.abs(Fitter(fit.model, fit.sample, fit.seed)(exact)[0].predict(exact) - values).max()
    except CurvewiseError:
        miss = np.inf
    if not miss <= 1e-6 * max(np.ptp(values), np.ptp(fit.values)):
        raise CurvewiseError(
            f"The fits are not nested: {fit.model.label} cannot take the other's shape. Use cw.compare to weigh them."
        )


def _by_refit(fit: Fitted, simpler: Fitted) -> FTest:
    added = _added(fit, simpler)
    gain = lack_of_fit(simpler.data, simpler.curve) - lack_of_fit(fit.data, fit.curve)
    gain -= max(fit.curve.search_cost - simpler.curve.search_cost, 0) * fit.noise.dispersion
    f = max(gain, 0) / added / fit.noise.dispersion if fit.noise.dispersion else np.inf
    return _result(fit, simpler, f, added, fit.noise.df_resid)


def _rao_scott(fit: Fitted, simpler: Fitted, values: Array, gradient: Array) -> FTest:
    """The classical statistic, judged by the fit's own noise model (Rao and Scott, 1984).

    A Wald test would invert a robust covariance, which finds differences in noise when groups are small.
    """
    noise = fit.noise
    whiten = np.linalg.pinv(upper((gradient @ noise.root).T.copy()).T)
    values, gradient = whiten @ values, whiten @ gradient
    covariance = gradient @ noise.root @ noise.meat @ (gradient @ noise.root).T
    if not (total := float(np.trace(covariance))):
        return _result(fit, simpler, np.inf, len(values), noise.df_resid)
    df1 = total**2 / float(np.sum(covariance**2))
    df2 = min(df1 * float(np.mean(noise.df(gradient))), noise.df_resid)
    return _result(fit, simpler, float(values @ values) / total, df1, df2)


def _result(fit: Fitted, simpler: Fitted, f: float, df1: float, df2: float) -> FTest:
    p_value = special.fdtrc(df1, df2, f) if np.isfinite(df2) else special.chdtrc(df1, f * df1)
    return FTest(f, df1, df2, float(p_value), fit.stats.r2 - simpler.stats.r2, fit.noise.kind)
