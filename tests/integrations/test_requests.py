"""A job honours the requests that are meant for it, and nothing that goes wrong in doing so harms it."""

import os
import queue
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from aitkenwatch.integrations.core import pace
from aitkenwatch.integrations.core.folders import own_among, unused_path
from aitkenwatch.integrations.core.judge import Judge
from aitkenwatch.integrations.core.mailbox import PATH_VARIABLE, STARTED_VARIABLE
from aitkenwatch.integrations.stopper import Ranks, Stopper
from aitkenwatch.stop_files import RECORD_NAME, Request, read_record, write_request
from tests.helpers import environment


@pytest.fixture(autouse=True)
def looks_at_every_step(monkeypatch):
    monkeypatch.setattr(pace, "MOST_SECONDS", 0)


def ask(path, age=0, **request):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_request(str(path), Request(**request))
    os.utime(path, (time.time() - age,) * 2)


def started(*arguments, **options):
    stopper = Stopper(*arguments, **options)
    assert not stopper.should_stop(1, epoch=0)
    return stopper


def test_the_request_stays_until_the_record_takes_its_place(tmp_path):
    stopper = started("run")
    ask("run/STOP", verdict="outclassed", reason="It cannot win.")
    assert stopper.should_stop(2)
    assert os.listdir("run") == ["STOP"]
    stopper.finish(saved="run/last.pt")
    assert os.listdir("run") == [RECORD_NAME]
    record = read_record("run")
    assert (record.step, record.epoch, record.verdict, record.reason) == (2, 0, "outclassed", "It cannot win.")

    started("run").finish()
    assert read_record("run") == record


def test_a_request_stays_if_no_record_can_be_written():
    stopper = started("run")
    os.makedirs(f"run/{RECORD_NAME}")
    ask("run/STOP")
    assert stopper.should_stop(2)
    stopper.finish()
    assert os.path.exists("run/STOP")


def test_an_old_request_is_ignored_and_a_new_one_is_not():
    ask("run/HALT", age=5)
    stopper = started("run", stop_file="HALT")
    ask("run/HALT", age=60)
    assert stopper.should_stop(2)


def test_a_request_made_while_the_process_loads_is_honoured(tmp_path):
    program = "input(); from aitkenwatch.integrations.stopper import Stopper; print(Stopper('run').should_stop(1))"
    command = [sys.executable, "-c", f"print(flush=True); {program}"]
    ask("run/STOP", age=5)
    assert subprocess.check_output(command, input="\n", text=True, env=environment()).split() == ["False"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment()) as job:
        job.stdout.readline()
        ask("run/STOP")
        assert job.communicate("\n")[0].split() == ["True"]


@pytest.mark.parametrize(("age", "stops"), [(30, True), (90, False)])
def test_a_batch_script_names_the_path_and_the_start(monkeypatch, age, stops):
    monkeypatch.setenv(PATH_VARIABLE, "job/STOP")
    monkeypatch.setenv(STARTED_VARIABLE, str(int(time.time() - 60)))
    ask("job/STOP", age=age)
    stopper = Stopper("run")
    assert stopper.should_stop(1) is stops
    stopper.finish()
    assert [bool(read_record(folder)) for folder in ("run", "job")] == [stops, stops]


def test_the_working_directory_counts_only_if_it_is_named(tmp_path):
    unnamed, named = started(), started(".")
    ask("STOP")
    assert (unnamed.should_stop(2), named.should_stop(2)) == (False, True)
    assert own_among([".", "..", "", None, "s3://bucket/run", "runs/a"]) == [str(tmp_path / "runs/a")]


def test_a_request_waits_for_the_least_number_of_epochs():
    stopper = started("run", min_epochs=3)
    ask("run/STOP")
    assert [stopper.should_stop(10 * epoch, epoch=epoch) for epoch in (1, 2, 3)] == [False, False, True]


def test_a_reason_cannot_steer_the_terminal(capsys):
    stopper = started("run")
    ask("run/STOP", reason="\x1b[2Jgone")
    assert stopper.should_stop(2)
    assert "\x1b" not in capsys.readouterr().err


def test_a_checkpoint_never_replaces_another():
    Path("last.ckpt").touch()
    assert unused_path("", "last", ".ckpt") == "last-v1.ckpt"


def test_an_error_in_the_policy_is_told_once_and_requests_still_work(monkeypatch, capsys):
    monkeypatch.setattr(Judge, "decide", lambda *_: 1 / 0)
    stopper = Stopper("run")
    assert not any(stopper.should_stop(step, loss=1.0) for step in range(50))
    assert capsys.readouterr().err.count("ZeroDivisionError") == 1
    ask("run/STOP")
    assert stopper.should_stop(50)


def test_nothing_that_is_passed_during_training_raises():
    stopper = Stopper("run")
    for state in (None, {}, {"version": 1, "series": {"loss": [[1], []]}}):
        stopper.load_state_dict(state)
    odd = {"a": "text", "b": None, "c": np.ones(3), "d": {}, "e": 10**400, "loss": np.float32(1)}
    assert not stopper.should_stop(1, odd)
    for step, values in ((float("nan"), odd), ("two", odd), (3, [1]), (None, None)):
        assert not stopper.should_stop(step, values)
    assert stopper.state_dict()["series"] == {"loss": [[1], [1]]}


@pytest.mark.parametrize(
    "options",
    [{"mode": "up"}, {"tolerance": -1}, {"total_steps": 0}, {"min_epochs": -1}, {"stop_file": "a/STOP"}],
)
def test_a_wrong_option_is_refused_before_training(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Stopper(**options)


@pytest.mark.parametrize("ask_at", [2, 37, 500])
def test_ranks_stop_together_without_a_message_at_each_step(monkeypatch, ask_at):
    monkeypatch.setattr(pace, "MOST_SECONDS", 1000)
    monkeypatch.setattr(pace, "SECONDS_TOGETHER", 1000)
    channel, sent = queue.Queue(), []

    def send(message):
        sent.append(message)
        channel.put(message)
        return message

    def train(ranks):
        stopper = Stopper("run", ranks=ranks)
        for step in range(1, 5000):
            if ranks.is_first and step == ask_at:
                ask("run/STOP")
            # Alone, the second rank would stop on its NaN.
            if stopper.should_stop(step, {} if ranks.is_first else {"loss": float("nan")}):
                break
        stopper.finish()
        return step

    both = [Ranks(broadcast=send), Ranks(is_first=False, broadcast=lambda _: channel.get(timeout=60))]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(train, both)
    assert ask_at <= first == second == read_record("run").step < 2 * ask_at
    assert len(sent) < 12


def test_no_framework_is_imported_until_asked():
    program = "import sys, aitkenwatch.integrations.stopper as it; it.Stopper().should_stop(1); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    frameworks = {"torch", "jax", "keras", "lightning", "transformers", "optuna", "mlflow", "wandb", "textual"}
    assert "aitkenwatch.integrations.stopper" in loaded
    assert frameworks.isdisjoint(loaded)
