import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from aitkenwatch import Curve, Forecaster, forecast
from aitkenwatch.trainer.reproduction import shipped_curves
from calibration.simulator import simulate
from tests.helpers import power_law

STAGE = np.arange(1.0, 252)


@pytest.mark.parametrize(
    ("limit", "rest"),
    [(0.3, 5 * 0.985**STAGE), (0.0, 50 / STAGE), (2.0, 90 * (STAGE + 30) ** -0.6), (-4.0, 200 * (STAGE + 5) ** -1.2)],
)
@pytest.mark.parametrize("uneven", [False, True])
def test_a_clean_sequence_gets_the_invariant_estimate(limit, rest, uneven):
    loss = limit + rest
    seen = np.flatnonzero((STAGE <= 150) & ((STAGE % 7 != 2) | (not uneven)))
    result, drop = forecast(loss[seen], step=STAGE[seen]), loss[149] - loss[249]
    ahead = result.at(250)
    assert ahead.value == pytest.approx(loss[249], abs=1e-3 * drop)
    assert ahead.low <= loss[249] <= ahead.high < ahead.low + 0.03 * drop or ahead.high - ahead.low < 1e-6 * drop
    assert result.limit.value == pytest.approx(limit, abs=0.01 * rest[149])
    assert result.final == result.limit
    assert result.steps_to(loss[249]) == pytest.approx(100, abs=0.5)
    assert result.steps_to(limit - 1) is None


@pytest.mark.parametrize(("name", "tolerance"), [("alphanumeric", 0.2), ("car", 0.5)])
def test_the_papers_runs_stop_and_not_too_soon(name, tolerance):
    errors = shipped_curves()[name]
    stop = next(n for n in range(5, 602, 5) if forecast(errors[:n], tolerance=tolerance).stop)
    assert errors[stop - 1] - errors[-1] < tolerance


def draws(rng):
    while True:
        yield simulate(rng).metric


