import json
import os
import subprocess
import sys

import numpy as np
import pytest

from aitkenwatch import __version__
from aitkenwatch.cli.program import COMMANDS
from tests.engine.test_verdicts import SETTLED
from tests.helpers import ROOT, cli, power_law, report, write_csv


@pytest.fixture
def runs(tmp_path):
    write_csv(tmp_path / "runs/good/log.csv", loss=power_law(200), elapsed=np.arange(200) * 3)
    write_csv(tmp_path / "runs/[bold]\x1b[2Jnan/log.csv", loss=[*power_law(50), *[np.nan] * 15])
    return tmp_path / "runs"


def test_json_is_strict_and_keeps_its_names(runs):
    done = cli("report", runs, "--json", "--total-steps", 1000)
    document = json.loads(done.stdout, parse_constant=pytest.fail)
    broken, good = document["runs"]
    assert (document["schema"], document["problems"]) == (1, [])
    assert (broken["verdict"], broken["stop"], broken["series"][0]["last_value"]) == ("diverged", True, None)
    assert (
        good.items()
        >= {
            "name": "good",
            "path": f"{runs}/good",
            "state": "running",
            "metric": "loss",
            "step": 200,
            "limit": None,
        }.items()
    )
    assert good["final"]["low"] < good["final"]["value"] < good["current"]
    assert good["final"]["step"] == good["total_steps"] == 1000
    assert good["seconds_remaining"] == 3 * good["steps_remaining"] == 3 * good["stages_remaining"]


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_pipe_gets_the_report_with_names_as_text(runs, encoding):
    said = cli(runs, PYTHONIOENCODING=encoding).stdout
    assert "STOP [bold]\\x1b[2Jnan diverged" in said
    assert "\x1b" not in said
    assert "good improving: About" in said


def test_check_exits_three_only_for_a_running_run(runs):
    assert cli("report", runs, "--check").returncode == 3
    for log in runs.rglob("*.csv"):
        os.utime(log, (0, 0))
    assert cli("report", runs, "--check").returncode == 0


def test_options_come_from_the_environment_unless_given(runs):
    for arguments, plan in (([], 500), (["--total-steps", 700], 700)):
        done = cli("report", runs / "good", *arguments, AITKENWATCH_TOTAL_STEPS="500", AITKENWATCH_JSON="1")
        assert json.loads(done.stdout)["runs"][0]["total_steps"] == plan


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["report", "missing"], 1, "missing: no such file"),
        (["report", "empty"], 1, "no training logs found"),
        (["report", "prices.csv"], 1, "--metric"),
        (["report", "runs", "--metric", "odd"], 1, "--metric takes one of loss"),
        (["explain", "runs"], 1, "holds 2 runs"),
        (["explain", "runs/good", "--at", 999], 1, "outside the log"),
        (["report", "runs", "--tolerance", "x"], 2, "tolerance must be"),
        (["report", "runs", "--pattern", "("], 2, "--pattern"),
        (["daemon", "runs", "--on", "x"], 2, "not one of"),
        (["daemon", "runs", "--stop-file", "../x"], 2, "plain file name"),
        (["train", "dow-jones"], 1, "needs --data"),
        (["report", "runs", "missing"], 1, "missing: does not exist"),
        ([], 2, "usage"),
    ],
)
def test_bad_input_names_its_cause(runs, arguments, code, words):
    (runs.parent / "empty").mkdir()
    write_csv(runs.parent / "prices.csv", price=[1, 2, 3])
    done = cli(*arguments, cwd=runs.parent)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (code, True, False), done.stderr


def test_explain_at_an_earlier_step():
    said = cli("explain", ROOT / "sample_logs/papers/alphanumeric", "--at", 150).stdout
    assert "0.5495 at step 150 of 600" in said
    assert "the invariant estimator itself" in said
    rows = {line.split()[0]: line for line in said.splitlines() if line.startswith(("Aitken", "Extended", "Invariant"))}
    assert (rows["Invariant"].endswith("yes"), rows["Aitken"].endswith("yes"), len(rows)) == (True, False, 3)


def test_backtest(tmp_path):
    for seed in range(3):
        write_csv(tmp_path / f"slow{seed}/log.csv", 10**6, loss=power_law(300, seed=seed, noise=0.002))
    write_csv(tmp_path / "settled/log.csv", 10**6, loss=SETTLED)
    document = json.loads(cli("backtest", tmp_path, "--json").stdout)
    overall, stop = document["overall"], document["runs"][0]["stop"]
    assert overall["forecasts"] == 16
    assert overall["aitkenwatch"]["mean_error"] < overall["last_value"]["mean_error"] / 2
    assert (stop["verdict"], stop["saved"] > 0.2, stop["cost"] < 0.01) == ("converged", True, True)
    assert "PLAIN AITKEN" in cli("backtest", tmp_path).stdout


def test_the_demo_reaches_a_stop_and_decides_its_sweep():
    printed = cli("demo").stdout
    assert "STOP paper converged" in printed
    assert "6 settings × 3 seeds · val_acc" in printed
    assert "lr=0.1 width=32 leads." in printed
    assert "cannot win: stopping" in printed


def test_every_sample_log_is_read():
    found = report(ROOT / "sample_logs")
    assert len(found) > 4
    assert all(run["final"] or run["verdict"] == "diverged" for run in found.values())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert "aitkenwatch " in cli(command, "--help").stdout.split("\nexample")[1]


def test_version_and_completion():
    assert cli("--version").stdout == f"aitkenwatch {__version__}\n"
    script = cli("completion", "bash").stdout
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0


def test_headless_commands_load_nothing_heavy_and_the_library_sets_nothing(runs):
    script = f"""
import os, sys
before = dict(os.environ)
import aitkenwatch.cli.commands.daemon, aitkenwatch.cli.commands.wait
from aitkenwatch import forecast, load
from aitkenwatch.cli import main
main(["report", "--json", {str(runs)!r}])
assert dict(os.environ) == before
assert not {{"textual", "rich", "scipy", "numba", "apprise", "prometheus_client", "google.protobuf"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize("command", ["report", "explain", "backtest"])
@pytest.mark.parametrize("giant", [-1.7e308, 1.7e308])
def test_a_loss_at_the_edge_of_float64_is_read_like_any_other(tmp_path, command, giant):
    write_csv(tmp_path / "edge/log.csv", 10**6, loss=[*power_law(30), *giant * np.linspace(0.5, 1, 30)])
    done = cli(command, tmp_path / "edge")
    assert (done.returncode, done.stderr, "internal error" in done.stdout) == (0, "", False)
