from dataclasses import replace

import numpy as np
import pytest

from aitkenwatch import Curve, Forecaster
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.model.parts import gain_given_up
from calibration.examples import cut
from calibration.simulator import simulate
from tests.helpers import power_law

predict = Forecaster().predict


def alone(values, plan=None, **meaning):
    return RunCurves(Metric(Curve(values), **meaning), total_steps=plan)


@pytest.fixture(scope="module")
def fresh():
    """Predictions of every series of simulated runs that no fit has seen, each with its complete losses."""
    rng, cases = np.random.default_rng(12345), []
    for _ in range(400):
        whole = simulate(rng)
        share = rng.uniform(0.3, 0.9)
        for metric in whole.every_metric:
            if seen := cut(whole.about(metric), share, planned=True):
                losses = seen.metric.direction.as_loss(metric.measured)
                cases.append((predict(seen), losses.since(seen.metric.loss.step[0])))
    return cases


def test_intervals_hold_and_the_forecast_beats_the_last_value(fresh):
    finals = np.array([(*prediction.ending, prediction.current, whole.final()) for prediction, whole in fresh])
    low, middle, high, current, true = finals.T
    assert 0.86 < np.mean((low <= true) & (true <= high)) < 0.97
    assert np.median(np.abs(middle / true - 1)) < 0.7 * np.median(np.abs(current / true - 1))
    assert np.mean([it.final_best[0] <= whole.loss.min() <= it.final_best[2] for it, whole in fresh]) > 0.86


def test_the_final_best_is_no_worse_than_the_best_so_far_or_the_final(fresh):
    for prediction, _ in fresh:
        low, middle, high = prediction.final_best
        assert low <= middle <= high <= prediction.smoothed.curve.loss.min()
        assert middle <= prediction.ending[1]


@pytest.mark.parametrize("share", [0.003, 0.01, 0.1])
def test_the_risk_is_calibrated_for_any_tolerance(fresh, share):
    risks, premature = [], []
    for prediction, whole in fresh:
        if (gain := gain_given_up(prediction.smoothed.curve, whole)) is not None:
            tolerance = share * abs(prediction.features.direction.turn(prediction.best))
            risks.append(prediction.risk(tolerance))
            premature.append(gain > tolerance)
    risks, premature = np.array(risks), np.array(premature)
    assert risks.mean() == pytest.approx(premature.mean(), abs=0.07)
    assert np.count_nonzero(risks < 0.1) > 50
    assert premature[risks < 0.1].mean() < 0.07


def test_the_risk_falls_as_the_tolerance_grows_and_a_loss_cannot_gain_more_than_it_has():
    prediction = predict(alone(power_law(100), plan=400))
    risks = [prediction.risk(gain) for gain in (-1, 0, 0.1, 0.3, 2)]
    assert risks == sorted(risks, reverse=True)
    assert risks[0] > 0.95 and risks[-1] < 0.05
    assert prediction.risk(3) == 0


def test_with_no_plan_the_risk_allows_for_a_long_run():
    loss = power_law(400)
    assert predict(alone(loss, plan=420)).risk(0.02) < 0.2 < 0.5 < predict(alone(loss)).risk(0.02)


@pytest.mark.parametrize("start", [0, -300])
def test_a_reward_may_pass_any_early_level(start):
    reward = start + 5 * np.arange(100) + np.random.default_rng(0).normal(0, 15, 100)
    run = alone(reward, plan=400, role="score", mode="max")
    prediction, turn = predict(run), run.metric.direction.turn
    assert turn(prediction.ending[1]) > reward.max() + 100
    assert prediction.risk(500) > 0.1


def test_a_training_loss_that_still_falls_raises_the_risk_on_a_flat_score():
    rng, epoch = np.random.default_rng(0), np.arange(1, 61)
    accuracy = 0.7 - 0.4 * np.exp(-epoch / 5) + rng.normal(0, 0.004, 60)
    run = alone(accuracy, plan=150, role="score", mode="max", ceiling=1.0)

    def risk_beside(loss):
        others = (Metric(Curve(loss * rng.normal(1, 0.003, 60)), role=role) for role in ("train", "validation"))
        return predict(replace(run, others=tuple(others))).risk(0.007)

    assert risk_beside(0.5 + np.exp(-epoch / 5) + (1 - epoch / 100)) > risk_beside(0.5 + np.exp(-epoch / 5))


def flat_then(later, seed):
    return power_law(400, size=1.0, index=1.5, seed=seed) * np.where(np.arange(400) > 300, later, 1.0)


def test_finished_runs_can_raise_the_risk_but_never_lower_it():
    run = alone(flat_then(1.0, seed=0)[:250], plan=400)

    def risk_after(later):
        return predict(replace(run, history=[Curve(flat_then(later, seed)) for seed in (1, 2, 3)])).risk(0.02)

    assert risk_after(0.8) > 0.5 > predict(run).risk(0.02)
    assert risk_after(1.0) >= predict(run).risk(0.02)


def test_a_clean_sequence_gets_its_best_and_its_risk_from_the_papers_estimator():
    loss = 50 / np.arange(1.0, 251)
    prediction = predict(alone(loss[:150], plan=250))
    assert prediction.final_best[1] == pytest.approx(loss[-1], rel=1e-3)
    gain = prediction.best - loss[-1]
    assert (prediction.risk(0.9 * gain), prediction.risk(1.1 * gain)) == (1, 0)
