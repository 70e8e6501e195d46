"""What is particular to one framework."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from aitkenwatch import load
from aitkenwatch.stop_files import RECORD_NAME, read_record
from tests.frameworks.jobs import STEPS_PER_EPOCH, Job, data
from tests.frameworks.running import NO_VERDICTS, job_environment, module_of, needs_frameworks, train

pytestmark = needs_frameworks


def series_of(done):
    return done.callback._supervisor.state()["series"]


@pytest.mark.parametrize("trainer", [{}, {"accumulate_grad_batches": 3}, {"val_check_interval": 2}])
def test_lightning_gives_the_points_that_its_logger_gets(trainer):
    ours = series_of(train("lightning", epochs=6, trainer=trainer))
    (run,) = load("runs/a")
    assert ours.keys() == {"train_loss_step", "train_loss_epoch", "val_loss", "epoch", "lr"}
    for name in ("train_loss_step", "train_loss_epoch", "val_loss"):
        assert ours[name] == [run.series[name].step.tolist(), pytest.approx(run.series[name].value)]


def test_lightning_gives_the_score_the_schedule_and_a_loss_that_is_not_logged():
    import torch
    from lightning.pytorch.callbacks import ModelCheckpoint

    class Quiet(module_of("lightning").Regressor):
        def training_step(self, batch):
            return self.loss(batch)

        def on_train_epoch_end(self):
            self.log("fitness", float(self.current_epoch), logger=False)

        def configure_optimizers(self):
            optimizer = super().configure_optimizers()
            return [optimizer], [torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=5)]

    done = module_of("lightning").train(Job(epochs=5), Quiet, [ModelCheckpoint(monitor="fitness", mode="max")])
    facts, series = done.callback._supervisor.facts, series_of(done)
    assert (facts.selected_by, facts.selected_mode, facts.schedule) == ("fitness", "max", "cosine")
    (run,) = load("runs/a")
    assert (run.facts.selected_by, run.facts.selected_mode, run.facts.schedule) == ("fitness", "max", "cosine")
    assert series["fitness"][1] == [0, 1, 2, 3, 4]
    assert len(series["training loss"][1]) == 10


def test_lightnings_own_min_epochs_holds_a_request_but_not_its_checkpoint():
    done = train("lightning", ask_at=4, step_seconds=0.02, trainer={"min_epochs": 10})
    assert done.steps == read_record("runs/a").step == 10 * STEPS_PER_EPOCH
    assert len(list(Path("runs/a").glob("stopped-*.ckpt"))) == 2


def test_lightning_leaves_a_shared_root_alone():
    import wandb

    request_at = "runs/STOP"
    Path("STOP").touch()
    done = train(
        "lightning", tracker="wandb", epochs=10, ask_at=4, request=request_at, step_seconds=0.01, options=NO_VERDICTS
    )
    # Otherwise later jobs would inherit this process's W&B service, which has another working directory.
    wandb.teardown()
    assert done.steps == 10 * STEPS_PER_EPOCH
    assert os.path.exists(request_at)
    assert os.path.exists("STOP")
    assert not list(Path().rglob(RECORD_NAME))


def test_lightning_tells_watchers_its_plan_beside_event_files():
    train("lightning", tracker="tensorboard", epochs=300, ask_at=9, request="runs/a/tb/STOP", step_seconds=0.02)
    (run,) = load("runs")
    assert run.total_steps == 300 * STEPS_PER_EPOCH - 1


def test_lightning_can_spawn_its_ranks():
    job = '[{"ask_at": 9, "trainer": {"devices": 2, "strategy": "ddp_spawn"}}]'
    command = [
        sys.executable,
        "-c",
        f"import json; from tests.frameworks.running import train; train('lightning', **json.loads({job!r})[0])",
    ]
    subprocess.run(command, env=job_environment(MASTER_ADDR="127.0.0.1"), check=True, timeout=600)
    assert os.path.exists(read_record("runs/a").saved)


def test_lightning_is_served_under_its_older_name():
    program = "import pytorch_lightning as pl; from aitkenwatch.integrations.lightning import ForecastStopping as it; "
    subprocess.run([sys.executable, "-c", program + "pl.Trainer(callbacks=[it()])"], env=job_environment(), check=True)


@pytest.mark.parametrize("trainer", [{}, {"validation_freq": 2}])
def test_keras_restores_the_best_weights(trainer):
    done = train("keras", options={"restore_best_weights": True}, trainer=trainer)
    best = min(done.history["val_loss"])
    assert done.history["val_loss"][-1] > 1.05 * best
    assert done.model.evaluate(*data()[1], verbose=0) == pytest.approx(best, rel=1e-4)


def test_keras_does_not_take_the_folder_of_a_log_that_is_named_for_its_run():
    import keras

    os.mkdir("logs")
    job = Job(epochs=10, ask_at=4, request="logs/STOP", step_seconds=0.01, options=NO_VERDICTS)
    done = module_of("keras").train(job, [keras.callbacks.CSVLogger("logs/wide.csv")])
    assert sorted(os.listdir("logs")) == ["STOP", "wide.csv"]
    assert done.steps == 10 * STEPS_PER_EPOCH


@pytest.mark.parametrize("evaluation", [{"eval_strategy": "epoch"}, {"eval_strategy": "steps", "eval_steps": 1}])
def test_the_trainer_saves_though_it_keeps_only_the_best(evaluation):
    trainer = {"save_strategy": "best", "metric_for_best_model": "loss", **evaluation}
    done = train("huggingface", options=NO_VERDICTS, trainer=trainer, ask_at=30)
    assert read_record("runs/a").saved == os.path.abspath(f"runs/a/checkpoint-{done.steps}")
    assert done.trainer.evaluate()["eval_loss"] > 0


def test_the_trainer_monitors_an_evaluation_by_its_short_name():
    train("huggingface", options={"monitor": "loss", "target": 0.6})
    assert read_record("runs/a").verdict == "target-reached"


def test_broken_weights_do_not_displace_the_trainers_last_checkpoint():
    trainer = {"save_strategy": "steps", "save_steps": 200, "save_total_limit": 1}
    train("huggingface", nan_at=201, trainer=trainer, options={"min_steps": 230})
    assert read_record("runs/a").verdict == "diverged"
    assert [path.name for path in Path("runs/a").glob("checkpoint-*")] == ["checkpoint-200"]
