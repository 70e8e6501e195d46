"""The axis of a W&B run, and whether its config's steps can be compared with it."""

import json

import pytest

from tests.fuzz import check_log
from tests.logs.writers import read, wandb_file, wandb_items, wandb_metric, wandb_row, wandb_step_passed

CALLS = range(20)
CONFIG = wandb_items(5, {"max_steps": 9000})


@pytest.fixture
def run_of(tmp_path):
    """The file is also read in pieces, which must give the same."""

    def written(*records):
        data = wandb_file([CONFIG, *records])
        (run,) = check_log(tmp_path, "run-a.wandb", data, [len(data) // 9, len(data) // 2])
        return run

    return written


def axis(series):
    return series.unit, series.step[-1]


def test_a_count_of_calls_has_no_plan(run_of):
    run = run_of(*(wandb_row(n, {"a_loss": 1, "b_loss": 1, "val_loss": 1}) for n in CALLS))
    assert (axis(run.metric), run.total_steps, run.plan_for(run.training_loss)) == (("step", 19), None, None)


def test_a_step_that_was_passed_has_one_and_outranks_the_epoch(run_of):
    run = run_of(wandb_step_passed(), *(wandb_row(n, {"loss": 1, "epoch": n // 8}) for n in CALLS))
    assert (axis(run.metric), run.total_steps) == (("step", 19), 8999)


def test_jumps_show_a_passed_step_where_the_client_made_no_note(run_of):
    assert run_of(*(wandb_row(50 * n, {"loss": 1}) for n in CALLS)).total_steps == 9000


def test_a_series_with_no_step_does_not_take_the_plan_of_one_that_has(run_of):
    run = run_of(*(wandb_row(n, {"val_loss": 1} if n % 2 else {"loss": 1, "iter": 50 * n}) for n in CALLS))
    assert (run.plan_for(run.training_loss), run.plan_for(run.validation_loss)) == (9000, None)


def test_each_metric_runs_along_the_axis_that_it_was_defined_on(run_of):
    defined = [wandb_metric("*", "update"), wandb_metric("val/*", "epoch"), wandb_metric("lr", "tokens")]
    rows = (
        {"loss": 1, "val/loss": 1, "lr": 1, "step": 8 * n, "update": 2 * n, "epoch": n, "tokens": 99 * n} for n in CALLS
    )
    run = run_of(*defined, *(wandb_row(n, row) for n, row in enumerate(rows)))
    found = [axis(run.series[name]) for name in ("loss", "val/loss", "lr")]
    assert found == [("step", 38), ("epoch", 19), ("step", 1881)]
    assert (run.plan_for(run.series["loss"]), run.plan_for(run.series["lr"])) == (9000, None)


@pytest.mark.parametrize(
    ("more", "options", "expected"),
    [({}, {}, (19, None)), ({"iter": 50}, {}, (950, 9000)), ({}, {"step": "_step"}, (19, 8999))],
    ids=["calls alone", "a step of its own", "declared to be the step"],
)
def test_an_export_counts_calls_too(tmp_path, more, options, expected):
    (tmp_path / "config.yaml").write_text("max_steps:\n  desc: null\n  value: 9000\n")
    rows = ({"_step": n, "loss": 1} | {name: n * gap for name, gap in more.items()} for n in CALLS)
    run = read(tmp_path / "history.jsonl", "".join(json.dumps(row) + "\n" for row in rows), **options)
    assert (run.metric.step[-1], run.total_steps) == expected
