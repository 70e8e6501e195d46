"""When time runs out, and where a run will be by then."""

import random
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from aitkenwatch.logs import ProblemKind
from aitkenwatch.monitor import Settings, snapshot_of
from aitkenwatch.monitor.deadline import parse_deadline
from aitkenwatch.views.answers import deadline_words
from tests.helpers import power_law, write_csv

NOON = datetime(2030, 1, 15, 12).timestamp()
HOUR = 3600
PACE = 10


@pytest.mark.parametrize(
    ("text", "hours"),
    {
        "24h": 24,
        "1h30m": 1.5,
        " 1H 30m ": 1.5,
        "1.5d": 36,
        "900s": 0.25,
        "1-12:00:00": 36,
        "2-6": 54,
        "0-01:30": 1.5,
        "48:00:00": 48,
        "18:00": 6,
        "09:30": 21.5,
        "12:00": 24,
        "2030-01-16 06:00": 18,
        "2030-01-15T13:00:00": 1,
        str(int(NOON) + HOUR): 1,
        datetime.fromtimestamp(NOON + HOUR, UTC).isoformat(): 1,
    }.items(),
)
def test_each_form_is_read(text, hours):
    assert parse_deadline(text, NOON) == NOON + hours * HOUR


@pytest.mark.parametrize(
    ("text", "message"),
    {
        "90": "give it a unit",
        "12:00:00": "write 12h00m for a length, or 12:00 for a time of day",
        "5:30": "write 5h30m or 5m30s for a length, or 05:30 for a time of day",
        "45:00": "write 45h00m or 45m00s for a length$",
        "2030-01-16": "give it a time",
        "2030-01-15 11:59": "not in the future",
        "0h": "not in the future",
        "2030-02-30 10:00": "no date and time",
        "01/02/2030 10:00": "must be a length",
        "-1h": "must be a length",
        "": "must be a length",
        "9" * 400 + "d": "the limit",
    }.items(),
)
def test_what_is_ambiguous_or_past_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse_deadline(text, NOON)


def test_any_text_is_a_future_time_or_an_error():
    rng, pieces = random.Random(0), ["0", "1", "12", "59", "2030-01-16", "9999-12-31", *"dhms:-. TZ+"]
    accepted = 0
    for _ in range(5000):
        try:
            moment = parse_deadline("".join(rng.choices(pieces, k=rng.randint(1, 5))), NOON)
        except ValueError:
            continue
        assert moment > NOON
        accepted += 1
    assert accepted > 50


def status_of(folder, steps_of_time, age=0, timed=True, **settings):
    """Of a run at step 200, with time for this many more."""
    now = time.time()
    times = {"timestamp": now - age - PACE * np.arange(200)[::-1]} if timed else {}
    write_csv(folder / "metrics.csv", age, loss=power_law(200), **times)
    deadline = None if steps_of_time is None else now + PACE * (steps_of_time + 0.5)
    [status] = snapshot_of([str(folder)], Settings(deadline=deadline, **settings)).runs.values()
    return status


def test_a_plan_that_does_not_fit_is_a_warning_and_changes_no_verdict(tmp_path):
    status = status_of(tmp_path, 300, total_steps=1000, target=2.18)
    deadline = status.deadline
    assert (deadline.step, deadline.fits, deadline.value) == (500, False, status.forecast.at(500))
    assert deadline.seconds_over == pytest.approx(500 * PACE, abs=PACE)
    assert deadline.value.low < 2 + 5 / 500**0.5 < deadline.value.high
    assert deadline.target_chance < status.forecast.target.chance
    assert ": the plan of 1,000 steps will not fit: it needs 1h23 more; by then step " in deadline_words(status)
    assert [problem.kind for problem in status.problems] == [ProblemKind.PLAN_WILL_NOT_FIT]
    assert status.forecast == status_of(tmp_path, None, total_steps=1000, target=2.18).forecast


def test_a_run_goes_no_further_than_its_plan(tmp_path):
    status = status_of(tmp_path, 5000, total_steps=1000, target=2.18)
    deadline = status.deadline
    assert (deadline.step, deadline.fits, deadline.value) == (1000, True, status.forecast.final)
    assert deadline.target_chance == status.forecast.target.chance and not status.problems


def test_with_no_plan_nothing_is_said_of_fitting(tmp_path):
    deadline = status_of(tmp_path, 5000).deadline
    assert (deadline.step, deadline.fits) == (5200, None) and deadline.value.value < 2.3


def test_the_steps_since_the_last_point_count(tmp_path):
    assert status_of(tmp_path, 300, age=20 * PACE).deadline.step == 520


def test_it_says_when_it_cannot_tell(tmp_path):
    assert "its pace is unknown, as its log has no times" in deadline_words(status_of(tmp_path, 300, timed=False))
    assert "silent" in status_of(tmp_path, 300, age=600).deadline.problem
    assert status_of(tmp_path, -10).deadline.problem == "it has passed"
    assert status_of(tmp_path, 300, total_steps=200).deadline is None
