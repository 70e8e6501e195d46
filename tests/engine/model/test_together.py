"""Runs are forecast many at a time, and none may be affected by its company."""

from dataclasses import replace

import numpy as np
import pytest

from aitkenwatch.engine import Curve, Metric, RunCurves, StopPolicy, forecast_of
from aitkenwatch.engine.curves.smoothing import _running_median
from tests.helpers import power_law


def any_run(rng):
    points = int(rng.choice([5, 12, 12, 40, 40, 300, 900]))

    def loss(count=points):
        noise = rng.choice([0, 0.01, 0.2], p=[0.1, 0.7, 0.2])
        return power_law(count, index=rng.uniform(0.3, 3), noise=noise, seed=rng.integers(1000))

    rate = np.linspace(1, rng.uniform(), points) if rng.random() < 0.5 else None
    others = (
        Metric(Curve(loss() - rng.choice([0, 5]), lr=rate)),
        Metric(Curve(1 / loss()), role="score", mode="max", ceiling=1, name="accuracy"),
    )
    return RunCurves(
        Metric(Curve(loss(), lr=rate), role="validation", name="val_loss"),
        others=others[: rng.integers(3)],
        total_steps=rng.choice([None, 1.2 * points, 3 * points]),
        history=[Curve(loss(3 * points)) for _ in range(rng.integers(3))],
    )


def figures(decision):
    forecast = forecast_of(decision)
    score = forecast.score and (forecast.score.final, forecast.score.final_best)
    return forecast.verdict, forecast.reason, forecast.risk, forecast.final, forecast.final_best, score


@pytest.mark.parametrize("seed", range(3))
def test_a_run_gets_the_very_same_figures_alone_and_in_company(seed):
    rng = np.random.default_rng(seed)
    runs = [any_run(rng) for _ in range(80)]
    together = StopPolicy().decide_all(runs)
    assert [figures(it) for it in together] == [figures(StopPolicy().decide(replace(run))) for run in runs]
    assert {it.verdict.stop for it in together} == {True, False}


@pytest.mark.parametrize("seed", range(3))
def test_the_quick_look_misses_no_stop(seed):
    rng = np.random.default_rng(seed)
    runs = [any_run(rng) for _ in range(80)]
    could, decisions = StopPolicy().could_stop(runs), StopPolicy().decide_all(runs)
    assert not all(could)
    assert all(is_possible for is_possible, it in zip(could, decisions, strict=True) if it.verdict.stop)


def test_the_running_median_is_that_of_each_five():
    values = np.random.default_rng(0).integers(6, size=2000).astype(float)
    windows = np.lib.stride_tricks.sliding_window_view(values, 5)
    assert (_running_median(values) == np.median(windows, axis=1)).all()
