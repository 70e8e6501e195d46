import numpy as np
import pytest

from aitkenwatch import Curve, forecast
from aitkenwatch.monitor import Settings, snapshot_of
from tests.helpers import append, power_law, write_csv

STEP = np.arange(1.0, 601)


def noisy(values, noise=0.004, seed=0):
    return values * np.exp(noise * np.random.default_rng(seed).standard_normal(len(values)))


SETTLED = noisy(1 + 3 * np.exp(-STEP / 15))
OVERFIT = noisy(0.4 + np.exp(-STEP[:120] / 6) + 0.004 * STEP[:120])
MEMORISED = noisy(1.5 * STEP[:120] ** -0.8)
COSINE = (1 + np.cos(np.pi * STEP / 1300)) / 2


def status_of(folder, **settings):
    [status] = snapshot_of([str(folder)], Settings(**settings)).runs.values()
    return status


def stops_in_replay(folder):
    status = status_of(folder)
    return [step for step in status.series.step if status.as_of(step).forecast.stop]


def test_too_early():
    assert (forecast([]).verdict, forecast(power_law(7)).final) == ("too-early", None)
    warming = forecast(power_law(50), lr=STEP[:50] / 100, total_steps=1000)
    assert (warming.verdict, warming.final is not None) == ("too-early", True)


def test_improving_then_converged_for_good():
    verdicts = [forecast(SETTLED[:count], total_steps=900).verdict for count in range(20, 600, 4)]
    first = verdicts.index("converged")
    assert verdicts[0] == "improving"
    assert SETTLED[20 + 4 * first :].mean() < 1.005
    assert set(verdicts[first + 15 :]) == {"converged"}


@pytest.mark.parametrize(
    "options",
    [
        {"lr": COSINE},
        {"lr": np.minimum(STEP / 30, 1)},
        {"schedule": "cosine"},
        {"schedule": "wsd"},
        {"schedule": "step", "lr": 0.1},
    ],
)
def test_a_decay_still_to_come_is_not_convergence(options):
    result = forecast(SETTLED, total_steps=1300, **options)
    assert not result.stop
    assert "decay" in result.reason


def test_a_run_that_never_began_to_learn_is_stopped_only_after_half_its_plan():
    flat = noisy(np.full(600, 6.9))
    verdicts = [forecast(flat, total_steps=plan) for plan in (None, 1300, 1100)]
    assert [(it.verdict, it.trend) for it in verdicts] == [("plateau", "stuck")] * 2 + [("stuck", "stuck")]


def test_a_smooth_log_that_only_creeps_is_stuck():
    result = forecast(1.8 - 1e-7 * STEP, total_steps=900, role="validation")
    assert (result.verdict, result.trend) == ("stuck", "stuck")


def test_a_validation_loss_that_blew_up_is_never_called_converged():
    loss = np.where(STEP < 200, SETTLED, noisy(np.full(600, 1.8)))
    verdicts = {forecast(loss[:count], total_steps=700, role="validation").verdict for count in range(260, 600, 10)}
    assert verdicts - {"plateau"} == {"diverged"}


def test_overfitting_names_the_best_step():
    result = forecast(OVERFIT, total_steps=200, role="validation", train=Curve(MEMORISED))
    assert result.verdict == "overfitting"
    assert 15 < result.best_step < 30
    assert f"step {result.best_step:.0f}" in result.reason


def test_lasting_nan_diverges_and_passing_nan_does_not():
    loss = power_law(100)
    assert forecast([*loss, *[np.nan] * 25]).verdict == "diverged"
    assert forecast([*loss, *[np.inf] * 25], veto="of anything").verdict == "diverged"
    assert not forecast([*loss, *[np.nan] * 15]).stop
    assert not forecast([*loss[:50], *[np.nan] * 20, *loss[50:], *[np.nan] * 40]).stop
    assert not forecast([*loss, *[np.nan] * 30], role="validation", train=Curve(power_law(130))).stop
    assert forecast(loss, role="validation", train=Curve([*loss, *[np.nan] * 25])).verdict == "diverged"


def test_a_blow_up_diverges_and_a_bump_does_not():
    blown = power_law(600) * np.exp(np.maximum(STEP - 300, 0) / 150)
    assert forecast(blown, total_steps=900).verdict == "diverged"
    assert forecast(blown[::10], STEP[::10], None, 900, role="validation", train=Curve(blown)).verdict == "diverged"
    bump = power_law(600) * (1 + 2 * (STEP > 300) * np.exp(-np.maximum(STEP - 300, 0) / 20))
    assert not any(forecast(bump[:count], total_steps=2000).stop for count in range(290, 450))


