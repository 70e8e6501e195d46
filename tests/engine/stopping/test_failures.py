"""Each margin has a case on either side of it."""

import numpy as np
import pytest

from aitkenwatch.engine import forecast_of
from tests.engine.shapes import accuracy, decide, first_stop, metric, noisy, run_of, steps

STEP = steps(600)
HEALTHY = noisy(2 + 5 / STEP**0.5)
RISING = noisy(0.95 - 0.8 / STEP**0.5, 0.001)


def going_wrong(after, at=300):
    return np.where(at < STEP, after, HEALTHY)


def verdict(*metrics, until=600, **facts):
    return decide(run_of(*metrics, **facts).until(until)).verdict


@pytest.mark.parametrize(
    ("at", "batches", "stops"), [(300, 25, False), (300, 40, True), (60, 11, False), (60, 14, True)]
)
def test_nan_must_outlast_skipped_batches(at, batches, stops):
    assert verdict(going_wrong(np.nan, at), until=at + batches).stop is stops


@pytest.mark.parametrize(("epochs", "stops"), [(2, False), (3, True)])
def test_three_epochs_of_nan_are_enough(epochs, stops):
    assert verdict(going_wrong(np.nan, 12), until=12 + epochs, unit="epoch").stop is stops


@pytest.mark.parametrize(("points", "stops"), [(20, False), (40, True)])
def test_nan_must_be_a_tenth_of_a_long_log(points, stops):
    assert verdict(going_wrong(np.nan), until=300 + points, unit="epoch").stop is stops


def test_nan_must_far_outlast_what_the_run_has_survived():
    loss = np.where((STEP > 100) & (STEP <= 130), np.nan, going_wrong(np.nan))
    assert (verdict(loss, until=380).stop, verdict(loss, until=395).stop) == (False, True)


@pytest.mark.parametrize(
    ("beside", "stops"),
    [
        (metric(HEALTHY, "validation"), False),
        (accuracy(RISING), False),
        (metric(going_wrong(np.nan), "validation"), True),
        (accuracy(np.where(STEP > 300, 0.1, RISING)), True),
    ],
    ids=["validation improves", "accuracy improves", "validation is NaN too", "accuracy is back at chance"],
)
def test_nan_stops_a_run_only_if_nothing_else_shows_progress(beside, stops):
    assert verdict(going_wrong(np.nan), beside, until=400).stop is stops


def test_nan_epoch_means_wait_for_the_next_validation():
    validation = metric(HEALTHY[4::5], "validation", step=STEP[4::5])
    assert not verdict(going_wrong(np.nan, 20), validation, until=24, unit="epoch").stop


def test_an_agents_loss_is_nan_until_it_has_something_to_learn_from():
    reward = metric(noisy(np.full(600, 20.0), 0.2), "score", mode="max")
    assert not verdict(reward, np.full(600, np.nan), until=200, game="reinforcement-learning").stop


@pytest.mark.parametrize("missing", [np.nan, 0.0])
def test_a_metric_that_has_gone_missing_has_no_forecast_and_no_stop(missing):
    result = forecast_of(decide(run_of(metric(going_wrong(missing), "validation"), HEALTHY)))
    assert (result.verdict, result.final, result.current, result.missing_since) == ("plateau", None, None, 301)


def test_lasting_nan_in_validation_stops_a_run_whose_training_has_gone_wrong_too():
    assert verdict(metric(going_wrong(np.nan), "validation"), going_wrong(40.0), until=335) == "diverged"


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("facts", [{"reason_to_go_on": "of anything"}, {"game": "GAN"}, {"resumed_at": 599}])
def test_an_exploded_loss_is_diverged_under_every_veto(sign, facts):
    exploding = going_wrong(sign * 10 ** np.minimum((STEP - 300) / 10, 12))
    assert verdict(exploding, accuracy(RISING), **facts) == "diverged"


def test_a_loss_that_explodes_at_once_is_diverged():
    assert verdict(2.3 * 50.0 ** np.arange(8)) == "diverged"


@pytest.mark.parametrize(
    ("loss", "facts"),
    [
        (going_wrong(2.3 + 1e6 * np.exp(-np.abs(STEP - 300) / 6)), {}),
        (noisy(5 - 4000 * (1 - 1 / STEP**0.2)), {}),
        (noisy(1e-3 * STEP**2, 0.2), {"game": "reinforcement-learning"}),
    ],
    ids=["a giant spike that heals", "a likelihood far below zero", "a critic that grows with its returns"],
)
def test_a_large_value_is_not_always_an_explosion(loss, facts):
    assert first_stop(run_of(loss, total_steps=3000, **facts), every=5) is None


def test_a_guess_never_explodes():
    assert not verdict(metric(1.1**STEP, known=False)).stop


def test_a_loss_back_at_chance_is_given_time_and_then_stopped():
    step, stop = first_stop(run_of(going_wrong(noisy(np.full(600, 7.0))), total_steps=3000), every=2)
    assert (stop, 355 < step < 375) == ("diverged", True)


def test_a_logged_change_earns_it_more_time():
    run = run_of(going_wrong(noisy(np.full(600, 7.0))), controls={"stage": STEP > 300}, total_steps=3000)
    assert 475 < first_stop(run, every=2)[0] < 495


@pytest.mark.parametrize(
    "metrics",
    [
        [going_wrong(noisy(7.0 - (STEP - 300) / 400))],
        [going_wrong(noisy(np.full(600, 3.1)))],
        [going_wrong(noisy(np.full(600, 7.0))), accuracy(RISING)],
        [going_wrong(noisy(np.full(600, 7.0))), HEALTHY / 2, HEALTHY / 3],
        [noisy(0.1 + 3 * np.exp(-STEP / 30) + 0.5 * (STEP > 300))],
        [noisy(0.1 + 3 * np.exp(-STEP / 30) + np.clip((STEP - 200) / 300, 0, 1))],
    ],
    ids=["recovering", "not far", "validation holds", "every part falls", "keeps its gain", "a modest ramp"],
)
def test_diverged_takes_a_far_rise_with_no_sign_of_recovery(metrics):
    assert first_stop(run_of(*metrics, total_steps=3000), every=10) is None


def test_a_loss_that_starts_at_all_but_zero_has_not_exploded():
    assert first_stop(run_of(noisy(1e-8 * STEP**2, 0.1), accuracy(RISING), total_steps=3000), every=20) is None


def test_a_jump_is_not_divergence_until_the_next_validation_has_spoken():
    rarely = accuracy(RISING[139::140], step=STEP[139::140])
    assert first_stop(run_of(going_wrong(noisy(np.full(600, 7.0))), rarely, total_steps=3000), every=10) is None


@pytest.mark.parametrize("seed", range(5))
def test_nan_validation_does_not_stop_a_slow_but_healthy_training_loss(seed):
    train = noisy(2 - STEP / 3000, 0.02, seed)
    assert first_stop(run_of(metric(going_wrong(np.nan), "validation"), train), every=25) is None


def test_a_score_that_is_frozen_since_the_nan_is_no_sign_of_life():
    majority_class = accuracy(np.where(STEP > 300, 0.89, RISING))
    assert verdict(going_wrong(np.nan), majority_class, until=400) == "diverged"


@pytest.mark.parametrize("until", [400, 500, 600])
def test_a_loss_far_above_its_start_needs_evidence_of_recovery(until):
    assert verdict(going_wrong(noisy(np.full(600, 200.0), 0.2)), until=until) == "diverged"
