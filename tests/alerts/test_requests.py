"""What becomes of a stop over minutes and days, on real files and a clock that the test moves."""

import json
import os
import shutil
import time

import numpy as np
import pytest

from aitkenwatch.alerts.actions import Actions, ActionSettings
from aitkenwatch.alerts.ledger import Ledger
from aitkenwatch.monitor import Settings, State, Tracker, snapshot_of
from aitkenwatch.stop_files import RECORD_NAME, Record, read_record, write_record
from tests.engine.test_verdicts import SETTLED
from tests.helpers import power_law
from tests.logs.writers import scalar, write

DAY = 86_400
LOSS = list(power_law(50).round(5))
NANS = [np.nan] * 15


class Watch:
    """Files get the time of the clock, which moves only when it is told to."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.now, self.steps, self.muted = folder, time.time(), {}, frozenset()
        monkeypatch.setattr("time.time", lambda: self.now)
        self.stop_file = folder / "a/STOP"

    def start(self, urls=(), **settings):
        self.tracker, self.ledger = Tracker([str(self.folder)], Settings(**settings)), Ledger()
        self.actions, self.events = Actions(ActionSettings(stop_file="STOP", urls=urls)), []
        self.actions.report = self.events.append
        self.look()

    def look(self, after=1):
        self.now += after
        self.tracker.workspace.check()
        self.tracker.advance(review_states=True)
        _, alerts = self.ledger.update(self.tracker.snapshot)
        self.actions.act(self.tracker.snapshot, alerts, self.muted)

    def put(self, name, data, mode="ab"):
        self.now += 0.01
        os.utime(write(self.folder / name, data, mode), (self.now, self.now))

    def log(self, values, name="a/log.csv"):
        first = self.steps.get(name, 0) + 1
        self.steps[name] = first + len(values) - 1
        shape = "{},{}\n" if name.endswith(".csv") else "step {} loss {}\n"
        header = "step,loss\n" if name.endswith(".csv") and not (self.folder / name).exists() else ""
        self.put(name, header + "".join(shape.format(*row) for row in enumerate(values, start=first)))

    def train(self, values, name="a/log.csv", every=1):
        for value in values:
            self.log([value], name)
            self.look(every)

    def honour(self):
        self.stop_file.unlink()
        self.look()
        self.look()

    @property
    def state(self):
        return self.tracker.snapshot.by_name()[0].state

    def said(self, words):
        return sum(words in event.message for event in self.events)


@pytest.fixture
def watch(tmp_path, monkeypatch):
    return Watch(tmp_path, monkeypatch)


@pytest.fixture
def asked(watch):
    watch.log(LOSS)
    watch.start()
    watch.train(NANS)
    assert watch.stop_file.exists()
    return watch


@pytest.fixture
def converged(watch):
    watch.log(SETTLED[:400])
    watch.start(total_steps=900)
    watch.train(SETTLED[400:402])
    assert json.loads(watch.stop_file.read_text())["verdict"] == "converged"
    return watch


@pytest.mark.parametrize("seed", range(12))
def test_twins_with_one_seed_are_told_apart_however_their_logs_lag(watch, seed):
    rng = np.random.default_rng(seed)
    healthy = list(power_law(200).round(5))
    sick = healthy[:60] + [np.nan] * 140
    logs = {"a/log.csv": sick, "slurm-1.out": sick, "b/log.csv": healthy, "slurm-2.out": healthy}
    watch.start()
    while min(watch.steps.get(name, 0) for name in logs) < 100:
        name = rng.choice(list(logs))
        done = watch.steps.get(name, 0)
        watch.log(logs[name][done : done + rng.integers(2, 45)], name)
        watch.look()
        assert not (watch.folder / "b/STOP").exists()
    watch.train([np.nan] * max(2, watch.steps["slurm-1.out"] - watch.steps["a/log.csv"]))
    assert (watch.stop_file.exists(), watch.state) == (True, State.RUNNING)


def test_a_log_from_elsewhere_stops_a_job_only_once_its_own_agrees(watch):
    watch.log(LOSS)
    watch.log(LOSS, "slurm-1.out")
    watch.start()
    watch.train(NANS * 2, "slurm-1.out")
    assert (watch.tracker.snapshot.by_name()[0].forecast.stop, watch.stop_file.exists()) == (True, False)
    watch.train(NANS * 2)
    assert watch.stop_file.exists()


def test_a_request_is_withdrawn_with_its_verdict_and_comes_back_with_it(watch):
    watch.log(power_law(100))
    watch.start(target=2.2)
    for values, is_asked in ([2.0] * 8, True), ([2.5] * 5, False), ([2.0] * 8, True):
        watch.train(values)
        assert watch.stop_file.exists() == is_asked
    assert watch.said("withdrew") == 1


def test_muting_withdraws_a_request(asked):
    asked.muted = frozenset(asked.tracker.snapshot.runs)
    asked.look()
    assert not asked.stop_file.exists()


def test_a_persons_own_request_is_never_withdrawn(asked):
    asked.stop_file.write_text("")
    asked.muted = frozenset(asked.tracker.snapshot.runs)
    asked.look()
    assert asked.stop_file.exists()


def test_a_request_waits_while_another_job_uses_the_folder(asked):
    asked.log(power_law(30, seed=5), "a/other.csv")
    asked.look()
    assert not asked.stop_file.exists()
    asked.train(NANS, every=600)
    assert asked.stop_file.exists()


@pytest.mark.parametrize(("names", "is_one_job"), [(("x.csv", "y.csv"), False), (("log.csv", "train.log"), True)])
def test_only_two_logs_of_one_job_share_a_request_and_only_if_both_are_due(watch, names, is_one_job):
    for seed, name in enumerate(names):
        watch.log(power_law(50, seed=seed).round(5), f"a/{name}")
    watch.start()
    watch.train(NANS, f"a/{names[0]}")
    assert not watch.stop_file.exists()
    watch.train(NANS, f"a/{names[1]}")
    assert watch.stop_file.exists() == is_one_job


def states(watch):
    return [status.state for status in watch.tracker.snapshot.by_name()]


def test_trials_that_follow_each_other_in_one_folder_each_keep_their_record(watch):
    watch.start()
    for seed, name in enumerate(("a/x.csv", "a/y.csv")):
        watch.log(power_law(50, seed=seed), name)
        watch.look()
        watch.train(NANS, name)
        watch.honour()
    watch.train(power_law(10, seed=2), "a/z.csv")
    assert (states(watch), watch.said("wrote")) == ([State.STOPPED, State.STOPPED, State.RUNNING], 2)


def test_a_trial_that_has_ended_well_does_not_shield_the_next_for_long(watch):
    watch.start()
    watch.train(LOSS, "a/x.csv")
    watch.train([*power_law(50, seed=1), *NANS], "a/y.csv")
    assert watch.stop_file.exists()


def test_a_job_that_pauses_beside_another_is_still_a_job(watch):
    watch.log(LOSS, "a/y.csv")
    watch.start()
    watch.train(power_law(20, seed=1), "a/x.csv")
    watch.train(NANS * 6, "a/y.csv")
    assert not watch.stop_file.exists()


def test_a_restarted_watcher_takes_over_a_request(asked):
    asked.start()
    asked.log(power_law(30, seed=5), "a/other.csv")
    asked.log(NANS[:1])
    asked.look()
    assert not asked.stop_file.exists()


def test_a_rerun_in_the_same_folder_is_not_stopped(asked):
    asked.honour()
    (asked.folder / "a/log.csv").unlink()
    asked.steps.clear()
    asked.log(power_law(80, seed=1))
    [status] = snapshot_of([str(asked.folder)], Settings()).runs.values()
    assert status.state is State.RUNNING


def test_a_run_that_logs_numbers_again_after_its_nan_is_running_at_once(asked):
    asked.honour()
    asked.train(LOSS[-2:])
    assert asked.state is State.RUNNING


def test_a_request_also_goes_into_a_folder_that_comes_free(watch):
    watch.start()
    watch.train(LOSS, "a/lightning_logs/version_0/metrics.csv")
    watch.train([*power_law(10, seed=1), *NANS], "a/lightning_logs/version_1/metrics.csv")
    assert not watch.stop_file.exists()
    watch.train(NANS * 3, "a/lightning_logs/version_1/metrics.csv")
    assert watch.stop_file.exists()


def test_times_in_milliseconds_only_delay_a_stop_and_that_is_said(watch):
    watch.put("a/log.csv", "step,elapsed,loss\n")
    watch.start()
    problems = set()
    for step, loss in enumerate(LOSS[:10] + NANS * 3, start=1):
        watch.put("a/log.csv", f"{step},{1000 * step},{loss}\n")
        watch.look()
        problems.update(it.kind.name for status in watch.tracker.snapshot.runs.values() for it in status.problems)
    assert (watch.stop_file.exists(), "MAY_BE_A_COPY" in problems) == (True, True)


@pytest.mark.parametrize("removes_it", [False, True])
def test_a_job_that_trains_on_raises_one_alarm(asked, removes_it):
    if removes_it:
        asked.honour()
    asked.train(NANS * 2, every=2)
    assert [event.is_alarm for event in asked.events if "still training" in event.message] == [True]


def test_a_job_that_exits_and_leaves_the_file_is_stopped_once_it_is_silent(asked):
    asked.look(after=70)
    asked.look()
    assert (asked.state, asked.stop_file.exists(), asked.said("still training")) == (State.STOPPED, False, 0)


@pytest.mark.parametrize("goes_back", [False, True])
def test_a_quick_resume_that_fails_again_is_stopped_again(asked, goes_back):
    asked.honour()
    if goes_back:
        asked.steps["a/log.csv"] = 45
    asked.train(LOSS[45:] + NANS * 2)
    assert asked.stop_file.exists()


@pytest.mark.parametrize("watcher", ["the same", "restarted before", "restarted after", "without the record"])
def test_a_resumed_run_gets_time_before_it_is_stopped_again(converged, watcher):
    converged.honour()
    if watcher == "without the record":
        (converged.folder / "a" / RECORD_NAME).unlink()
    converged.look(after=DAY)
    if watcher == "restarted after":
        converged.train(SETTLED[402:404])
    if watcher != "the same":
        converged.start(total_steps=900)
    converged.train(SETTLED[404:430])
    assert (converged.state, converged.stop_file.exists()) == (State.RUNNING, False)
    converged.train(SETTLED[430:470])
    assert converged.stop_file.exists()


def test_a_stopped_run_stays_so_while_it_saves_and_when_it_is_copied(watch, tmp_path_factory):
    watch.log(LOSS, "a/train.log")
    record = Record(time=watch.now, step=50, verdict="outclassed", reason="It cannot win.", saved="a/last.pt")
    write_record(str(watch.folder / "a"), record)
    watch.now += 600
    watch.put("a/train.log", "Saved the model\n")
    copy = shutil.copytree(watch.folder, tmp_path_factory.mktemp("copy") / "runs")
    os.utime(copy / "a/train.log", (watch.now + DAY,) * 2)
    watch.now += 2 * DAY
    for folder in (watch.folder, copy):
        [status] = snapshot_of([str(folder)], Settings()).runs.values()
        assert (status.state, status.forecast.verdict, status.record) == (State.STOPPED, "outclassed", record)


@pytest.mark.parametrize(
    "content",
    ["", "[1]", '{"version": 2, "time": 1}', '{"version": 1, "time": NaN}', '{"version": 1, "time": "x"}', "[" * 9999],
)
def test_a_damaged_record_or_a_later_version_is_no_record(tmp_path, content):
    (tmp_path / RECORD_NAME).write_text(content)
    assert read_record(str(tmp_path)) is None


def test_a_record_of_version_1_opens(tmp_path):
    fields = {
        "time": 1.8e9,
        "step": 5,
        "epoch": 1,
        "verdict": "stuck",
        "reason": "Flat.",
        "saved": "a.pt",
        "logged_step": 4,
    }
    (tmp_path / RECORD_NAME).write_text(json.dumps({"version": 1} | fields))
    assert read_record(str(tmp_path)) == Record(**fields)


def old_table():
    rows = enumerate(LOSS + NANS * 20, start=1)
    return ("step,loss\n" + "".join(f"{step},{loss:9}\n" for step, loss in rows)).encode()


def old_events():
    return b"".join(scalar(step, "loss", loss) for step, loss in enumerate(LOSS + NANS * 20, start=1))


@pytest.mark.parametrize(
    ("name", "data"), [("log.csv", old_table()), ("events.out.tfevents.1", old_events())], ids=[0, 1]
)
def test_an_old_log_that_is_being_copied_in_is_not_stopped(watch, name, data):
    watch.start()
    for offset in range(0, len(data), 1000):
        watch.put(f"a/{name}", data[offset : offset + 1000])
        watch.look()
        assert not watch.stop_file.exists()
    assert watch.tracker.snapshot.by_name()[0].forecast.stop


def test_a_job_that_writes_in_blocks_is_stopped_once_it_has_kept_on(watch):
    watch.start()
    data = old_table()
    for offset in range(0, len(data) - 1000, 1000):
        watch.put("a/log.csv", data[offset : offset + 1000])
        watch.look(after=40)
    assert watch.stop_file.exists()