def test_targets():
    loss = power_law(500)
    assert forecast(loss, target=2.4).verdict == "target-reached"
    assert forecast(loss, total_steps=600, target=1.0).verdict == "target-unreachable"
    assert not forecast(loss, target=1.0).stop
    assert not forecast([*loss, 0.1], target=1.0).stop
    due = forecast(loss, total_steps=5000, target=2.15)
    assert due.steps_remaining == pytest.approx(due.steps_to(2.15), rel=0.02)
    assert "more than planned" in forecast(2 + 50 / STEP, total_steps=700, target=2.01).reason


def test_a_long_flat_stretch_gets_no_stop(tmp_path):
    step = STEP[:80]
    write_csv(tmp_path / "log.csv", val_loss=noisy(3.3 + 7 * step**-0.9 + 0.25 / (1 + np.exp((step - 68) / 3)), 0.001))
    assert not stops_in_replay(tmp_path)


def test_a_long_warm_up_known_only_from_the_config_gets_no_stop(tmp_path):
    epoch = np.arange(100)
    write_csv(
        tmp_path / "summary.csv",
        epoch=epoch,
        eval_loss=noisy(1 + 5 * np.exp(-epoch / 3) + 0.6 * np.sin(np.pi * epoch / 110) ** 2),
    )
    (tmp_path / "args.yaml").write_text("epochs: 100\nwarmup_epochs: 60\nsched: cosine\n")
    assert status_of(tmp_path).as_of(50).forecast.verdict == "too-early"
    assert not stops_in_replay(tmp_path)


def test_any_improving_score_vetoes_a_stop_unless_the_metric_is_chosen(tmp_path):
    scores = {"metrics/mAP50": np.full(120, 0.995), "metrics/mAP50-95": noisy(0.5 + STEP[:120] / 600)}
    write_csv(tmp_path / "log.csv", loss=MEMORISED, val_loss=OVERFIT, **scores)
    assert not stops_in_replay(tmp_path)
    assert "but metrics/mAP50-95 has about" in status_of(tmp_path).forecast.reason
    assert status_of(tmp_path, metric="val_loss").forecast.verdict == "overfitting"


@pytest.mark.parametrize(
    ("beside", "why"),
    [
        ({"epsilon": 1 / STEP}, "reinforcement-learning"),
        ({"loss_D": SETTLED, "loss_G": SETTLED}, "GAN"),
        ({"val_loss": [1.0 if step % 200 == 0 else "" for step in STEP]}, "val_loss has under 8"),
    ],
)
def test_a_loss_that_decides_nothing_gets_no_stop(tmp_path, beside, why):
    write_csv(tmp_path / "log.csv", loss=SETTLED, **beside)
    assert not stops_in_replay(tmp_path)
    assert why in status_of(tmp_path, total_steps=700).forecast.reason
    assert status_of(tmp_path, metric="loss", total_steps=700).forecast.verdict == "converged"


def test_a_metric_that_rises_is_known_by_its_name(tmp_path):
    write_csv(tmp_path / "log.csv", loss=power_law(600), val_acc=100 - 10 * power_law(600))
    result = status_of(tmp_path, metric="val_acc").forecast
    assert result.current < result.final.value < result.final.high <= 100


def test_a_resumed_run_needs_fresh_points(tmp_path):
    log = write_csv(tmp_path / "log.csv", loss=SETTLED)
    append(log, "550,1.0\n551,1.0\n")
    assert "just resumed" in status_of(tmp_path, total_steps=700).forecast.reason
    append(log, "".join(f"{step},{SETTLED[step]}\n" for step in range(552, 590)))
    assert status_of(tmp_path, total_steps=700).forecast.verdict == "converged"


def test_an_unterminated_line_never_causes_a_stop(tmp_path):
    log = write_csv(tmp_path / "log.csv", loss=[*power_law(50), *[np.nan] * 11])
    append(log, "62,nan")
    assert (status_of(tmp_path).step, status_of(tmp_path).forecast.stop) == (62, False)
    append(log, "\n")
    assert status_of(tmp_path).forecast.verdict == "diverged"


def test_zero_logged_in_place_of_nan_is_divergence(tmp_path):
    write_csv(tmp_path / "log.csv", loss=[*power_law(50), *[0.0] * 15], grad_norm=[*power_law(50), *[np.nan] * 15])
    status = status_of(tmp_path)
    assert status.forecast.verdict == "diverged"
    assert any("grad_norm" in str(problem) for problem in status.problems)
