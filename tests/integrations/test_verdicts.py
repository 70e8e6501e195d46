"""A job that judges itself reaches the verdict that `report` reaches on a log of the same numbers."""

import json
import math

import numpy as np
import pytest

from aitkenwatch.engine import forecast_of
from aitkenwatch.integrations.core import judge
from aitkenwatch.integrations.core.history import History
from aitkenwatch.integrations.core.judge import Judge
from aitkenwatch.integrations.core.options import Options
from aitkenwatch.integrations.stopper import Stopper
from aitkenwatch.logs.model.facts import Facts
from aitkenwatch.stop_files import read_record
from tests.helpers import power_law, report, write_csv

POINTS = 300
STEPS = np.arange(1, POINTS + 1)
FALLING = power_law(POINTS)
SETTLED = 1 + 2 * np.exp(-STEPS / 8) + 0.001 * np.random.default_rng(1).standard_normal(POINTS)
TURNING = SETTLED + STEPS / 300
RUNS = {
    "improving": {"loss": FALLING, "val_loss": FALLING + 0.1},
    "converged": {"loss": SETTLED},
    "overfitting": {"loss": FALLING, "val_loss": TURNING},
    "nan": {"loss": np.where(STEPS < 90, FALLING, np.nan)},
    "score-rises": {"loss": FALLING, "val_loss": TURNING, "val_acc": 1 - power_law(POINTS, 0, 0.8, 0.3)},
    "score-only": {"val_acc": 1.9 - SETTLED.clip(max=1.8)},
    "guess": {"objective": SETTLED},
    "unknown": {"loss": SETTLED, "val_wobble": FALLING},
    "parts": {"box_loss": SETTLED, "cls_loss": SETTLED / 2},
    "gan": {"d_loss": SETTLED, "g_loss": SETTLED + 1},
    "decaying": {"loss": SETTLED, "lr": 1 - STEPS / 1000},
}


@pytest.fixture
def every_point(monkeypatch):
    monkeypatch.setattr(judge, "SHARE_OF_TIME", math.inf)
    monkeypatch.setattr(judge, "MOST_GROWTH", 1)
    monkeypatch.setattr(judge, "LEAST_NEW_ROWS", 1)


def feed(stopper, columns, first=1):
    """The step at which it says to stop, if it does."""
    for step, row in enumerate(zip(*columns.values(), strict=True), start=first):
        if stopper.should_stop(step, dict(zip(columns, row, strict=True))):
            return step
    return None


@pytest.mark.parametrize("unit", ["step", "epoch"])
@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({"tolerance": "5%"}, ["--tolerance", "5%"]),
        ({"monitor": "loss", "target": 2.5}, ["--metric", "loss", "--target", "2.5"]),
    ],
)
def test_it_agrees_with_the_report(tmp_path, unit, options, flags):
    ours = {}
    for name, columns in RUNS.items():
        for count in (6, 40, 120, POINTS):
            cut = {key: values[:count] for key, values in columns.items()}
            folder = tmp_path / "runs" / f"{name}-{count}"
            write_csv(folder / "log.csv", **{unit: STEPS[:count]}, **cut)
            (folder / "config.json").write_text(json.dumps({f"max_{unit}s": 1000}))
            history = History()
            for index in range(count):
                history.add(index + 1, {key: values[index] for key, values in cut.items()})
            facts = Facts(steps=1000) if unit == "step" else Facts(epochs=1000)
            if decision := Judge(Options(**options).settings(), unit, facts).decide(history):
                ours[folder.name] = (decision.verdict, forecast_of(decision).reason)
    theirs = report(tmp_path / "runs", *flags)
    assert ours == {name: (theirs[name]["verdict"], theirs[name]["reason"]) for name in ours}
    assert len({verdict for verdict, _ in ours.values()}) >= 4