@pytest.mark.parametrize("seed", range(25))
def test_units_do_not_matter_and_the_figures_agree(seed):
    rng = np.random.default_rng(seed)
    curve = next(it.curve for it in draws(rng) if it.role != "score" and it.curve.loss.min() > 0)
    seen, end = curve[: len(curve) * 2 // 3], curve.step[-1]
    loss = seen.loss - (2 * np.median(seen.loss) if seed % 5 == 0 else 0)
    scale, stretch = 10 ** rng.uniform(-20, 20), 2.0 ** rng.integers(-5, 20)
    plain = forecast(loss, seen.step, seen.lr, end)
    scaled = forecast(loss * scale, seen.step * stretch, None if seen.lr is None else seen.lr * 3e-4, end * stretch)
    assert scaled.final.value / scale == pytest.approx(plain.final.value, rel=1e-4)
    assert (scaled.verdict, scaled.stages_remaining) == (plain.verdict, plain.stages_remaining)
    low, middle, high = plain.band(np.linspace(seen.step[-1], 3 * end, 50))
    assert (low <= middle).all() and (middle <= high).all() and np.isfinite(high).all()
    assert seed % 5 == 0 or (low >= 0).all()
    assert plain.at(end * (1 - 1e-12)).value == pytest.approx(plain.final.value)
    assert 0 <= plain.steps_remaining <= end - seen.step[-1]
    assert plain.at(seen.step[0]) is None


def test_steps_to_reads_the_same_curve_as_at():
    result = forecast(power_law(500), total_steps=3000)
    assert result.steps_to(result.at(1500).value) == pytest.approx(1000, rel=0.01)
    assert result.steps_to(100) == 0
    assert forecast(power_law(500), total_steps=3000, stage=100).stages_remaining == math.ceil(
        result.steps_remaining / 100
    )
    assert forecast(power_law(500)).final.step == 2000


AWKWARD = {
    "zeros": np.zeros(50),
    "constant": np.full(50, 3.0),
    "reaches zero": np.maximum(1 - np.arange(50) / 30, 0),
    "rounded": np.round(power_law(300), 1),
    "huge": 1e300 * power_law(50),
    "tiny": 1e-300 * power_law(50),
    "exploding": np.exp(np.arange(100.0) * 5),
    "vanishing": np.exp(-np.arange(100.0) * 5),
    "line": -np.arange(50.0),
    "holes": np.where(np.arange(200) % 7 == 1, np.nan, power_law(200)),
    "sawtooth": np.arange(100.0) % 2,
    "one giant": np.where(np.arange(400) == 300, 1e30, power_law(400)),
    "eight": power_law(8),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("options", [{}, {"total_steps": 1000, "lr": 0.0}, {"mode": "max", "target": 0.5}])
def test_awkward_curves_get_an_ordered_finite_answer(name, options):
    result = forecast(AWKWARD[name], **options)
    if name in ("zeros", "exploding") and "mode" not in options:
        assert (result.verdict, result.final) == ({"zeros": "too-early", "exploding": "diverged"}[name], None)
        return
    final = result.final
    assert final.low <= final.value <= final.high
    assert math.isfinite(final.value)
    assert options.get("mode") or name == "line" or final.low >= 0


@pytest.mark.parametrize("place", [300, 598, 599])
def test_a_spike_barely_moves_the_forecast(place):
    loss = power_law(600)
    calm = forecast(loss, total_steps=1500).final.value
    loss[place] *= 1000
    spiked = forecast(loss, total_steps=1500)
    assert spiked.final.value == pytest.approx(calm, rel=0.03)
    assert not spiked.stop


def test_a_million_points():
    final = forecast(power_law(10**6, index=0.3), total_steps=2 * 10**6).final
    assert final.low < 2 + 5 * 2e6**-0.3 < final.high < final.low * 1.05


def test_a_repeated_stretch_is_a_restart():
    loss, step = power_law(300), np.arange(300.0)
    restarted = forecast([*loss[:200], *[9.0] * 20, *loss[200:]], [*step[:220], *step[200:]])
    assert restarted == forecast(loss, step)


def test_a_share_that_rises_stays_under_its_ceiling():
    accuracy = 1 - power_law(100, floor=0.01, size=0.6, index=0.9, noise=0.05)
    result = forecast(accuracy, total_steps=1000, mode="max", ceiling=1)
    assert accuracy[-10:].mean() < result.final.value < result.final.high <= 1
    percent = forecast(100 * accuracy, total_steps=1000, mode="max", ceiling=100)
    assert percent.final.value == pytest.approx(100 * result.final.value)
    reward = forecast(500 - 100 * power_law(100), total_steps=1000, mode="max")
    assert (reward.verdict, reward.final.value > reward.current) == ("improving", True)


def late_drop(seed, floor=2.0):
    return power_law(400, floor, seed=seed) * np.where(np.arange(400) > 300, 0.7, 1.0)


def test_finished_runs_teach_what_the_curve_cannot_show():
    ours = late_drop(0)
    helped = forecast(ours[:200], total_steps=400, history=[Curve(late_drop(seed)) for seed in (1, 2, 3)])
    assert helped.final.value == pytest.approx(Curve(ours).final(), rel=0.05)
    assert helped.final.low < Curve(ours).final() < helped.final.high
    assert "3 finished runs" in helped.reason


def test_unrelated_runs_do_no_harm():
    strangers = [
        Curve(np.exp(-np.arange(5000) / 400) * power_law(5000, noise=0.3)),
        Curve([1.0, 2]),
        Curve([np.nan] * 50),
    ]
    assert forecast(power_law(200), total_steps=400, history=strangers) == forecast(power_law(200), total_steps=400)


def test_one_finished_run_that_blew_up_moves_no_forecast():
    ordinary = [Curve(power_law(400, floor, seed=seed)) for seed, floor in enumerate((1.8, 2.1, 2.3), 1)]
    blown_up = Curve(power_law(400, seed=4) * np.exp(np.maximum(np.arange(400) - 250, 0) / 30))
    final = forecast(power_law(200), total_steps=400, history=[*ordinary, blown_up]).final
    assert final.value == pytest.approx(Curve(power_law(400)).final(), rel=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"step": [1]},
        {"tolerance": "lots"},
        {"tolerance": -1},
        {"role": "test"},
        {"mode": "up"},
        {"stage": 0},
        {"schedule": "odd"},
        {"total_steps": math.nan},
        {"loss": [[1, 2]]},
        {"loss": ["a"]},
        {"step": [1, 2, math.nan]},
    ],
)
def test_a_wrong_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        forecast(**{"loss": [3, 2, 1]} | options)


def test_threads_that_share_a_forecaster_get_what_each_would_alone():
    history = [Curve(late_drop(seed)) for seed in (1, 2, 3)]
    counts = [count for count in range(100, 160) for _ in range(4)]

    def final(count, forecaster=None):
        return forecast(late_drop(0)[:count], total_steps=400, history=history, forecaster=forecaster).final

    with ThreadPoolExecutor(4) as threads:
        shared = list(threads.map(final, counts, [Forecaster()] * len(counts)))
    assert shared == list(map(final, counts))
