"""Where a trial runs makes no difference to its result."""

import multiprocessing
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import curvewise as cw
from curvewise import _registry, plugin
from curvewise._analysis import isolation
from curvewise._analysis.comparison import compare_in
from curvewise._analysis.execution import run_trials
from curvewise._analysis.trial import Arena
from curvewise._data.prepare import prepare
from curvewise._data.spec import make_spec


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 2000)  # enough rows for the folds to be fitted on summaries
    return pd.DataFrame({"x": x, "y": 5 + np.log(x) + 0.3 * rng.normal(size=len(x))})


@pytest.fixture(scope="module")
def here(table):
    return cw.compare(table, "x", "y", cv=3)


def assert_same(there, here):
    pd.testing.assert_frame_equal(there.table, here.table, check_exact=True)
    assert there.verdict == here.verdict
    for label, fit in here.fits.items():
        pd.testing.assert_frame_equal(there.fits[label].predict([2, 7]), fit.predict([2, 7]), rtol=1e-12)


def test_a_process_pool_gives_identical_results(table, here):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same(cw.compare(table, "x", "y", cv=3, executor=pool), here)


def test_a_dask_cluster_gives_identical_results(table, here):
    import dask
    from distributed import Client, LocalCluster

    # Dask binds an HTTP port even with no dashboard, so that is kept on loopback and given nothing to serve.
    silent = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set(silent),
        LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        Client(cluster) as client,
    ):
        assert_same(cw.compare(table, "x", "y", cv=3, executor=client.get_executor()), here)


def stranger(before=lambda data: None):
    def fit(data):
        before(data)
        return plugin.line(data, np.log, "log(x)")

    def describe():
        return plugin.Family("Stranger", capabilities=plugin.CAPABILITIES)

    return _registry.lent("stranger", SimpleNamespace(describe=plugin.hookimpl(describe), fit=plugin.hookimpl(fit)))


def arena_of(table, **keywords):
    return Arena.of(prepare(table, make_spec("x", "y", **keywords)), cv=3)


@pytest.mark.parametrize("variance", ["constant", "mean"])
def test_isolation_gives_identical_results(table, variance):
    with stranger():
        models = [cw.model("stranger"), cw.model("linear")]
        apart, here = (compare_in(arena_of(table, variance=variance), models, isolate=each) for each in (True, False))
        assert_same(apart, here)
        bands = [each.fits["Stranger"].bootstrap(20).predict([3]) for each in (apart, here)]
        pd.testing.assert_frame_equal(*bands)


def test_built_in_families_start_no_worker(table, monkeypatch):
    isolation._stop_idle()
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("a worker was started"))
    models = [cw.model(name) for name in ("linear", "poly", "gam")]
    assert [trial.status for trial in run_trials(models, arena_of(table), isolate=True)] == ["ok"] * 3


def test_later_refits_are_guarded_too(table, monkeypatch):
    def hang_on_copies(data):
        if len(np.unique(data.x)) < len(data.x):
            time.sleep(600)

    with stranger(hang_on_copies):
        (trial,) = run_trials([cw.model("stranger")], arena_of(table), isolate=True)
        monkeypatch.setenv(isolation.LIMIT_VARIABLE, "0.5")
        with pytest.raises(cw.CurvewiseError, match=r"'stranger' was stopped after 0\.5 seconds"):
            trial.fit.bootstrap(20)


@pytest.mark.parametrize("given", ["soon", "0", "nan"])
def test_a_senseless_time_limit_is_refused(given, monkeypatch):
    monkeypatch.setenv(isolation.LIMIT_VARIABLE, given)
    with pytest.raises(cw.CurvewiseError, match="must be a number of seconds"):
        isolation.time_limit(10)
