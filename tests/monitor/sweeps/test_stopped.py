"""A run that was stopped does not show how its sweep's runs end."""

import json
import time

import pytest

from aitkenwatch.monitor import Settings, snapshot_of
from aitkenwatch.stop_files import Record, write_record
from aitkenwatch.sweep import Progress
from tests.helpers import power_law, write_csv


@pytest.mark.parametrize(
    ("verdict", "plan", "progress"),
    [
        ("converged", 100, Progress.FINISHED),
        ("outclassed", 100, Progress.CUT_SHORT),
        ("converged", None, Progress.CUT_SHORT),
    ],
)
def test_a_stopped_run_is_whole_only_if_it_all_but_ran_its_plan(tmp_path, verdict, plan, progress):
    for number in range(3):
        folder = tmp_path / f"t{number}"
        write_csv(folder / "metrics.csv", val_loss=power_law(95, seed=number))
        (folder / "config.json").write_text(json.dumps({"lr": number + 1, "max_steps": plan}))
        write_record(str(folder), Record(time=time.time() + 1, step=95, verdict=verdict))
    [sweep] = snapshot_of([str(tmp_path)], Settings()).sweeps.values()
    assert [standing.trial.progress for standing in sweep.ranking.standings.values()] == [progress] * 3
