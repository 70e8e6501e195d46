"""Trackers' stores, from the real writers: what their runs are called, how they ended, and how they are followed."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from aitkenwatch.logs import ProblemKind, load
from aitkenwatch.monitor import Settings, snapshot_of
from tests.logs.writers import assert_current, watch, write

FIXTURES = Path(__file__).parents[2] / "fixtures" / "frameworks"


def copied(tmp_path, fixture):
    return shutil.copytree(FIXTURES / fixture, tmp_path / "logs")


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_each_trial_of_a_study_is_a_run_with_its_params_and_its_state():
    trials = load(FIXTURES / "optuna" / "study.db")
    assert [run.name for run in trials] == [f"trial-{number}" for number in range(4)]
    for run, truth in zip(trials, json.loads((FIXTURES / "optuna.json").read_text()).values(), strict=True):
        assert run.metric.value.tolist() == pytest.approx(truth["reports"], nan_ok=True)
        assert {it.key: repr(it.value) for it in run.facts.config.settings} == {
            name: repr(value) for name, value in truth["params"].items()
        }
    endings = [(run.facts.finished, run.facts.cut_short, bool(run.facts.crash)) for run in trials]
    assert endings == [(True, False, False), (False, True, False), (False, False, True), (False, False, False)]


@pytest.mark.parametrize(("direction", "mode"), [("MAXIMIZE", "max"), ("MINIMIZE", "min")])
def test_a_studys_direction_is_known(tmp_path, direction, mode):
    path = copied(tmp_path, "optuna") / "study.db"
    execute(path, f"UPDATE study_directions SET direction = '{direction}'")
    statuses = snapshot_of([str(path)], Settings()).runs.values()
    assert {(status.curves.metric.mode, status.curves.metric.known) for status in statuses} == {(mode, True)}


def test_a_report_changes_only_its_own_trial(tmp_path):
    path = copied(tmp_path, "optuna") / "study.db"
    live = watch(path)
    execute(path, "INSERT INTO trial_intermediate_values VALUES (NULL, 4, 15, NULL, 'INF_POS')")
    live.check()
    assert live.advance() == {f"{path}/trial-3"}
    assert live.runs[f"{path}/trial-3"].metric.value[-1] == float("inf")
    execute(path, "UPDATE trials SET state = 'COMPLETE' WHERE number = 3; DELETE FROM trials WHERE number = 1")
    assert sorted(run.facts.finished for run in assert_current(live)) == [False, True, True]


def test_trackio_runs_that_grow_are_renamed_and_are_deleted(tmp_path):
    path = copied(tmp_path, "trackio") / "toy.db"
    live = watch(path)
    execute(
        path,
        """INSERT INTO metrics (run_id, timestamp, run_name, step, metrics)
            SELECT run_id, created_at, run_name, 100, '{"train/loss": "NaN"}' FROM configs;
        UPDATE configs SET run_name = 'best' WHERE run_name = 'stepped';""",
    )
    assert {run.name: repr(run.training_loss.value.tolist()[100]) for run in assert_current(live)} == {
        "best": "nan",
        "counted": "nan",
    }
    execute(path, "DELETE FROM metrics WHERE run_name = 'counted'; DELETE FROM configs WHERE run_name = 'counted'")
    (run,) = assert_current(live)
    assert [setting.key for setting in run.facts.config.settings] == ["max_steps", "lr"]


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ("lifecycle_stage: active", "lifecycle_stage: deleted", ["halfway"]),
        ("run_name: done", "run_name: halfway", ["halfway-7c819e00", "halfway-7cde3703"]),
    ],
)
def test_mlflows_folders_go_by_their_names_until_they_are_deleted(tmp_path, old, new, names):
    (experiment,) = copied(tmp_path, "mlflow/files").glob("mlruns/8*")
    live = watch(experiment)
    (meta,) = experiment.glob("7cde*/meta.yaml")
    write(meta, meta.read_text().replace(old, new))
    assert sorted(run.name for run in assert_current(live)) == names


def test_another_programs_database_is_no_problem_beside_a_run(tmp_path):
    folder = copied(tmp_path, "optuna")
    execute(folder / "cache.sqlite", "CREATE TABLE metrics (id)")
    write(folder / "Thumbs.db", "pictures")
    assert not watch(folder).problems()
    assert [problem.kind for problem in watch(folder / "cache.sqlite").problems()] == [ProblemKind.OTHER_DATABASE]
