"""What goes on the chart of a real run or sweep."""

import time
from dataclasses import replace

import numpy as np
import pytest

from aitkenwatch.monitor import Settings, State, snapshot_of
from aitkenwatch.views.charts.of_rivals import race_of
from aitkenwatch.views.charts.of_run import chart_of, stack_of
from tests.helpers import power_law, write_csv
from tests.monitor.sweeps.grids import PLAN, snapshot, write_grid


def status_of(path, **settings):
    runs = snapshot_of([str(path)], Settings(**settings)).by_name()
    return runs[0]


def marks_of(status):
    return sorted((mark.label, mark.step) for mark in chart_of(status).marks)


def test_a_healthy_run_has_only_the_present_and_the_plan(tmp_path):
    write_csv(tmp_path / "log.csv", loss=power_law(300))
    assert marks_of(status_of(tmp_path, total_steps=900)) == [("now", 300), ("plan", 900)]


def test_every_restart_that_still_counts_is_marked(tmp_path):
    step = np.concatenate([np.arange(first, last) for first, last in ((1, 120), (101, 260), (241, 250), (201, 400))])
    write_csv(tmp_path / "log.csv", step=step, loss=power_law(400)[step])
    status = status_of(tmp_path)
    assert marks_of(status) == [("now", 399), ("restart", 101), ("restart", 201)]
    assert marks_of(status.as_of(150)) == [("now", 150), ("restart", 101)]


def test_a_new_regime_is_marked(tmp_path):
    write_csv(tmp_path / "log.csv", loss=np.append(power_law(300), power_law(300, floor=4, size=2)))
    assert dict(marks_of(status_of(tmp_path)))["regime"] == pytest.approx(301, abs=5)


def test_the_mark_is_on_the_saved_checkpoint_and_not_on_the_best_value(tmp_path):
    step = np.arange(10, 1001, 10)
    write_csv(tmp_path / "log.csv", step=step, val_loss=1 + ((step - 430) / 1000) ** 2)
    assert dict(marks_of(status_of(tmp_path)))["best"] == 430
    for saved in (250, 500, 750, 1000):
        (tmp_path / f"checkpoint-{saved}.pt").write_bytes(b"weights")
    status = status_of(tmp_path)
    assert dict(marks_of(status))["best checkpoint"] == 500
    assert chart_of(status).plots[0].best == pytest.approx((500, 1.0049))


def test_a_stop_is_marked_when_it_is_due_and_when_it_was_honoured(tmp_path):
    write_csv(tmp_path / "log.csv", loss=[*power_law(50), *[np.nan] * 20])
    status = status_of(tmp_path)
    assert marks_of(status) == [("stop", 70)]
    assert marks_of(replace(status, state=State.STOPPED)) == [("stopped", 70)]


def test_the_baseline_the_target_and_a_deadline_that_comes_first(tmp_path):
    write_csv(tmp_path / "a/log.csv", loss=power_law(300), elapsed=10 * np.arange(300))
    write_csv(tmp_path / "b/log.csv", loss=power_law(900, floor=2.2))
    settings = {"baseline": "b", "target": 2.1, "total_steps": 900}
    status = status_of(tmp_path, deadline=time.time() + 2000, **settings)
    (plot,) = chart_of(status).plots
    assert (plot.level.value, plot.lines[1].label) == (2.1, "baseline")
    assert plot.lines[1].value == pytest.approx(power_law(900, floor=2.2))
    assert dict(marks_of(status))["deadline"] == pytest.approx(500, abs=10)
    assert "deadline" not in dict(marks_of(status_of(tmp_path, deadline=time.time() + 9000, **settings)))


def test_a_stack_shares_its_steps_and_knows_nothing_of_the_future(tmp_path):
    loss = power_law(200)
    write_csv(tmp_path / "log.csv", loss=loss, val_acc=1 - loss / 8, lr=[0.1] * 200, grad_norm=loss / 3, other=loss)
    status = status_of(tmp_path, total_steps=400)
    lines = stack_of(status).lines
    assert [line.label for line in lines] == ["loss", "val_acc", "lr", "grad_norm"]
    assert [line.forecast is not None for line in lines] == [True, True, False, False]
    assert lines[1].forecast.middle[-1] == pytest.approx(status.forecast.score.final.value)
    assert {line.step[-1] for line in stack_of(status.as_of(120), "other").lines} == {120}


def test_a_race_is_on_the_series_that_ranks_the_sweep(tmp_path):
    write_grid(tmp_path, series="val_acc", loss=power_law(40))
    taken = snapshot(tmp_path)
    (sweep,) = taken.sweeps.values()
    last = next(status for status in taken.runs.values() if status.run.name == "lr=0.0003")
    (plot,) = race_of(taken, sweep, last).plots
    assert (last.metric, plot.series) == ("loss", "val_acc")
    tagged = [(line.tag, line.label) for line in plot.lines]
    assert tagged == [("6", "lr=0.0003"), ("1", "lr=0.1"), ("2", "lr=0.03"), ("3", "lr=0.01")]
    assert {line.forecast.step[-1] for line in plot.lines} == {PLAN}
