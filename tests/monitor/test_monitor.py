import errno
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from watchdog.observers import Observer

from aitkenwatch import Forecaster
from aitkenwatch.monitor import Settings, Tracker, snapshot_of
from aitkenwatch.monitor.live import Monitor
from aitkenwatch.monitor.neighbours import MOST_BYTES
from aitkenwatch.views.document import run_document
from tests.helpers import append, eventually, power_law, write_csv

DAY = 86_400


def statuses(path, **settings):
    return {status.run.name: status for status in snapshot_of([str(path)], Settings(**settings)).runs.values()}


@contextmanager
def watching(folder, on_turn=lambda fresh: None, **settings):
    monitor = Monitor([str(folder)], Settings(**settings))
    thread = threading.Thread(target=monitor.run, args=(on_turn,))
    thread.start()
    try:
        eventually(lambda: not monitor.tracker.snapshot.loading)
        yield lambda: {status.run.name: status for status in monitor.tracker.snapshot.runs.values()}
    finally:
        monitor.stop()
        thread.join()


def follows_changes(folder, runs):
    log = write_csv(folder / "deep/new/log.csv", loss=power_law(50))
    eventually(lambda: "deep/new" in runs() and runs()["deep/new"].step == 50)
    append(log, "51,2.7\n")
    eventually(lambda: runs()["deep/new"].step == 51)
    assert runs()["deep/new"].grew
    assert run_document(runs()["deep/new"])["final"] == run_document(statuses(folder)["deep/new"])["final"]
    log.unlink()
    eventually(lambda: "deep/new" not in runs())


def test_a_monitor_that_has_had_to_rest_goes_back_to_sleep(tmp_path, monkeypatch):
    monkeypatch.setattr("aitkenwatch.monitor.live.BURST_SECONDS", 0)
    write_csv(tmp_path / "run/log.csv", loss=power_law(50))
    turns = []

    def stays_still():
        before = len(turns)
        time.sleep(1)
        return len(turns) == before

    with watching(tmp_path, turns.append, poll_seconds=DAY):
        assert eventually(stays_still, seconds=20)


def test_file_events_alone_bring_changes(tmp_path):
    with watching(tmp_path, poll_seconds=3600) as runs:
        follows_changes(tmp_path, runs)


def test_polling_alone_brings_changes_when_watches_run_out(tmp_path, monkeypatch):
    def exhausted(*arguments, **options):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(Observer, "schedule", exhausted)
    with watching(tmp_path, poll_seconds=0.05) as runs:
        follows_changes(tmp_path, runs)


def test_states(tmp_path):
    timed = {"loss": power_law(50), "elapsed": np.arange(50) * 10}
    for name, age in {"running": 100, "silent": 1000, "ended": DAY}.items():
        write_csv(tmp_path / name / "log.csv", age, **timed)
    write_csv(tmp_path / "finished/log.csv", **timed)
    (tmp_path / "finished/config.yaml").write_text("max_steps: 50\n")
    assert {name: status.state for name, status in statuses(tmp_path).items()} == {
        name: name for name in ("running", "silent", "ended", "finished")
    }


def test_a_slow_run_is_not_silent_and_a_fresh_copy_of_an_old_log_is_not_running(tmp_path):
    write_csv(tmp_path / "slow/log.csv", 5000, loss=power_law(50), elapsed=np.arange(50) * 3600)
    write_csv(tmp_path / "copy/log.csv", loss=power_law(50), timestamp=1.6e9 + np.arange(50))
    assert [status.state for _, status in sorted(statuses(tmp_path).items())] == ["ended", "running"]


def test_the_pace_ignores_a_pause(tmp_path):
    write_csv(tmp_path / "a/log.csv", loss=power_law(200), elapsed=2.0 * np.arange(200) + DAY * (np.arange(200) > 190))
    status = statuses(tmp_path, total_steps=1000)["a"]
    assert status.seconds_to_plan == pytest.approx(1600)
    assert status.seconds_remaining == pytest.approx(2 * status.forecast.steps_remaining)


def test_history_is_the_same_whatever_path_was_typed(tmp_path):
    for seed in range(12):
        write_csv(tmp_path / f"seed{seed}/log.csv", 2 * DAY, loss=power_law(400, seed=seed))
    write_csv(tmp_path / "other-metric/log.csv", 2 * DAY, nll=power_law(400))
    write_csv(tmp_path / "seed5-again/log.csv", loss=power_law(100, seed=50))
    whole, alone = (statuses(path, total_steps=400)["seed5-again"] for path in (tmp_path, tmp_path / "seed5-again"))
    assert len(whole.curves.history) == 8
    assert whole.forecast == alone.forecast
    assert "finished runs" in whole.forecast.reason


def test_a_huge_log_or_another_format_beside_a_watched_run_is_left_unread(tmp_path):
    write_csv(tmp_path / "small/log.csv", 2 * DAY, loss=power_law(400))
    huge = write_csv(tmp_path / "huge/log.csv", 2 * DAY, loss=power_law(400))
    with open(huge.with_name("console.log"), "wb") as sparse:
        sparse.truncate(MOST_BYTES)
    write_csv(tmp_path / "text/log.txt", 2 * DAY, loss=power_law(400))
    write_csv(tmp_path / "live/log.csv", loss=power_law(100))
    assert len(statuses(tmp_path / "live", total_steps=400)["live"].curves.history) == 1


class FailsOnLongRuns(Forecaster):
    def predict_all(self, runs):
        if any(len(run.metric.curve) > 100 for run in runs):
            raise ZeroDivisionError
        return super().predict_all(runs)


def test_a_run_that_cannot_be_forecast_harms_no_other(tmp_path, caplog):
    write_csv(tmp_path / "bad/log.csv", loss=power_law(200))
    write_csv(tmp_path / "good/log.csv", loss=power_law(50))
    with caplog.at_level("DEBUG", "aitkenwatch"):
        runs = statuses(tmp_path, forecaster=FailsOnLongRuns())
    assert runs["good"].forecast.verdict == "improving"
    assert not runs["bad"].forecast.stop
    assert "ZeroDivisionError" in run_document(runs["bad"])["problems"][0]
    assert "Traceback" in caplog.text


def test_history_is_complete_runs(tmp_path):
    for name, steps in {"whole": 1000, "died": 100, "died-too": 100}.items():
        write_csv(tmp_path / name / "log.csv", 2 * DAY, loss=power_law(steps))
    write_csv(tmp_path / "nan/log.csv", 2 * DAY, loss=[*power_law(500), *[np.nan] * 500])
    write_csv(tmp_path / "live/log.csv", loss=power_law(50))
    (tmp_path / "live/config.yaml").write_text("max_steps: 1000\n")
    assert list(map(len, statuses(tmp_path)["live"].curves.history)) == [1000]
    (tmp_path / "whole/config.yaml").write_text("max_steps: 5000\n")
    assert not statuses(tmp_path)["live"].curves.history


def test_no_snapshot_has_a_sweep_that_names_a_run_which_has_gone(tmp_path):
    logs = [write_csv(tmp_path / f"t{seed}/log.csv", loss=power_law(50, seed=seed)) for seed in range(3)]
    tracker = Tracker([str(tmp_path)], Settings())
    tracker.advance()
    logs[1].unlink()
    tracker.workspace.check()
    tracker.advance(rank=False)
    [sweep] = tracker.snapshot.sweeps.values()
    assert set(sweep.keys.values()) == set(tracker.snapshot.runs) == {str(logs[0].parent), str(logs[2].parent)}
