import numpy as np
import pytest

from tests.engine.shapes import accuracy, metric, noisy, settling, steps

STEP = steps(200)
LOSS = noisy(0.5 + 3 / STEP**0.5, 0.01)


def kept(series):
    return series.measured.step.tolist()


@pytest.mark.parametrize("filler", [0.0, np.nan, np.inf])
@pytest.mark.parametrize("role", ["train", "validation", "score"])
def test_the_rows_of_other_series_are_no_points(filler, role):
    assert kept(metric(np.where(STEP % 10 == 0, LOSS, filler), role)) == STEP[9::10].tolist()


def test_zeros_between_validations_stay_placeholders_when_the_loss_is_tiny():
    tiny = np.where(STEP % 5 == 0, np.exp(-STEP / 10), 0.0)
    assert kept(metric(tiny, "validation")) == STEP[4::5].tolist()


@pytest.mark.parametrize("sentinel", [0.0, -1.0, 999.0, 1e9])
def test_a_constant_before_the_first_validation_is_no_best(sentinel):
    assert kept(metric(np.where(STEP > 20, LOSS, sentinel), "validation"))[0] == 21


@pytest.mark.parametrize("seed", range(20))
def test_a_value_carried_forward_is_one_point(seed):
    rng = np.random.default_rng(seed)
    interval, count = int(rng.integers(2, 50)), int(rng.integers(5, 30))
    carried = np.repeat(LOSS[:count], interval)[: -int(rng.integers(1, interval))]
    for role in ("train", "validation", "score"):
        assert metric(carried, role).measured.loss.tolist() == LOSS[:count].tolist()


@pytest.mark.parametrize("memory", [0.5, 0.9, 0.99])
def test_an_average_that_starts_at_zero_counts_from_its_peak(memory):
    average = [0.0]
    for value in np.repeat(LOSS, 20):
        average.append(memory * average[-1] + (1 - memory) * value)
    assert metric(average[1:]).measured.loss[0] == pytest.approx(max(average), rel=0.02)


@pytest.mark.parametrize(
    "series",
    [
        metric(np.round(settling(STEP, floor=0.0), 3)),
        metric(np.round(LOSS, 1)),
        metric(np.full(200, 2.3026)),
        accuracy(np.minimum(np.round(STEP / 100, 2), 1.0)),
        accuracy(np.where(STEP < 150, STEP / 200, 0.0)),
        accuracy(np.where(STEP < 30, 0.0, STEP / 400)),
        metric(0.1 * 3.0**STEP),
    ],
    ids=["reaches zero", "rounded", "frozen", "saturated", "collapsed", "slow to score", "exploding"],
)
def test_real_values_are_kept(series):
    assert len(series.measured) == 200


@pytest.mark.parametrize("seed", range(30))
def test_an_ordinary_noisy_loss_loses_no_point(seed):
    loss = noisy(settling(STEP), noise=0.1, seed=seed)
    assert len(metric(loss).measured) == len(metric(loss, "validation").measured) == 200
