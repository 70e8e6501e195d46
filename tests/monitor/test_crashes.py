"""A job that ends in an error is `crashed`, wherever the error was written; one that outlives it is not."""

import time

import pytest

from aitkenwatch.alerts.actions import Actions, ActionSettings
from aitkenwatch.alerts.channels import headline
from aitkenwatch.alerts.ledger import Ledger
from aitkenwatch.monitor import Settings, State, Tracker, snapshot_of
from aitkenwatch.views.document import run_document
from aitkenwatch.views.rows import badge_of
from tests.logs.writers import console, table, wandb_file, wandb_items, write

CAUSE = "OutOfMemoryError: CUDA out of memory"
TRACEBACK = (
    f'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n    step()\n{CAUSE}\n'.encode()
)
STEPS = range(1, 41)


def only_status(folder):
    (status,) = snapshot_of([str(folder)], Settings()).runs.values()
    return status


@pytest.mark.parametrize(
    "files",
    [
        {"train.log": console(STEPS) + TRACEBACK},
        {"slurm-1.out": console(STEPS), "slurm-1.err": TRACEBACK},
        {"job.o1234": console(STEPS), "job.e1234": TRACEBACK},
        {"train.log.1": console(STEPS), "train.log": TRACEBACK},
        {"a/metrics.csv": table(STEPS), "logs/slurm-1.out": console(STEPS) + TRACEBACK},
        {"a/metrics.csv": table(STEPS), "slurm-1.out": console(STEPS), "slurm-1.err": TRACEBACK},
        {"a/metrics.csv": table(STEPS), "a/stderr.log": TRACEBACK},
    ],
    ids=" with ".join,
)
def test_where_the_error_may_be(tmp_path, files):
    for name, data in files.items():
        write(tmp_path / name, data)
    status = only_status(tmp_path)
    document = run_document(status)
    assert (document["state"], badge_of(status).text, status.should_stop) == ("crashed", "! crashed", False)
    assert CAUSE in document["reason"]


@pytest.mark.parametrize(
    "files",
    [
        {"slurm-1.err": TRACEBACK, "slurm-1.out": console(STEPS)},
        {"slurm-1.out": console(STEPS), "slurm-2.err": TRACEBACK},
        {"metrics.csv": table(STEPS), "evaluate.log": TRACEBACK},
        {"slurm-1.out": console(STEPS) + TRACEBACK, "slurm-2.out": console(range(36, 50))},
    ],
    ids=["outlived", "another job's", "another program's", "resumed"],
)
def test_errors_that_did_not_end_it(tmp_path, files):
    for age, (name, data) in zip((200, 100), files.items(), strict=True):
        write(tmp_path / name, data, age=age)
    assert only_status(tmp_path).state is State.RUNNING


@pytest.mark.parametrize(("code", "state"), [(b"", "finished"), (b"\x08\x01", "crashed"), (b"\x08\xff\x01", "ended")])
def test_wandbs_exit_code(tmp_path, code, state):
    rows = [wandb_items(2, {"iter": step, "loss": 1 / step}) for step in STEPS]
    write(tmp_path / "run-a.wandb", wandb_file([*rows, b"\x92\x01" + bytes([len(code)]) + code]))
    assert only_status(tmp_path).state == state


def test_a_crash_is_announced_once_after_half_a_minute_and_only_notified(tmp_path, monkeypatch):
    path = write(tmp_path / "train.log", console(STEPS))
    tracker, ledger, now = Tracker([str(tmp_path)], Settings()), Ledger(), time.time()

    def alerts_after(seconds):
        monkeypatch.setattr(time, "time", lambda: now + seconds)
        tracker.workspace.check()
        tracker.advance(review_states=True)
        return ledger.update(tracker.snapshot)[1]

    assert not alerts_after(0)
    write(path, TRACEBACK, "ab", age=0)
    assert not alerts_after(20)
    (alert,) = alerts_after(40)
    assert (alert.trigger, CAUSE in headline(alert), alerts_after(60)) == ("crashed", True, [])

    def fired(triggers):
        settings = ActionSettings(
            command="true", stop_file="STOP", urls=("json://localhost",), triggers=triggers, dry_run=True
        )
        actions, events = Actions(settings), []
        actions.report = events.append
        actions.act(tracker.snapshot, [alert])
        actions.close()
        return len(events)

    assert (fired(None), fired(frozenset(["crashed"]))) == (1, 3)


@pytest.mark.parametrize(("ending", "teachers"), [(b"", 1), (TRACEBACK, 0)], ids=["ended", "crashed"])
def test_a_crashed_run_is_no_history(tmp_path, ending, teachers):
    def printed(steps, scale):
        return console(steps, scale).replace(b"90000", b"100")

    write(tmp_path / "old/train.log", printed(range(1, 98), 1.1) + ending, age=90_000)
    write(tmp_path / "new/train.log", printed(STEPS, 1), age=5)
    tracker = Tracker([str(tmp_path)], Settings())
    tracker.advance()
    assert len(tracker.history_for(str(tmp_path / "new"))) == teachers


@pytest.mark.parametrize("errors", ["train.log", "train.err"])
@pytest.mark.parametrize(
    ("outermost", "states"),
    [
        ("<module>", ["crashed", "crashed"]),
        ("_run_module_as_main", ["crashed", "crashed"]),
        ("upload", ["running", "crashed"]),
    ],
)
def test_an_error_that_was_caught_is_a_crash_only_once_a_point_is_overdue(
    tmp_path, monkeypatch, errors, outermost, states
):
    write(tmp_path / "train.log", console(STEPS), age=0)
    tracker, now = Tracker([str(tmp_path)], Settings()), time.time()

    def state_after(seconds):
        monkeypatch.setattr(time, "time", lambda: now + seconds)
        tracker.workspace.check()
        tracker.advance(review_states=True)
        (status,) = tracker.snapshot.runs.values()
        return status.state

    state_after(0)
    for point in range(1, 7):
        write(tmp_path / "train.log", f"iter {40 + point}: loss 0.5\n", "ab", age=-600 * point)
        state_after(600 * point)
    write(tmp_path / errors, TRACEBACK.replace(b"<module>", outermost.encode()), "ab", age=-3610)
    assert [state_after(3600 + seconds) for seconds in (590, 1300)] == states
