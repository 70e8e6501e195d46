"""Small invented logs, each shaped like a kind of real one that is easy to misread, against their known readings."""

import json
from pathlib import Path

import pytest

from aitkenwatch.monitor import Settings, snapshot_of
from aitkenwatch.views.document import dumps, run_document

HOME = Path(__file__).parents[1] / "fixtures" / "wild"
CASES = json.loads((HOME / "expected.json").read_text(encoding="utf-8"))


def is_like(found, wanted):
    on_axis = wanted["last_step"] is None or abs(found["last_step"] - wanted["last_step"]) <= 1
    last = wanted["last_value"]
    same_end = found["last_value"] == (last if last is None else pytest.approx(last, rel=1e-4))
    return (found["role"], found["points"]) == (wanted["role"], wanted["points"]) and on_axis and same_end


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_its_reading(case):
    statuses = snapshot_of([str(HOME / case["case"])], Settings()).runs.values()
    runs = [json.loads(dumps(run_document(status))) for status in statuses]
    assert len(runs) == case.get("runs", 1)
    for run in runs:
        assert run["verdict"] not in case.get("wrong_verdicts", ["diverged"])
        assert run["total_steps"] not in case.get("wrong_plans", [])
    if "runs" in case or case["doubtful"]:
        return
    (run,) = runs
    for wanted in case["series"]:
        assert any(is_like(found, wanted) for found in run["series"]), wanted["name"]
    (metric,) = (series for series in run["series"] if series["name"] == run["metric"])
    assert any(is_like(metric, wanted) for wanted in case["series"])
    if case["planned_steps"]:
        assert run["total_steps"] == pytest.approx(case["planned_steps"], abs=1)
