"""What every integration must do, with the real frameworks."""

import os
import runpy
import time
from pathlib import Path

import pytest

from aitkenwatch.integrations.core.judge import Judge
from aitkenwatch.stop_files import read_record
from tests.frameworks.jobs import STEPS_PER_EPOCH
from tests.frameworks.running import FRAMEWORKS, NO_VERDICTS, needs_frameworks, train, train_on_two_ranks
from tests.helpers import ROOT, report

pytestmark = needs_frameworks
each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)


@each_framework
def test_it_stops_an_overfitting_job_and_gives_a_resumed_one_time(framework, capsys):
    first = train(framework)
    record = read_record("runs/a")
    assert (record.verdict, record.step) == ("overfitting", first.steps)
    assert os.path.exists(record.saved)
    (run,) = report("runs", *(["--total-steps", 4000] if framework == "loop" else [])).values()
    assert (run["verdict"], run["state"]) == ("overfitting", "stopped")
    assert run["total_steps"] == {"lightning": 3999, "keras": 999}.get(framework, 4000)

    second = train(framework, resume=record.saved)
    assert second.steps >= first.steps + 8 * STEPS_PER_EPOCH
    # Only with its history can it name the same best.
    assert read_record("runs/a").reason.split("best of ")[1][:6] == record.reason.split("best of ")[1][:6]
    assert "Ignored an error" not in capsys.readouterr().err


@each_framework
def test_new_nan_stops_a_resumed_job(framework):
    first = train(framework, ask_at=60, step_seconds=0.002, options=NO_VERDICTS)
    second = train(framework, resume=read_record("runs/a").saved, nan_at=first.steps + 2)
    assert read_record("runs/a").verdict == "diverged"
    assert second.steps < 400


@each_framework
def test_it_honours_a_request_and_not_an_old_one(framework):
    os.makedirs("runs/a")
    Path("runs/a/STOP").touch()
    os.utime("runs/a/STOP", (time.time() - 5,) * 2)
    done = train(framework, ask_at=30, step_seconds=0.01, options=NO_VERDICTS)
    record = read_record("runs/a")
    assert 30 <= done.steps == record.step < 1000
    assert os.path.exists(record.saved)
    assert not os.path.exists("runs/a/STOP")


@each_framework
@pytest.mark.parametrize("cause", [{"ask_at": 5}, {"nan_at": 40}])
def test_it_respects_min_epochs(framework, cause):
    done = train(framework, options={"min_epochs": 40}, step_seconds=0.002, **cause)
    assert 40 * STEPS_PER_EPOCH <= done.steps == read_record("runs/a").step < 1000


@each_framework
def test_an_error_inside_does_not_end_the_training(framework, monkeypatch, capsys):
    monkeypatch.setattr(Judge, "decide", lambda *_: 1 / 0)
    assert train(framework, epochs=12).steps == 12 * STEPS_PER_EPOCH
    assert capsys.readouterr().err.count("ZeroDivisionError") == 1
    assert read_record("runs/a") is None


@pytest.mark.parametrize("framework", ["lightning", "keras", "huggingface"])
def test_it_takes_the_plan_and_the_rate_from_the_trainer(framework):
    supervisor = train(framework, epochs=12, options={"min_epochs": 99}).callback._supervisor
    facts = supervisor.facts
    curves = Judge(supervisor.options.settings(), supervisor.unit, facts).decide(supervisor.history).run
    assert curves.finished
    assert curves.total_steps == curves.step
    assert len(curves.validation_loss.curve) == 12
    assert curves.training_loss.curve.lr == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("framework", "backend"),
    [("loop", ""), ("lightning", ""), ("huggingface", ""), ("keras", "torch"), ("keras", "jax")],
)
def test_two_ranks_stop_at_the_same_step(framework, backend):
    jobs = [{"ask_at": step, "options": NO_VERDICTS} for step in (2, 7, 12, 21, 33, 50)] + [{"nan_at": 40}, {}]
    jobs = [job | {"folder": f"runs/{number}"} for number, job in enumerate(jobs)]
    first, second = train_on_two_ranks(framework, jobs, KERAS_BACKEND=backend)
    records = [read_record(job["folder"]) for job in jobs]
    assert first == second == [record.step for record in records]
    assert [record.verdict for record in records] == [*[None] * 6, "diverged", "overfitting"]
    assert all(os.path.exists(record.saved) for record in records)
    assert not list(Path("runs").glob("*/STOP"))


@pytest.mark.parametrize("framework", ["lightning", "keras"])
def test_a_save_that_fails_on_one_rank_neither_hangs_nor_stops_the_job(framework):
    Path("taken").touch()
    job = {"epochs": 20, "ask_at": 4, "options": {"folder": "taken/by-a-file"}}
    first, second = train_on_two_ranks(framework, [job], KERAS_BACKEND="torch")
    assert first == second
    assert first[0] > 19 * STEPS_PER_EPOCH
    assert os.path.exists("runs/a/STOP")
    assert read_record("runs/a") is None


@pytest.mark.parametrize("recipe", ["pytorch_loop", "lightning_callback", "keras_callback", "huggingface_callback"])
def test_a_recipe_stops_itself(recipe):
    runpy.run_path(f"{ROOT}/docs/recipes/{recipe}.py")
    (path,) = Path("runs").rglob("aitkenwatch-stopped.json")
    assert os.path.exists(read_record(path.parent).saved)
