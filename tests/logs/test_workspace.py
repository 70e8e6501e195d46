"""A fault of ours over one file or run becomes its problem, and the others go on."""

import logging

import pytest

from aitkenwatch.logs import ProblemKind, frameworks
from aitkenwatch.logs.files import discovery
from aitkenwatch.logs.formats.table import Table
from aitkenwatch.logs.formats.tensorboard import EventFile
from aitkenwatch.logs.runs import builder, grouping, layout
from tests.logs.writers import events, poll, table, watch, write

EVENTS = "events.out.tfevents.1"
STEPS = range(20)


@pytest.fixture(autouse=True)
def raising_faults(caplog):
    """Here faults are meant to be caught."""
    caplog.set_level(logging.DEBUG, logger="aitkenwatch.logs")


@pytest.fixture
def sweep(tmp_path):
    write(tmp_path / "a/train/log.csv", table(STEPS))
    write(tmp_path / "a/val/log.csv", table(STEPS, 2))
    write(tmp_path / "bad/log.csv", table(STEPS, 3))
    write(tmp_path / "c" / EVENTS, events(STEPS, 4))
    return tmp_path


def break_on(monkeypatch, owner, name, is_bad):
    sound = getattr(owner, name)

    def broken(*arguments, **keywords):
        if is_bad(*arguments, **keywords):
            raise ZeroDivisionError("a secret from the file")
        return sound(*arguments, **keywords)

    monkeypatch.setattr(owner, name, broken)


FAULTS = {
    "listing": (discovery, "sort_entries", lambda _, folder, **__: folder.endswith("/bad"), "bad"),
    "opening": (Table, "__init__", lambda _, path, __: "/bad/" in path, "bad/log.csv"),
    "parsing": (Table, "parse", lambda parser, *_: "/bad/" in parser.path, "bad/log.csv"),
    "grouping one file": (layout, "_locate", lambda file, *_: "/bad/" in file.path, "bad/log.csv"),
    "grouping it with others": (
        grouping,
        "duplicates_in",
        lambda found, _: len(found) > 1 and any(it.folder.endswith("/bad") for it in found),
        "bad/log.csv",
    ),
    "building": (builder, "contents_of", lambda logs, _: "/bad/" in logs[0].file.path, "bad"),
}


@pytest.mark.parametrize(("owner", "name", "is_bad", "blamed"), FAULTS.values(), ids=FAULTS)
def test_one_bad_run_harms_no_other(sweep, monkeypatch, caplog, owner, name, is_bad, blamed):
    break_on(monkeypatch, owner, name, is_bad)
    workspace = watch(sweep)
    assert {run.name: len(run.series) for run in workspace.runs.values()} == {"a": 4, "c": 2}
    (problem,) = workspace.problems()
    assert (problem.kind, problem.path) == (ProblemKind.READING_FAILED, str(sweep / blamed))
    assert "ZeroDivisionError" in str(problem) and "secret" not in str(problem)
    assert {record.exc_info[0] for record in caplog.records if record.exc_info} == {ZeroDivisionError}

    monkeypatch.undo()
    write(sweep / "bad/log.csv", table(range(9), 3))
    write(sweep / "bad/notes.md", "The folder has changed.")
    assert (len(poll(workspace).runs), workspace.problems()) == (3, [])


def test_a_fault_in_a_batch_of_small_files_is_laid_on_one_of_them(tmp_path, monkeypatch):
    for scale, name in enumerate(["a", "bad", "c"], start=1):
        write(tmp_path / name / EVENTS, events(STEPS, scale))
    break_on(monkeypatch, EventFile, "read_together", lambda *_: True)
    break_on(monkeypatch, EventFile, "read", lambda reader, *_: "/bad/" in reader.path)
    workspace = watch(tmp_path)
    assert sorted(run.name for run in workspace.runs.values()) == ["a", "c"]
    assert [problem.path for problem in workspace.problems()] == [str(tmp_path / "bad" / EVENTS)]


def test_a_run_that_can_no_longer_be_built_is_not_shown_stale(sweep, monkeypatch):
    workspace = watch(sweep / "bad")
    break_on(monkeypatch, frameworks, "has_finished", lambda _: True)
    write(sweep / "bad/log.csv", "20,0.5,0.01\n", "ab")
    workspace.check()
    assert (workspace.advance(), workspace.runs) == ({str(sweep / "bad")}, {})


def test_the_debug_log_tells_what_was_found_joined_and_read_afresh(sweep, caplog):
    workspace = watch(sweep / "a")
    write(sweep / "a/val/log.csv", table(range(5)))
    poll(workspace)
    train, validation = str(sweep / "a/train/log.csv"), str(sweep / "a/val/log.csv")
    assert f"{train}: found, as a table" in caplog.text
    assert f"joined as one run: {[train, validation]}" in caplog.text
    assert f"{validation}: read afresh" in caplog.text
