"""Logs from the real writers, read with no flags. `tests/fixtures/make_fixtures.py` made them."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from aitkenwatch.logs import load
from tests.logs.writers import notes, watch

FIXTURES = Path(__file__).parents[2] / "fixtures" / "frameworks"
MLFLOW = "files/mlruns/804979819533767107"
LOGGED_AS = {
    "catboost": ("learn", "validation"),
    "huggingface": ("loss", "eval_loss"),
    "keras_tf": ("loss", "val_loss"),
    "lightning": ("train_loss_step", "val_loss"),
    "tf1": ("train", "validation"),
}
"""The keys of the two losses in a framework's `.json`, where they are not `train/loss` and `val/loss`."""


class Expected(NamedTuple):
    training: str = "train/loss"
    validation: str = "val/loss"
    plan: int | None = None
    finished: bool = False
    unit: str = "step"
    step: object = int
    """From the step that the job knew to the one in the log."""
    every: int = 1
    """The training loss was written at one in this many of the job's steps."""
    notes: tuple[str, ...] = ()


LIGHTNING = Expected("train_loss_step", "val_loss", 119)
KERAS_BOARD = Expected("train/epoch_loss", "validation/epoch_loss", unit="epoch")
KERAS_CONSOLE = Expected("loss", "val_loss", 12, unit="epoch", step=lambda epoch: int(epoch) + 1)
TRAINER_BOARD = Expected("train/loss", "eval/loss", 100, True)
RUNS = {
    "catboost": {"catboost_info": Expected("learn/MultiClass", "test/MultiClass", 39)},
    "dvclive": {"dvclive": Expected(plan=99)},
    "huggingface": {
        "board": TRAINER_BOARD,
        "gpt": TRAINER_BOARD,
        "checkpoints": Expected("loss", "eval_loss", 100, True),
        "console/slurm-3.out": Expected("loss", "eval_loss", None, True, "epoch", lambda step: int(step) / 25),
    },
    "keras_tf": {
        "board": KERAS_BOARD,
        "both": KERAS_BOARD,
        "csv": Expected("loss", "val_loss", unit="epoch"),
        "bars/slurm-1.out": KERAS_CONSOLE,
        "lines/slurm-2.out": KERAS_CONSOLE,
    },
    "lightning": {f"{logger}/version_0": LIGHTNING for logger in ("board", "both", "csv")},
    "mlflow": {
        f"{MLFLOW}/done": Expected(plan=99, finished=True),
        f"{MLFLOW}/halfway": Expected(plan=199),
        "sqlite/mlflow.db/done": Expected(plan=99, finished=True),
        "sqlite/mlflow.db/halfway": Expected(plan=199),
    },
    "pytorch": {
        **dict.fromkeys(("simple", "new_style", "double", "media"), Expected()),
        "grouped": Expected(every=10),
        "resumed": Expected(notes=("went back to step 50; 20 earlier points are superseded",)),
    },
    "tensorboardx": {"simple": Expected(), "grouped": Expected(every=10)},
    "tf1": {"model": Expected("loss", "eval/loss")},
    "trackio": {"toy.db/counted": Expected(), "toy.db/stepped": Expected(plan=99)},
    "wandb": {"wandb/offline-run-20270102_182343-toy1": Expected(plan=99, finished=True)},
}


@pytest.mark.parametrize("framework", RUNS)
def test_the_runs_that_are_found(framework):
    workspace = watch(FIXTURES / framework, once=True)
    assert sorted(run.name for run in workspace.runs.values()) == sorted(RUNS[framework])
    assert not workspace.problems()


@pytest.mark.parametrize(("framework", "name"), [(framework, name) for framework in RUNS for name in RUNS[framework]])
def test_roles_values_and_plan(framework, name):
    run, expected = next(it for it in load(FIXTURES / framework) if it.name == name), RUNS[framework][name]
    assert (run.metric.name, run.total_steps) == (expected.validation, expected.plan)
    assert (run.facts.finished, notes(run)) == (expected.finished, expected.notes)
    logged = json.loads((FIXTURES / f"{framework}.json").read_text())
    keys = LOGGED_AS.get(framework, ("train/loss", "val/loss"))
    for role, its_name, key, every in zip(("train", "validation"), expected, keys, (expected.every, 1), strict=False):
        series, truth = run.series[its_name], list(logged[key].items())[every - 1 :: every]
        assert (series.role, series.unit) == (role, expected.unit)
        assert series.step.tolist() == [expected.step(step) for step, _ in truth]
        # This job's first half was another run's, and a console rounds.
        first = len(truth) // 2 if name == "resumed" else 0
        margin = 5e-4 if name.endswith(".out") else 1e-6
        assert series.value[first:].tolist() == pytest.approx([value for _, value in truth[first:]], abs=margin)


def test_the_schedule_of_hugging_face():
    (run,) = load(FIXTURES / "huggingface" / "gpt")
    assert (run.facts.schedule, run.facts.warm_up_steps, run.training_loss.name) == ("cosine", 10, "train/loss")


def test_reading_leaves_the_folders_as_they_were(tmp_path):
    def listing():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    shutil.copytree(FIXTURES, tmp_path / "logs")
    before = listing()
    assert load(tmp_path)
    assert listing() == before
