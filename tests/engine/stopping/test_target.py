"""A target as a chance."""

import numpy as np
import pytest

from aitkenwatch import forecast
from tests.helpers import power_law


def aiming_at(target, loss=None, total_steps=1000, **settings):
    return forecast(power_law(200) if loss is None else loss, total_steps=total_steps, target=target, **settings)


def test_a_target_just_past_the_forecast_is_a_coin_flip():
    final = aiming_at(None).final
    result = aiming_at(final.value - 0.01 * (final.high - final.low))
    assert 0.35 < result.target.chance < 0.65 and result.target.step is None and not result.stop
    assert "the target is a coin flip" in result.reason
    assert aiming_at(final.low).target.chance < 0.15 and aiming_at(final.high).target.chance > 0.85


@pytest.mark.parametrize("seed", range(8))
def test_the_chance_grows_with_an_easier_target_and_with_time(seed):
    rng = np.random.default_rng(seed)
    loss = power_law(rng.integers(20, 400), floor=rng.uniform(-3, 2), noise=rng.choice([0, 0.003, 0.03]), seed=seed)
    plan = [None, 1000][seed % 2]
    now = aiming_at(None, loss, plan)
    results = [aiming_at(target, loss, plan) for target in np.linspace(now.final.low - 0.3, now.current, 9)]
    chances = [result.target.chance for result in results]
    assert chances == sorted(chances) and 0 <= chances[0] < 0.1 and 0.5 < chances[-1] <= 1
    for result in results:
        by_then = [result.chance_of_target_by(step) for step in (len(loss), 500, 700, 1000, 5000)]
        # The most hopeful step is looked for on a grid.
        assert (np.diff(by_then) > -1e-3).all()


def test_a_rising_metric_mirrors_a_falling_one():
    loss = power_law(200, floor=0.1, size=0.5)
    falling, rising = aiming_at(0.12, loss), aiming_at(0.88, 1 - loss, mode="max", ceiling=1)
    assert rising.target.chance == pytest.approx(falling.target.chance, abs=0.2)
    assert aiming_at(1.01, 1 - loss, mode="max", ceiling=1).target.chance < 0.01


def test_a_clean_log_gives_the_step_and_no_doubt():
    loss = power_law(200, noise=0)
    due, missed = aiming_at(2.25, loss).target, aiming_at(2.1, loss).target
    assert due.step == pytest.approx(400, abs=1) and due.chance > 0.99
    assert missed.step is None and missed.chance < 0.01


def test_a_target_that_was_met_stays_met_but_a_lucky_point_meets_none():
    loss = power_law(200, noise=0.002)
    met = aiming_at(2.5, loss).target
    assert (met.met, met.chance, met.step) == (True, 1, pytest.approx(100, abs=8))
    lost = aiming_at(2.5, np.append(loss, np.linspace(2.35, 2.7, 200)), role="validation")
    assert lost.target.met and not lost.verdict.startswith("target") and "is not there now" in lost.reason
    lucky = power_law(30)
    lucky[20] = 2.0
    assert not aiming_at(2.5, lucky, total_steps=40).target.met


def test_a_run_with_no_future_has_no_chance_and_one_with_no_forecast_has_none_stated():
    assert aiming_at(1, total_steps=200).target.chance == 0
    assert aiming_at(1, np.append(power_law(100), [np.nan] * 100)).target.chance == 0
    assert aiming_at(1, power_law(3)).target.chance is None
    assert aiming_at(None).target is None
