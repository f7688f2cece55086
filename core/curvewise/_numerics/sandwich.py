"""HC2 and CR2 standard errors, with the degrees of freedom of Bell and McCaffrey (2002)."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from curvewise._contract.data import CHUNK, Array, Codes
from curvewise._numerics.influence import Influence

# Only the rows or clusters with the most leverage can lower the degrees of freedom or need CR2's adjustment.
MOST_ROWS, MOST_CLUSTERS = 400, 2000
# A leverage this close to 1 leaves no residual to learn from, so the classical variance stands in.
SATURATED = 1 - 1e-8
# So it does for a yes/no or count row whose fitted mean has run off to its limit.
PINNED = 1e-7
# From here a t quantile is within 1% of the normal one, and an approximate count will do.
PLENTY_OF_DF = 120

DegreesOfFreedom = Callable[[Array], Array]


def sandwich(influence: Influence, cluster: Codes | None, dispersion: float) -> tuple[Array, DegreesOfFreedom]:
    """The middle of the sandwich, and the degrees of freedom of any loadings on it."""
    meat, df_of = _by_row(influence, dispersion) if cluster is None else _by_cluster(influence, cluster, dispersion)
    data = influence.data
    if data.distribution in ("binomial", "poisson") and (pinned := influence.weights < PINNED * data.weights).any():
        pull, _ = influence.of(pinned)
        meat += dispersion * pull.T @ pull
    return meat + dispersion * penalty_share(influence), df_of


def penalty_share(influence: Influence) -> Array | float:
    """What a penalty holds back is bias, which the Bayesian covariance counts as variance."""
    if not influence.curve.smoother or influence.curve.influence:
        return 0.0
    share: Array = np.eye(influence.root.shape[1]) - influence.gram()
    return share


def _by_row(influence: Influence, dispersion: float) -> tuple[Array, DegreesOfFreedom]:
    leverage = influence.rough_leverage.copy()
    top = np.argpartition(-leverage, min(MOST_ROWS, len(leverage)) - 1)[:MOST_ROWS].copy()  # which frees the rest
    pull, response = influence.of(top)
    leverage[top] = np.einsum("ij,ij->i", pull, response)
    free = 1 - np.minimum(leverage, SATURATED)
    meat = influence.gram(np.where(leverage < SATURATED, influence.residuals**2 / free, dispersion))

    informative = leverage[top] < SATURATED
    top, pull, response = top[informative], pull[informative], response[informative]
    maker = np.eye(len(top)) - response @ pull.T
    squares = maker * maker.T / np.outer(1 - leverage[top], 1 - leverage[top])
    # For a projection the pulls' cross-products are the identity.
    everyone = meat / max(dispersion, 1e-300) if influence.curve.influence else None

    def df_of(loadings: Array) -> Array:
        shares = (loadings @ pull.T) ** 2
        total = np.vecdot(loadings if everyone is None else loadings @ everyone, loadings)
        total = np.maximum(total, shares.sum(axis=1))
        # The rows outside the top are taken to share the rest equally.
        rest = (total - shares.sum(axis=1)) ** 2 / (len(leverage) - len(top)) if len(leverage) > MOST_ROWS else 0
        if len(leverage) <= MOST_ROWS and influence.curve.smoother:
            total = shares.sum(axis=1)
        df: Array = total**2 / (np.einsum("ij,ij->i", shares @ squares, shares) + rest)
        return df

    return meat, df_of


def _by_cluster(influence: Influence, cluster: Codes, dispersion: float) -> tuple[Array, DegreesOfFreedom]:
    n_clusters, width = int(cluster.max()) + 1, influence.root.shape[1]
    scores, leverage = np.zeros((n_clusters, width)), np.zeros(n_clusters)
    for run in influence.walk():
        present, codes = np.unique(cluster[run.rows], return_inverse=True)
        by_cluster = sparse.csr_array((influence.residuals[run.rows], (codes, np.arange(len(codes)))))
        scores[np.ix_(present, run.columns)] += by_cluster @ run.pull
        leverage[present] += np.bincount(codes, run.leverage)

    # Each of these holds a square matrix, so a wide model keeps fewer.
    top = np.argsort(-leverage, kind="stable")[: min(MOST_CLUSTERS, max(50, 4_000_000 // width**2))]
    members = np.flatnonzero(np.isin(cluster, top))
    place = np.zeros(n_clusters, dtype=np.intp)
    place[top] = np.arange(len(top))
    members = members[np.argsort(place[cluster[members]], kind="stable")]
    grams = np.zeros((len(top), width, width))
    for start in range(0, len(members), CHUNK):
        rows = members[start : start + CHUNK]
        places, firsts = np.unique(place[cluster[rows]], return_index=True)
        for at, pull in zip(places, np.split(influence.of(rows)[0], firsts[1:]), strict=True):
            grams[at] += pull.T @ pull

    if influence.curve.influence:  # not a projection: each cluster's leverage is spread over its rows
        scores /= np.sqrt(1 - np.minimum(leverage / np.bincount(cluster), 0.5))[:, None]
        meat, adjusted = scores.T @ scores * n_clusters / (n_clusters - 1), grams
    else:
        # (I − H)^−½ for a cluster's rows, pushed through to the small side: U′(I − UU′)^−½ = (I − U′U)^−½ U′.
        sizes, directions = np.linalg.eigh(grams)
        saturated = sizes >= SATURATED
        stretch = np.where(saturated, 0, 1 / np.sqrt(1 - np.minimum(sizes, SATURATED)))
        adjust = (directions * stretch[:, None, :]) @ directions.mT
        scores[top] = np.einsum("gij,gj->gi", adjust, scores[top])
        unseen = ((directions * saturated[:, None, :]) @ directions.mT).sum(axis=0)
        meat, adjusted = scores.T @ scores + dispersion * unseen, grams @ adjust

    def df_of(loadings: Array) -> Array:
        outer = (loadings[:, :, None] * loadings[:, None, :]).reshape(len(loadings), -1)
        shares = outer @ grams.reshape(len(top), -1).T
        total, squares = shares.sum(axis=1), (shares**2).sum(axis=1)
        if influence.curve.influence:
            df: Array = total**2 / squares * n_clusters / len(top) - 1
            return df
        if len(top) < n_clusters:
            rest = np.maximum((loadings**2).sum(axis=1) - total, 0)
            total, squares = total + rest, squares + rest**2 / (n_clusters - len(top))
        for row in np.flatnonzero(total**2 < PLENTY_OF_DF * squares):
            links = adjusted @ loadings[row]
            squares[row] += np.sum((links.T @ links) ** 2) - np.sum(np.sum(links**2, axis=1) ** 2)
        return np.asarray(np.minimum(total**2 / squares, n_clusters - 1))

    return meat, df_of
