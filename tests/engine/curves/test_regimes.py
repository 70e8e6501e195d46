import numpy as np
import pytest

from aitkenwatch import forecast
from aitkenwatch.engine.curves.regimes import Phase, in_regime, regime_of
from tests.engine.shapes import cosine, metric, noisy, run_of, steps

STEP = steps(600)
HEALTHY = 2 + 5 / STEP**0.5
SINCE = np.maximum(STEP - 300, 0)
SPIKE = (STEP > 300) * 3 * np.exp(-SINCE / 25)
NEW_DATA = (STEP > 300) * (0.6 + 0.6 / (1 + SINCE / 30) ** 0.5)
WEIGHT = np.clip((STEP - 200) / 200, 0, 1)


@pytest.mark.parametrize("seed", range(40))
def test_noise_alone_is_no_change(seed):
    rng = np.random.default_rng(seed)
    loss = HEALTHY * np.exp(10 ** rng.uniform(-3, -1) * rng.standard_t(5, 600))
    assert regime_of(run_of(loss[: rng.integers(8, 600)])).phase is Phase.STEADY


@pytest.mark.parametrize(
    ("rise", "points", "phase"),
    [
        (SPIKE, 306, Phase.SPIKE),
        (SPIKE, 350, Phase.SPIKE),
        (SPIKE, 600, Phase.STEADY),
        (NEW_DATA, 400, Phase.NEW_REGIME),
        (WEIGHT, 350, Phase.CLIMBING),
        (WEIGHT, 600, Phase.NEW_REGIME),
        (np.where(STEP > 100, cosine(STEP % 100, 100), 0), 550, Phase.CYCLES),
    ],
)
def test_a_rise_is_named_for_what_followed_it(rise, points, phase):
    assert regime_of(run_of(noisy(HEALTHY + rise)[:points])).phase is phase


def test_a_new_regime_is_forecast_from_its_own_points_and_says_so():
    loss = noisy(HEALTHY + NEW_DATA)
    result = forecast(loss[:420], total_steps=600)
    assert (result.verdict, result.regime_start) == ("improving", 301)
    assert result.reason.startswith("A new regime began at step 301.")
    assert result.final.low < loss[-12:].mean() < result.final.high
    assert result.best_step > 400


@pytest.mark.parametrize("after", [2, 5, 20, 50])
def test_a_healing_spike_is_named_and_does_not_wreck_the_forecast(after):
    loss = noisy(HEALTHY + SPIKE)
    result, calm = forecast(loss[: 300 + after], total_steps=600), forecast(loss[:300], total_steps=600)
    assert result.final.value == pytest.approx(calm.final.value, rel=0.01)
    assert result.final.high < 1.1 * result.final.value
    assert not result.stop
    if after > 2:
        assert "spiked at step 301" in result.reason
        assert result.current > 1.1 * calm.current


@pytest.mark.parametrize(
    ("rise", "controls", "cause"),
    [
        (NEW_DATA, {"tokens": 512 * STEP, "seq_len": np.where(STEP > 300, 4096, 1024)}, "seq_len"),
        (NEW_DATA, {"warmth": STEP / 600}, None),
        (WEIGHT, {"beta": WEIGHT}, "beta"),
        (WEIGHT, {"jitter": noisy(WEIGHT + 1, 0.1)}, None),
    ],
)
def test_a_logged_series_explains_a_rise_only_if_it_moved_with_it(rise, controls, cause):
    assert regime_of(run_of(noisy(HEALTHY + rise), controls=controls)).cause == cause


def test_a_restart_is_seen_in_the_rate_before_the_loss_shows_it():
    rate = cosine((STEP - 1) % 300, 300)
    regime = regime_of(run_of(metric(noisy(HEALTHY)[:302], lr=rate[:302])))
    assert (regime.phase, regime.start, regime.cause) == (Phase.NEW_REGIME, 301, "the learning rate")


def test_a_series_that_the_change_did_not_touch_keeps_its_past():
    run = in_regime(run_of(metric(noisy(HEALTHY, seed=1), "validation"), noisy(HEALTHY + NEW_DATA)))
    assert (len(run.metric.loss), len(run.training_loss.loss)) == (600, 300)
