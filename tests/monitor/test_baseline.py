"""Which run `--baseline` means, and what is said of the others beside it."""

import json
import os
import shutil

import numpy as np
import pytest

import aitkenwatch
from aitkenwatch.monitor import Settings, Tracker, snapshot_of
from aitkenwatch.views.answers import baseline_words
from tests.helpers import ROOT, append, power_law, write_csv

PLAN = 1000
LONG_AGO = 30 * 86_400


def write_run(folder, points, floor=2.0, name="val_loss", plan=PLAN, seed=0, noise=0.005, age=0, **columns):
    log = write_csv(folder / "metrics.csv", age, **{name: power_law(points, floor, noise=noise, seed=seed)}, **columns)
    if plan:
        (folder / "config.json").write_text(json.dumps({"max_steps": plan}))
    return log


def runs_of(folder, baseline, **settings):
    snapshot = snapshot_of([str(folder)], Settings(baseline=baseline and str(baseline), **settings))
    assert snapshot.baseline_problem is None
    return {status.run.name: status for status in snapshot.runs.values()}


def problem_of(folder, baseline):
    return snapshot_of([str(folder)], Settings(baseline=str(baseline))).baseline_problem


def test_the_difference_is_ours_less_theirs_at_the_same_step(tmp_path):
    write_run(tmp_path / "yesterday", PLAN, seed=1)
    write_run(tmp_path / "better", 750, floor=1.93)
    write_run(tmp_path / "worse", 300, floor=2.2)
    runs = runs_of(tmp_path, "yesterday")
    better, worse = runs["better"].baseline, runs["worse"].baseline
    assert (better.name, better.step, worse.step) == ("yesterday", 750, 300)
    assert (better.difference, worse.difference) == pytest.approx((-0.07, 0.2), abs=0.012)
    assert better.chance > 0.8 and worse.chance < 0.2
    assert " ahead at step 750; " in baseline_words(runs["better"])
    assert " behind at step 300; " in baseline_words(runs["worse"])
    assert runs["yesterday"].baseline is None


def test_a_higher_score_is_ahead_and_one_lucky_point_is_not(tmp_path):
    accuracy = 1 - power_law(400, floor=0.1, size=0.8, noise=0.02)
    write_csv(tmp_path / "old/metrics.csv", val_acc=accuracy)
    write_csv(tmp_path / "new/metrics.csv", val_acc=accuracy[:200] + 0.03)
    write_csv(tmp_path / "lucky/metrics.csv", val_acc=np.append(accuracy[:199] - 0.03, accuracy[199] + 0.01))
    runs = runs_of(tmp_path, "old", total_steps=400)
    assert runs["new"].baseline.difference == runs["new"].baseline.lead == pytest.approx(0.03, abs=0.004)
    assert runs["new"].baseline.chance > 0.8
    assert runs["lucky"].baseline.lead < 0


