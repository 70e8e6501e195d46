"""Other settings, tried on runs that are being watched."""

import json
import math
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from aitkenwatch.logs import ProblemKind
from aitkenwatch.monitor import Settings, Tracker, snapshot_of
from aitkenwatch.views.answers import plan_assumption
from aitkenwatch.views.document import report_document, run_document
from aitkenwatch.views.summary import facts_about
from tests.helpers import append, power_law, write_csv


def write_sweep(folder):
    """The run with the lowest training loss has the highest validation loss."""
    for number, points in enumerate((300, 100, 100)):
        write_csv(
            folder / f"lr={number + 1}/metrics.csv",
            loss=power_law(points, 2 - number / 3, seed=number),
            val_loss=power_law(points, 2 + number / 3),
            timestamp=time.time() - np.arange(points)[::-1],
        )


def polled(tracker):
    tracker.workspace.check()
    tracker.advance(review_states=True)
    return tracker.snapshot


@pytest.mark.parametrize(
    "tried",
    [{"metric": "loss"}, {"baseline": "lr=1"}, {"deadline": time.time() + 1e6}, {"baseline": "lr=2", "target": 9}],
)
def test_a_what_if_on_all_runs_equals_the_option_and_leaves_the_tracker_alone(tmp_path, tried):
    write_sweep(tmp_path)
    tracker = Tracker([str(tmp_path)], Settings(total_steps=300))
    settings = replace(tracker.settings, **tried)
    changes = [
        lambda: None,
        lambda: append(tmp_path / "lr=2/metrics.csv", f"101,2.1,2.8,{time.time()}\n"),
        lambda: shutil.rmtree(tmp_path / "lr=3"),
    ]
    for change in changes:
        change()
        actual = polled(tracker)
        supposed = tracker.supposing(settings)
        assert report_document(supposed) == report_document(snapshot_of([str(tmp_path)], settings))
        assert report_document(supposed) != report_document(actual)
        assert report_document(polled(tracker)) == report_document(snapshot_of([str(tmp_path)], tracker.settings))
    assert all(status is supposed.runs[key] for key, status in tracker.supposing(settings).runs.items())
    assert tracker.supposing(tracker.settings) is tracker.snapshot


def test_a_what_if_on_one_run_keeps_its_baseline_and_its_place(tmp_path):
    write_sweep(tmp_path)
    tracker = Tracker([str(tmp_path)], Settings(total_steps=300, baseline="lr=1"))
    key = str(tmp_path / "lr=2")
    actual = polled(tracker).runs[key]
    tracker.supposing(tracker.settings)
    supposed = tracker.what_if(key, replace(tracker.settings, metric="loss"))
    assert actual.baseline.lead < 0 < supposed.baseline.lead and supposed.place == actual.place
    assert tracker.what_if(key, replace(tracker.settings, baseline="lr=3")).baseline.name == "lr=3"


def test_a_failed_answer_costs_no_run_its_verdict(tmp_path):
    write_sweep(tmp_path)
    snapshot = snapshot_of([str(tmp_path)], Settings(deadline=math.inf))
    for status in snapshot.runs.values():
        assert status.forecast.final and [it.kind for it in status.problems] == [ProblemKind.ANSWER_FAILED]


STEP = np.arange(1, 501)
COSINE = (1 + np.cos(np.pi * STEP / 1000)) / 2


def planned(folder, total_steps, rate=None, **config):
    write_csv(folder / "metrics.csv", loss=power_law(500), **({} if rate is None else {"lr": 1e-3 * rate}))
    (folder / "config.json").write_text(json.dumps({"max_steps": 1000} | config))
    return snapshot_of([str(folder)], Settings(total_steps=total_steps)).by_name()[0]


@pytest.mark.parametrize(
    ("rate", "config", "assumes", "words"),
    [
        (np.ones(500), {}, "continuation", "at the present learning rate"),
        (np.minimum(STEP / 50, 1), {}, "continuation", "with a decay likely"),
        (COSINE, {"lr_scheduler_type": "cosine"}, "continuation", "goes on falling from 50% of its peak"),
        (np.maximum(1 - STEP / 505, 0), {}, "continuation", "already decayed"),
        (None, {"lr_scheduler_type": "cosine"}, "stretched", "the config's cosine decay"),
        (STEP / 1000, {}, "stretched", "still warming up"),
        (None, {}, "stretched", "no learning rate is logged"),
    ],
)
def test_another_plan_says_what_it_assumes(tmp_path, rate, config, assumes, words):
    status = planned(tmp_path, 4000, rate, **config)
    assert run_document(status)["plan_change"] == {"own_plan": 1000, "assumes": assumes}
    sentence = dict(facts_about(status, time.time()))["Plan"]
    assert sentence.startswith("4,000 steps in place of 1,000 assumes") and words in sentence
    assert not plan_assumption(planned(tmp_path, 1000, rate, **config))


def test_the_engine_does_what_the_sentence_says(tmp_path):
    """Halfway through its own plan, a cosine is at half its peak. An eighth into one that is stretched, near it."""
    logged = planned(tmp_path, 4000, COSINE).forecast.prediction.features.schedule
    named = planned(tmp_path, 4000, lr_scheduler_type="cosine").forecast.prediction.features.schedule
    assert logged.future.max() < logged.rate == pytest.approx(0.5, abs=0.01)
    assert named.rate == pytest.approx(0.96, abs=0.01)
