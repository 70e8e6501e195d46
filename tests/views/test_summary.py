"""The labelled figures of one run."""

import json
import time

import numpy as np
import pytest

from aitkenwatch.monitor import Settings, snapshot_of
from aitkenwatch.stop_files import Record, write_record
from aitkenwatch.views.document import run_document
from aitkenwatch.views.report import print_report
from aitkenwatch.views.summary import facts_about
from tests.helpers import power_law, write_csv


def read(folder, **settings):
    [status] = snapshot_of([str(folder)], Settings(**settings)).runs.values()
    return run_document(status), dict(facts_about(status, time.time()))


def test_a_limit_is_shown_only_where_there_is_one(tmp_path):
    write_csv(tmp_path / "noisy/metrics.csv", loss=power_law(200))
    write_csv(tmp_path / "clean/metrics.csv", loss=power_law(200, noise=0))
    assert "Limit" not in read(tmp_path / "noisy")[1]
    assert read(tmp_path / "clean")[1]["Limit"].startswith("2.000")


def test_a_target_near_the_forecast_is_not_out_of_reach(tmp_path):
    write_csv(tmp_path / "metrics.csv", loss=power_law(200))
    final = read(tmp_path, total_steps=1000)[0]["final"]["value"]
    _, facts = read(tmp_path, total_steps=1000, target=final - 0.001)
    assert facts["Target"].endswith("likely by step 1,000, a coin flip") and "reach" not in str(facts)


def test_it_says_which_checkpoint_to_keep_and_why(tmp_path):
    step = np.arange(10, 401, 10)
    write_csv(tmp_path / "metrics.csv", step=step, val_loss=1 + ((step - 220) / 300) ** 2)
    assert read(tmp_path, total_steps=400)[1]["Keep"] == "step 220, the best by val_loss; no checkpoint was found"
    for saved in (100, 200, 300):
        (tmp_path / f"checkpoint-{saved}").mkdir()
    assert read(tmp_path)[1]["Keep"] == f"{tmp_path}/checkpoint-200, the best saved by val_loss"


@pytest.mark.parametrize("has_a_plan", [True, False])
def test_a_stopped_run_says_what_that_saved(tmp_path, has_a_plan):
    now = time.time()
    write_csv(tmp_path / "metrics.csv", loss=power_law(400), timestamp=now - 6 * np.arange(400)[::-1])
    if has_a_plan:
        (tmp_path / "config.json").write_text(json.dumps({"max_steps": 1000}))
    assert read(tmp_path)[0]["stopped"] is None
    write_record(str(tmp_path), Record(time=now + 1, step=400, verdict="converged", reason="Flat.", saved="last.pt"))
    document, facts = read(tmp_path)
    assert document["stopped"] == {
        "time": now + 1,
        "step": 400,
        "verdict": "converged",
        "reason": "Flat.",
        "checkpoint": "last.pt",
        "steps_saved": 600 if has_a_plan else None,
        "seconds_saved": 3600 if has_a_plan else None,
    }
    saved = ", which saved 60% of the plan (600 steps, 1h00)" * has_a_plan
    assert facts["Stopped"] == f"at step 400 (converged){saved}; it wrote last.pt"


def test_a_level_past_the_best_is_called_smoothed_and_the_loss_is_named_beside_a_score(tmp_path):
    loss = power_law(40, noise=0.002)
    loss[-3:] += 0.012
    write_csv(tmp_path / "metrics.csv", val_loss=loss, val_acc=1 / power_law(40, noise=0.002))
    document, facts = read(tmp_path, total_steps=200)
    assert document["current"] < document["best"]["value"]
    assert facts["Now"] == f"val_loss {document['current']:.3f} (smoothed) at step 40 of 200"
    assert document["reason"].startswith("val_loss has about ")


def test_a_report_names_the_checkpoint_of_a_run_that_goes_on(tmp_path, capsys):
    write_csv(tmp_path / "metrics.csv", val_loss=power_law(40))
    (tmp_path / "checkpoint-30").mkdir()
    print_report(snapshot_of([str(tmp_path)], Settings(total_steps=400)))
    assert f"keep {tmp_path}/checkpoint-30." in " ".join(capsys.readouterr().out.split())