@pytest.mark.parametrize("seed", range(6))
def test_two_live_runs_say_the_same_of_each_other(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for name in "ab":
        plan = [None, 600, 1000][rng.integers(3)]
        write_run(tmp_path / name, rng.integers(20, 500), 2 + rng.normal(0, 0.05), plan=plan, seed=rng.integers(99))
    ours, theirs = runs_of(tmp_path, "b")["a"].baseline, runs_of(tmp_path, "a")["b"].baseline
    assert ours.difference == -theirs.difference
    assert 0 < ours.chance < 1 and ours.chance + theirs.chance == pytest.approx(1)


def test_a_clean_run_that_leads_now_and_will_be_overtaken_is_given_no_chance(tmp_path):
    write_csv(tmp_path / "slow/metrics.csv", loss=power_law(PLAN, floor=1.0, size=20, noise=0))
    write_csv(tmp_path / "quick/metrics.csv", loss=power_law(100, floor=2.0, size=2, noise=0))
    comparison = runs_of(tmp_path, "slow", total_steps=PLAN)["quick"].baseline
    assert comparison.lead == pytest.approx(0.8) and comparison.chance < 0.01


def test_a_baseline_that_logs_at_other_steps_is_read_between_them(tmp_path):
    step = np.arange(40, 2001, 40)
    write_csv(tmp_path / "old/metrics.csv", step=step, loss=2 + 5 / step**0.5)
    write_csv(tmp_path / "new/metrics.csv", loss=power_law(750, noise=0))
    assert runs_of(tmp_path, "old")["new"].baseline.difference == pytest.approx(0, abs=1e-4)


def test_a_young_run_is_compared_on_the_series_that_it_shows(tmp_path):
    write_run(tmp_path / "old", PLAN, floor=3, loss=power_law(PLAN))
    write_run(tmp_path / "new", 200, name="loss")
    new = runs_of(tmp_path, "old")["new"]
    assert (new.metric, new.baseline.difference) == ("loss", pytest.approx(0, abs=0.03))


@pytest.mark.parametrize(
    ("theirs", "is_compared"),
    [("val/loss", True), ("eval_loss", True), ("Loss/validation", True), ("test_loss", False), ("train_loss", False)],
)
def test_a_series_may_be_spelled_another_way(tmp_path, theirs, is_compared):
    write_run(tmp_path / "old", PLAN, name=theirs)
    write_run(tmp_path / "new", 200, floor=1.9)
    difference = runs_of(tmp_path, "old")["new"].baseline.difference
    assert difference == (pytest.approx(-0.1, abs=0.02) if is_compared else None)


def test_two_other_spellings_leave_the_series_unknown(tmp_path):
    write_run(tmp_path / "old", PLAN, name="eval_loss", dev_loss=power_law(PLAN, floor=5))
    write_run(tmp_path / "new", 200)
    assert runs_of(tmp_path, "old")["new"].baseline.problem == "the baseline does not log val_loss"


def test_a_run_may_be_ahead_in_its_loss_and_behind_in_its_score(tmp_path):
    accuracy = 1 - power_law(PLAN, floor=0.1, size=0.5, noise=0.002)
    write_run(tmp_path / "old", PLAN, val_acc=accuracy)
    write_run(tmp_path / "new", 600, floor=1.8, val_acc=accuracy[:600] - 0.05)
    new = runs_of(tmp_path, "old")["new"]
    assert baseline_words(new).startswith("0.05 behind in val_acc at step 600; ")
    assert "(val_loss: 0.2 ahead · " in baseline_words(new).replace("0.20", "0.2")
    answer = aitkenwatch.report(tmp_path, baseline="old")["new"].baseline
    assert (answer.difference, answer.score.difference) == pytest.approx((-0.2, -0.05), abs=0.01)
    assert answer.chance > 0.8 and answer.score.chance < 0.2
    by_score = runs_of(tmp_path, "old", metric="val_acc")["new"].baseline
    assert answer.score.chance == pytest.approx(by_score.chance, abs=0.05)
    assert runs_of(tmp_path, "old", metric="val_loss")["new"].baseline.score is None


def test_runs_that_are_over_ended_better_or_worse(tmp_path):
    write_run(tmp_path / "old", PLAN)
    write_run(tmp_path / "whole", PLAN, floor=1.9)
    write_run(tmp_path / "short", 50, floor=1.9, age=LONG_AGO)
    write_csv(tmp_path / "nan/metrics.csv", loss=[*power_law(100), *[np.nan] * 100])
    runs = runs_of(tmp_path, "old")
    assert baseline_words(runs["whole"]).endswith("ahead at step 1,000; ended better")
    assert baseline_words(runs["short"]).endswith("ahead at step 50; ended worse")
    write_run(tmp_path / "live", 150, name="loss")
    assert runs_of(tmp_path, "nan")["live"].baseline.chance == 1
    assert runs_of(tmp_path, "live")["nan"].baseline.chance == 0


def test_a_run_with_no_plan_is_taken_to_go_as_far_as_the_baseline(tmp_path):
    write_run(tmp_path / "old", PLAN, plan=None, age=LONG_AGO)
    write_run(tmp_path / "new", 100, floor=1.8, plan=None)
    assert baseline_words(runs_of(tmp_path, "old")["new"]).endswith("likely to be better by step 1,000")


def test_unlike_runs_are_not_compared(tmp_path):
    write_run(tmp_path / "old", 100, zork=power_law(100))
    write_run(tmp_path / "other", 100, name="loss")
    write_run(tmp_path / "epochs", 100, epoch=range(1, 101))
    write_run(tmp_path / "young", 3)
    write_run(tmp_path / "rises", 100, zork=-power_law(100))
    runs = runs_of(tmp_path, "old")
    assert baseline_words(runs["other"]) == "cannot be compared: the baseline does not log loss"
    assert baseline_words(runs["epochs"]) == "cannot be compared: this run counts epochs, and the baseline steps"
    assert baseline_words(runs["young"]) == "level at step 3; this run has no forecast yet"
    rises = runs_of(tmp_path, "old", metric="zork")["rises"].baseline
    assert (rises.difference, rises.chance) == (None, None) and "to rise in one" in rises.problem


@pytest.mark.parametrize("asked", ["a/old", "old", "old/", "runs/a/old", "./runs/a/old/metrics.csv", "link"])
def test_a_watched_run_is_found_by_name_or_path(tmp_path, monkeypatch, asked):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "runs/a/old", PLAN)
    write_run(tmp_path / "runs/new", 100)
    os.symlink("runs/a/old", "link")
    runs = runs_of("runs", asked)
    assert (runs["new"].baseline.name, runs["a/old"].baseline) == ("a/old", None)