@pytest.mark.parametrize(("name", "verdict"), [("converged",) * 2, ("overfitting",) * 2, ("nan", "diverged")])
def test_even_the_briefest_job_stops_and_says_why(tmp_path, capsys, name, verdict):
    stopper = Stopper("run", total_steps=1000)
    step = feed(stopper, RUNS[name])
    assert stopper.should_stop(step + 1)
    assert read_record("run") is None
    stopper.finish(saved="run/weights.pt")
    record = read_record("run")
    assert (record.step, record.verdict, record.saved) == (step, verdict, str(tmp_path / "run/weights.pt"))
    assert record.reason == stopper.reason
    assert record.reason in capsys.readouterr().err


@pytest.mark.parametrize("name", ["improving", "score-rises", "guess", "gan"])
def test_only_evidence_stops_a_job(every_point, name):
    stopper = Stopper("run", total_steps=1000)
    assert feed(stopper, RUNS[name]) is None
    stopper.finish()
    assert read_record("run") is None


def test_naming_a_series_and_its_direction_makes_it_evidence():
    assert feed(Stopper(total_steps=1000, monitor="objective", mode="min"), RUNS["guess"])


def test_it_can_leave_verdicts_to_a_watcher():
    assert feed(Stopper(total_steps=1000, judge=False), RUNS["nan"]) is None


def test_a_converged_job_near_its_end_is_left_to_finish(every_point):
    assert feed(Stopper(total_steps=POINTS, min_steps=240), RUNS["converged"]) == 240
    assert feed(Stopper(total_steps=POINTS, min_steps=275), RUNS["converged"]) is None


def test_it_waits_for_the_least_number_of_epochs(every_point):
    stopper = Stopper(total_epochs=1000, min_epochs=200)
    answers = [stopper.should_stop(epoch=epoch, loss=loss) for epoch, loss in enumerate(SETTLED, start=1)]
    assert answers.index(True) + 1 == 200


def test_a_plan_in_epochs_is_put_on_the_steps():
    history = History()
    for step in range(1, 101):
        history.add(step, {"loss": FALLING[step], "val_loss": FALLING[step], "epoch": (step - 1) // 20})
    assert Judge(Options().settings(), "step", Facts(epochs=50)).decide(history).run.total_steps == 1000


def test_a_series_that_is_never_logged_is_reported_once(capsys):
    stopper = Stopper(monitor="val_los")
    assert feed(stopper, RUNS["overfitting"]) is None
    stopper.finish()
    (line,) = capsys.readouterr().err.splitlines()
    assert "until it logs val_los. It has logged: loss, val_loss" in line


def resumed(stopper):
    other = Stopper(total_steps=1000)
    other.load_state_dict(json.loads(json.dumps(stopper.state_dict())))
    return other


@pytest.mark.parametrize("name", ["loss", "val_loss"])
def test_a_resumed_job_keeps_its_history_and_is_given_time(every_point, name):
    stopper = Stopper(total_steps=1000)
    step = feed(stopper, {name: SETTLED})
    again = feed(resumed(stopper), {name: SETTLED[step:]}, first=step + 1)
    assert again - step == pytest.approx(max(8, again / 10), abs=2)


def test_a_job_that_is_merely_requeued_is_judged_as_before(every_point):
    step = feed(Stopper(total_steps=1000), RUNS["converged"])
    stopper = Stopper(total_steps=1000)
    assert feed(stopper, {"loss": SETTLED[: step - 6]}) is None
    assert feed(resumed(stopper), {"loss": SETTLED[step - 6 :]}, first=step - 5) == step


def test_a_resumed_job_is_stopped_by_new_nan_and_not_by_the_old(every_point):
    stopper = Stopper(total_steps=1000, min_steps=250)
    assert feed(stopper, RUNS["nan"]) == 250
    assert feed(resumed(stopper), {"loss": FALLING[90:]}, first=251) is None
    again = resumed(stopper)
    assert feed(again, {"loss": [*FALLING[90:92], *[math.nan] * 40]}, first=251)
    assert again.verdict == "diverged"


def test_going_back_drops_what_came_after():
    history = History()
    for step in (1, 2, 3, 4, 4, 3):
        history.add(step, {"loss": 1 / step, "val_loss": 2.0} if step == 4 else {"loss": 1 / step})
    run = history.as_run("step", Facts())
    assert (list(run.series), run.series["loss"].step.tolist(), run.resumed_at) == (["loss"], [1, 2, 3], 3)
