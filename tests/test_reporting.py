"""`aitkenwatch.report` gives the command's answers."""

import io
import json
import subprocess
import sys
import time
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from aitkenwatch import LogError, report
from aitkenwatch.cli import main
from aitkenwatch.cli.commands.report import command
from tests.helpers import ROOT, cli, power_law, write_csv

SWEEP = ROOT / "sample_logs/sweep"
FOLDERS = [
    folder
    for parent in (ROOT / "sample_logs", *(ROOT / "tests/fixtures").iterdir())
    if parent.is_dir()
    for folder in (parent, *sorted(parent.iterdir()))
    if folder.is_dir() and folder.name != "__pycache__"
]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: str(folder.relative_to(ROOT)))
def test_it_equals_the_command_on_every_folder(folder, capsys):
    main(["report", str(folder), "--json"])
    printed, result = json.loads(capsys.readouterr().out), report(folder)
    assert list(result) == printed["runs"] and result.problems == printed["problems"]
    assert list(result.sweeps.values()) == printed["sweeps"]
    assert repr(result) and result._repr_html_() and all(repr(run) for run in result)


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "train/loss", "mode": "min", "tolerance": "5%", "stage": 100},
        {"target": 0.2, "total_steps": 9000, "tolerance": 0.01},
        {"prune": True, "keep": 2, "same_task": True, "baseline": "wide-small-data", "exclude": "*high*"},
    ],
)
def test_it_takes_the_options_as_keywords(options):
    flags = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in options.items()]
    result = report(SWEEP, **options)
    assert result.to_json() == cli("report", SWEEP, "--json", *flags).stdout.strip() != report(SWEEP).to_json()
    assert result.to_markdown() == cli("report", SWEEP, "--format", "markdown", *flags).stdout
    printed = pd.read_csv(io.StringIO(cli("report", SWEEP, "--format", "csv", *flags).stdout))
    frame = pd.DataFrame(result.rows)
    assert list(frame) == list(printed)
    pd.testing.assert_frame_equal(frame.dropna(axis=1, how="all"), printed.dropna(axis=1, how="all"))


def test_no_option_that_changes_an_answer_is_missing():
    about_printing = {"paths", "output_format", "as_json", "chart", "check", "debug", "poll"}
    assert {param.name for param in command.params} - about_printing == set(report.__kwdefaults__)


def test_runs_are_objects_by_name():
    result = report(SWEEP)
    run = result["wide-small-data"]
    assert "wide-small-data" in result and len(result) == len(result.runs) > 1
    assert run.final.value == run["final"]["value"] == run.forecast.final.value
    assert run.metric in run.run.series and run.name in repr(result.sweeps[run.sweep].settings)
    assert "wide-small-data" in repr(result) and run.reason in repr(run)
    assert result.plot().axes and run.plot().axes
    with pytest.raises(KeyError, match=r"only .*wide-small-data"):
        result["typo"]
    with pytest.raises(AttributeError, match="no field 'typo'"):
        _ = run.typo


def test_a_deadline_may_be_text_a_time_or_a_length(tmp_path):
    write_csv(tmp_path / "metrics.csv", loss=power_law(100), timestamp=time.time() - 60 * np.arange(100)[::-1])
    for deadline in ("90m30s", timedelta(seconds=5430), datetime.now() + timedelta(seconds=5430)):
        [run] = report(tmp_path, deadline=deadline)
        assert run.deadline.step == 190


@pytest.mark.parametrize(
    "wrong",
    [{"target": np.nan}, {"total_steps": 0}, {"keep": 0}, {"mode": "up"}, {"deadline": 24}, {"pattern": "("}],
)
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))}: "):
        report(SWEEP, **wrong)


def test_what_is_not_found_raises(tmp_path):
    with pytest.raises(LogError, match="no such file"):
        report(tmp_path / "missing")
    with pytest.raises(LogError, match="no baseline"):
        report(SWEEP, baseline="typo")
    assert (report(tmp_path).rows, repr(report(tmp_path))) == ([], "No runs.")


def test_it_imports_nothing_heavy():
    script = (
        f"import sys, aitkenwatch; result = aitkenwatch.report({str(SWEEP)!r}); result.rows, repr(result);"
        "print({'textual', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"