def test_an_ambiguous_or_unknown_name_is_a_problem_that_offers_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("runs/a/old", "runs/b/old", "runs/twin", "twin"):
        write_run(tmp_path / name, 50)
    (tmp_path / "empty").mkdir()
    assert problem_of("runs", "old").endswith("is ambiguous: give the path of one of ./runs/a/old, ./runs/b/old.")
    assert "./runs/twin, ./twin" in problem_of("runs", "twin")
    assert "ambiguous" in problem_of("runs", "runs")
    assert "holds no training log" in problem_of("runs", "empty")
    assert "neither a path nor the name of a run (a/old, b/old, twin)" in problem_of("runs", "typo")
    assert runs_of("runs", "./twin")["twin"].baseline.difference == 0
    assert runs_of("runs", "./runs/twin")["twin"].baseline is None


def test_a_baseline_outside_is_no_run_no_rival_and_no_history(tmp_path):
    write_run(tmp_path / "elsewhere/old", PLAN)
    write_run(tmp_path / "runs/new", 200, floor=1.9)
    [(name, compared)] = runs_of(tmp_path / "runs", tmp_path / "elsewhere/old").items()
    assert compared.baseline.lead > 0 and compared.place is None
    assert compared.forecast == runs_of(tmp_path / "runs", None)[name].forecast


def test_a_live_baseline_outside_is_followed_from_when_it_appears(tmp_path):
    write_run(tmp_path / "runs/new", 200)
    tracker = Tracker([str(tmp_path / "runs")], Settings(baseline=str(tmp_path / "old")))

    def polled():
        tracker.workspace.check()
        tracker.advance(review_states=True)
        return tracker.snapshot.by_name()[0].baseline

    assert polled() is None and tracker.snapshot.baseline_problem
    log = write_run(tmp_path / "old", 100)
    assert polled().step == 100 and not tracker.snapshot.problems
    append(log, "101,2.5\n")
    assert polled().step == 101
    assert not tracker.advance(review_states=True)


def test_no_run_is_published_before_it_is_compared(tmp_path):
    for name in "abcdz":
        write_run(tmp_path / name, 50)
    tracker = Tracker([str(tmp_path)], Settings(baseline="z"))
    while not tracker.snapshot.runs:
        tracker.advance(0.0)
    assert [status.run.name for status in tracker.snapshot.by_name() if status.baseline] == list("abcd")


def test_a_run_in_a_database_is_named_by_its_path(tmp_path):
    database = shutil.copy(next(ROOT.glob("tests/fixtures/*/optuna/*.db")), tmp_path)
    trial = snapshot_of([database], Settings()).by_name()[0]
    write_run(tmp_path / "runs/new", 20, name=trial.metric)
    assert "ambiguous" in problem_of(tmp_path / "runs", database)
    assert runs_of(tmp_path / "runs", trial.run.path, metric=trial.metric)["new"].baseline.name == trial.run.name
