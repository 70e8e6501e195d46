"""The best value, what it will become and the checkpoint to keep, as the command line gives them."""

import json

import numpy as np
import pytest

from tests.engine.shapes import noisy, steps
from tests.helpers import cli, report, write_csv

EPOCH = steps(80)
VALIDATION_LOSS = 0.4 + np.exp(-EPOCH / 4) + 0.005 * EPOCH
ACCURACY = 0.9 - 0.5 * np.exp(-EPOCH / 6) - 0.001 * EPOCH


@pytest.fixture
def run(tmp_path):
    write_csv(
        tmp_path / "run/metrics.csv",
        step=100 * EPOCH,
        loss=noisy(EPOCH**-1.5),
        val_loss=VALIDATION_LOSS,
        val_acc=ACCURACY,
    )
    for step in range(500, 8001, 500):
        (tmp_path / f"run/checkpoint-{step}").mkdir()
        (tmp_path / f"run/checkpoint-{step}/model.safetensors").write_bytes(b"weights")
    return tmp_path / "run"


def test_the_metric_and_the_score_each_name_a_checkpoint_that_exists(run):
    found = report(run, "--total-steps", 10_000)["run"]
    assert found["best"] == {"value": VALIDATION_LOSS.min(), "step": 1600, "checkpoint": f"{run}/checkpoint-1500"}
    assert found["score"]["best"] == {"value": ACCURACY.max(), "step": 2700, "checkpoint": f"{run}/checkpoint-2500"}
    final_best = found["score"]["final_best"]
    assert ACCURACY.max() == pytest.approx(final_best["low"]) == pytest.approx(final_best["value"], abs=1e-3)
    assert (found["verdict"], found["risk"] < 0.05) == ("overfitting", True)


def test_a_stop_says_what_to_keep(run):
    said = cli("report", run, "--total-steps", 10_000).stdout
    assert f"Best val_acc: 0.8674 at step 2,700; of those saved, keep {run}/checkpoint-2500." in " ".join(said.split())


def test_a_finished_run_shows_its_result_and_nothing_ahead(run):
    (run / "config.json").write_text('{"max_steps": 8000, "lr_scheduler_type": "cosine"}')
    found = report(run)["run"]
    assert (found["state"], found["risk"], found["final_best"]["high"]) == ("finished", None, VALIDATION_LOSS.min())
    assert found["reason"].startswith("val_loss finished ")
    assert f"{found['final']['value']:.4f}" in cli("report", run).stdout.splitlines()[1]


def test_a_clean_logs_forecast_is_held_against_its_last_value(tmp_path):
    loss = 2 + 50 / steps(1000)
    write_csv(tmp_path / "log.csv", 10**6, loss=loss)
    replayed = json.loads(cli("backtest", tmp_path, "--json").stdout)
    assert replayed["runs"][0]["final"] == loss[-1]
    assert replayed["overall"]["aitkenwatch"]["mean_error"] < 1e-5
    assert "was 0.0% off; 16/16 intervals held" in " ".join(cli("explain", tmp_path).stdout.split())


def test_a_backtest_replays_the_stretch_of_nan(tmp_path):
    write_csv(tmp_path / "log.csv", 10**6, epoch=EPOCH, loss=np.where(EPOCH > 30, np.nan, noisy(EPOCH**-0.5)))
    [replayed] = json.loads(cli("backtest", tmp_path, "--json").stdout)["runs"]
    assert (replayed["final"], replayed["stop"]["verdict"]) == (None, "diverged")


def test_a_scripts_own_epoch_files_are_numbered_as_its_log_is(tmp_path):
    write_csv(tmp_path / "run/log.csv", epoch=EPOCH, val_loss=VALIDATION_LOSS)
    for epoch in range(2, 60):
        (tmp_path / f"run/epoch_{epoch}.pt").write_bytes(b"weights")
    assert report(tmp_path)["run"]["best"]["checkpoint"] == f"{tmp_path}/run/epoch_16.pt"
