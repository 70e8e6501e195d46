"""The margins between a prediction and a stop, tried with a model whose risks are dictated."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from aitkenwatch import Forecaster, forecast
from aitkenwatch.engine import StopPolicy, Tolerance
from tests.engine.shapes import accuracy, cosine, decide, metric, noisy, run_of, settling, steps

STEP = steps(600)
SETTLED = noisy(settling(STEP))
SATURATED = accuracy(0.9 - noisy(settling(STEP, 0.1, 0.5)) + STEP / 1e6)


@dataclass
class Dictated:
    """Stands in for a prediction's learned estimates, in their risk alone."""

    estimates: object
    once: float
    twice: float

    def risk(self, gain):
        features = self.estimates.features
        return self.once if gain < 0.015 * abs(features.direction.turn(features.best)) else self.twice

    def __getattr__(self, name):
        return getattr(self.estimates, name)


class Dictating(Forecaster):
    def __init__(self, risks_of):
        super().__init__()
        self._risks_of = risks_of

    def predict_all(self, runs):
        pairs = zip(runs, super().predict_all(runs), strict=True)
        return [replace(it, estimates=Dictated(it.estimates, *self._risks_of(run))) for run, it in pairs]


def stops(run, risks_of, tolerance="auto"):
    return StopPolicy(Tolerance.parse(tolerance), forecaster=Dictating(risks_of)).decide(run).verdict.stop


@pytest.mark.parametrize(
    ("series", "plan", "tolerance", "once", "twice"),
    [
        (SETTLED, 1000, "auto", 0.18, 0.06),
        (SETTLED, None, "auto", 0.18, 0.06),
        (SETTLED, 1000, "1%", 0.27, 0.09),
        (SETTLED, None, "1%", 0.27, 0.09),
        (SETTLED, 640, "auto", 0.045, 0.015),
        (SATURATED, 1000, "auto", 0.09, 0.035),
    ],
)
def test_both_risks_must_be_under_their_limits(series, plan, tolerance, once, twice):
    run = run_of(series, total_steps=plan)

    def is_due(*risks):
        policy = StopPolicy(Tolerance.parse(tolerance), forecaster=Dictating(lambda run: risks))
        return policy.decide(run).deciding.stop_due() is not None

    assert is_due(0.95 * once, 0.95 * twice)
    assert not is_due(1.05 * once, 0.0)
    assert not is_due(0.0, 1.05 * twice)


@pytest.mark.parametrize(
    ("earlier", "now", "stop"),
    [(0.5, 0.0, False), (0.25, 0.1, True), (0.1, 0.25, True), (0.25, 0.25, False), (0.0, 0.4, False)],
    ids=["one lucky cut", "all but due before", "stands", "never due", "withdrawn"],
)
def test_a_stop_must_hold_and_then_does_not_flicker(earlier, now, stop):
    assert stops(run_of(SETTLED, total_steps=1000), lambda run: (now if run.step == 600 else earlier, 0.0)) is stop


def test_a_measure_long_past_its_peak_is_allowed_twice_the_risk():
    declining = run_of(accuracy(SATURATED.curve.loss - STEP / 20_000), total_steps=1000)
    assert stops(declining, lambda run: (0.17, 0.0))
    assert not stops(declining, lambda run: (0.19, 0.0))


@pytest.mark.parametrize(("role", "limit"), [("validation", 0.5), ("score", 0.25)])
def test_another_measure_holds_a_stop_by_its_own_risk(role, limit):
    run = run_of(SATURATED, metric(SETTLED, role, name="other"), total_steps=1000)
    for risk, stop in ((0.95 * limit, True), (1.05 * limit, False)):
        assert stops(run, lambda run, risk=risk: (risk, risk) if run.metric.name == "other" else (0.0, 0.0)) is stop


def test_a_run_that_is_flat_through_most_of_its_decay_has_converged_whatever_the_model_hopes():
    run = run_of(metric(SETTLED, lr=cosine(STEP, 750)), total_steps=750)
    assert stops(run, lambda run: (0.9, 0.9))
    assert not stops(run.until(400), lambda run: (0.9, 0.9))
    answering = run_of(metric(SETTLED + cosine(STEP, 750) / 20, lr=cosine(STEP, 750)), total_steps=750)
    assert not stops(answering, lambda run: (0.9, 0.9))


def test_a_log_that_is_flat_only_for_its_rounding_is_not_converged():
    assert not stops(run_of(np.round(0.5 + 30 / (STEP + 10), 1), total_steps=1000), lambda run: (0.0, 0.0))


@pytest.mark.parametrize(
    ("series", "tolerance"),
    [(SETTLED, 0.01), (SETTLED / 100 + 100, 0.0012), (accuracy(1 - SETTLED / 250), 0.001)],
    ids=["of its value", "of its gain", "of its room"],
)
def test_the_default_tolerance_is_the_least_of_three_shares(series, tolerance):
    assert decide(run_of(series, total_steps=1000)).of_metric.tolerance == pytest.approx(tolerance, rel=0.25)


@pytest.mark.parametrize("seed", range(20))
def test_learning_that_noise_hides_is_not_stuck(seed):
    assert forecast(noisy(np.linspace(1.2, 1.0, 25), 0.3, seed), total_steps=45).verdict != "stuck"


@pytest.mark.parametrize(
    ("metrics", "verdict"),
    [
        ([noisy(np.log(10) + 3 * np.exp(-STEP / 10), 0.02)], "stuck"),
        ([noisy(np.full(600, 0.6), 0.04), metric(noisy(np.full(600, 0.62)), "validation")], "stuck"),
        ([noisy(np.full(600, 6.9)), accuracy(noisy(STEP / 2000), known=False)], "plateau"),
        ([metric(noisy(np.full(600, 1.8)), step=STEP + 5000)], "plateau"),
    ],
    ids=["came down to chance", "one steady loss", "a measure is learning", "resumed from a checkpoint"],
)
def test_stuck_takes_half_a_plan_in_which_nothing_learned(metrics, verdict):
    run = run_of(*metrics)
    assert decide(replace(run, total_steps=1.7 * run.step)).verdict == verdict


def test_a_target_is_not_out_of_reach_for_a_run_that_is_on_pace_for_it():
    reward = noisy(STEP[:30] / 100, 0.02)
    assert not forecast(reward, total_steps=600, mode="max", target=4).stop
    assert forecast(reward, total_steps=600, mode="max", target=400).verdict == "target-unreachable"


@pytest.mark.parametrize("seed", range(5))
def test_a_small_but_clear_gain_is_not_stuck(seed):
    assert forecast(noisy(2 - STEP / 40_000, 0.004, seed), total_steps=1100).verdict != "stuck"
