"""What a run's series are taken to mean, from real files."""

import numpy as np
import pytest

from aitkenwatch.monitor import Settings, snapshot_of
from tests.engine.shapes import noisy, steps
from tests.helpers import write_csv

STEP = steps(120)
FALLS = noisy(0.3 + 2 / STEP**0.5, 0.01)
RISES = noisy(0.9 - 0.8 / STEP**0.5, 0.003)
GROWS = noisy(1 + STEP / 10, 0.05)
SETTLED = noisy(0.5 + np.exp(-STEP / 5))


@pytest.fixture
def status(tmp_path):
    def read(columns, **settings):
        write_csv(tmp_path / "log.csv", **columns)
        [found] = snapshot_of([str(tmp_path)], Settings(**settings)).runs.values()
        return found

    return read


@pytest.mark.parametrize(
    ("columns", "metric", "mode", "known"),
    [
        ({"Loss": FALLS, "Train": RISES, "Val": RISES}, "Loss", "min", True),
        ({"loss": FALLS, "val_cost": FALLS, "objective": RISES}, "loss", "min", True),
        ({"train": FALLS, "val": FALLS}, "val", "min", False),
        ({"objective": RISES}, "objective", "max", False),
        ({"neg_rmse": -FALLS}, "neg_rmse", "max", False),
        ({"cost": GROWS, "val_acc": RISES}, "val_acc", "max", True),
        ({"loss": FALLS, "val_loss": np.where(STEP % 30 == 0, FALLS, 0)}, "loss", "min", True),
        ({"loss": FALLS, "val_loss": np.repeat(FALLS[:4], 30)}, "loss", "min", True),
        ({"critic_loss": GROWS, "rollout/ep_rew_mean": GROWS}, "rollout/ep_rew_mean", "max", True),
        ({"loss": GROWS, "score": GROWS}, "score", "max", False),
        ({"errG": GROWS, "errD": FALLS, "lossG": GROWS, "lossD": FALLS, "fid": 50 * FALLS}, "fid", "min", True),
        ({"loss": FALLS, "adv_loss": FALLS, "val_loss": FALLS, "val_acc": RISES}, "val_loss", "min", True),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_the_metric_and_its_direction(status, columns, metric, mode, known):
    chosen = status(columns).curves.metric
    assert (chosen.name, chosen.mode, chosen.known) == (metric, mode, known)


@pytest.mark.parametrize(
    ("names", "game"),
    [
        ("d_loss,g_loss", "GAN"),
        ("gloss,dloss", "GAN"),
        ("Loss_D,Loss_G", "GAN"),
        ("loss_real,loss_fake", "GAN"),
        ("actor_loss,critic_loss", "reinforcement-learning"),
        ("qloss", "reinforcement-learning"),
        ("loss,episode_reward", "reinforcement-learning"),
        ("loss,epsilon", "reinforcement-learning"),
        ("loss,adv_loss", None),
        ("loss,rewards/chosen", None),
        ("loss,q_loss,val_loss", None),
    ],
)
def test_losses_that_measure_no_progress(status, names, game):
    assert status(dict.fromkeys(names.split(","), FALLS)).curves.game == game


@pytest.mark.parametrize(
    ("columns", "score", "mode", "decides"),
    [
        ({"accuracy": RISES, "val_accuracy": RISES, "val_precision": RISES}, "val_accuracy", "max", True),
        ({"val_wer": FALLS}, "val_wer", "min", True),
        ({"valid ErrorRate": FALLS}, "valid ErrorRate", "min", True),
        ({"eval_exact_match": RISES}, "eval_exact_match", "max", True),
        ({"val/mAP50": RISES, "val/mAP50-95": RISES}, "val/mAP50-95", "max", True),
        ({"val_mae": FALLS, "val_perplexity": FALLS}, "val_mae", "min", True),
        ({"accuracy": RISES}, "accuracy", "max", False),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_the_score_is_found_with_no_flag(status, columns, score, mode, decides):
    forecast = status({"loss": FALLS, "val_loss": FALLS, **columns}).forecast
    assert (forecast.score.name, forecast.score.mode, forecast.judged_by_score) == (score, mode, decides)
    assert forecast.score.final.low < forecast.score.final.value < forecast.score.final.high


def test_the_score_that_a_config_selects_by_comes_first(status, tmp_path):
    (tmp_path / "config.json").write_text('{"metric_for_best_model": "chamfer", "greater_is_better": false}')
    score = status({"loss": FALLS, "eval_loss": FALLS, "eval_f1": RISES, "eval_chamfer": FALLS}).forecast.score
    assert (score.name, score.mode) == ("eval_chamfer", "min")


def test_bookkeeping_holds_no_stop_back(status):
    books = {"eval_runtime": GROWS, "eval_samples_per_second": GROWS, "tokens": 512 * STEP, "grad_norm": FALLS}
    forecast = status({"eval_loss": SETTLED, **books}, total_steps=130).forecast
    assert forecast.verdict == "converged", forecast.reason


@pytest.mark.parametrize("values", [SETTLED, 2 - SETTLED])
def test_an_unfamiliar_metric_is_forecast_but_stopped_only_once_its_mode_is_given(status, values):
    guessed = status({"chamfer": values, "loss": SETTLED}, metric="chamfer", total_steps=150).forecast
    assert (guessed.stop, guessed.mode) == (False, "min" if values is SETTLED else "max")
    assert "--mode" in guessed.reason
    assert status(
        {"chamfer": values, "loss": SETTLED}, metric="chamfer", mode=guessed.mode, total_steps=150
    ).forecast.stop


@pytest.mark.parametrize(
    ("name", "target", "ceiling"), [("val_acc", None, 1), ("val_acc", 70, 100), ("reward", None, None)]
)
def test_a_ceiling_comes_from_the_name(status, name, target, ceiling):
    assert status({name: RISES}, metric=name, target=target).curves.metric.ceiling == ceiling


def test_a_metric_that_has_long_been_nan_is_a_problem(status):
    found = status({"loss": FALLS, "val_loss": np.where(STEP > 60, np.nan, FALLS)})
    assert [str(problem) for problem in found.problems] == ["val_loss has had no real value since step 61"]


OVERFIT = noisy(0.4 + np.exp(-STEP / 5) + STEP / 200)


@pytest.mark.parametrize(
    ("beside", "stops"),
    [
        ({}, True),
        ({"val_ppl": np.exp(OVERFIT), "temperature": 1 - STEP / 200, "cumulative_usd": STEP / 7}, True),
        ({"val_accuracy": np.full(120, 0.95), "val_recall": noisy(0.3 + STEP / 300)}, False),
        ({"val_loss_ema": noisy(2 - STEP / 100)}, False),
        ({"val_dice_coef": noisy(0.3 + STEP / 300)}, False),
        ({"val_attack_acc": noisy(0.9 - STEP / 300)}, False),
        ({"val_return_mae": noisy(0.9 - STEP / 300)}, False),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_any_measure_that_still_improves_holds_an_overfit_run(status, beside, stops):
    found = status({"loss": noisy(STEP**-1.5), "val_loss": OVERFIT, **beside}, total_steps=200)
    assert (found.metric, found.forecast.stop) == ("val_loss", stops), found.forecast.reason
