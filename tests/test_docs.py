"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import click
import pytest

from aitkenwatch.cli.program import COMMANDS, program
from tests.helpers import ROOT, cli, environment, eventually

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(
    {
        line.partition(" && ")[0].partition("  #")[0].strip()
        for page in PAGES
        for block in re.findall(r"(?s)```sh\n(.*?)```", page.read_text())
        for line in block.splitlines()
        if line.startswith("aitkenwatch ")
    }
)
# The unusual logs that the examples name: a header, and the shape of a row.
NAMED_LOGS = {
    "runs/translation/metrics.csv": ("step,loss,val/bleu\n", "{step},{loss},{score}\n"),
    "results.txt": ("", "{step} 0 0 0 0 {loss}\n"),
    "log.csv": ("tokens,loss\n", "{step}000,{loss}\n"),
    "job.out": ("", "@{step} J={loss}\n"),
}


def command_named(name):
    return program.get_command(click.Context(program), name)


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_working_python_and_links(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_command_runs(example, tmp_path):
    arguments = shlex.split(example)[1:]
    if arguments[0] in ("daemon", "wait", "demo") and "--test-alert" not in arguments:
        assert command_named(arguments[0]).make_context(arguments[0], arguments[1:]).command.name == arguments[0]
        return
    shutil.copytree(ROOT / "sample_logs", tmp_path / "runs")
    (tmp_path / "sample_logs").symlink_to("runs")
    for name, (header, row) in NAMED_LOGS.items():
        rows = (row.format(step=step, loss=1 + 1 / step, score=40 - 30 / step) for step in range(1, 40))
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(header + "".join(rows))
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(command):
    assert re.search(r"examples?:\n.*aitkenwatch ", click.Context(command_named(command)).get_help())


def test_the_loop_that_forecasts_stops_itself():
    printed = subprocess.check_output([sys.executable, ROOT / "docs/recipes/forecast_in_loop.py"], text=True)
    assert printed.splitlines()[-1].startswith("converged: ")


def test_the_batch_script_lets_the_job_end_by_itself(tmp_path):
    job = ["aitkenwatch", "train", "xor", "--epochs", "100000000", "--out", "run"]
    path = f"{Path(sys.executable).parent}:{environment()['PATH']}"
    with subprocess.Popen(
        ["bash", ROOT / "docs/recipes/job.sbatch", "run", *job],
        cwd=tmp_path,
        env=environment(PATH=path),
        stdout=subprocess.PIPE,
        text=True,
    ) as script:
        first_event = script.stdout.readline()
        script.send_signal(signal.SIGUSR1)
        assert '"event": "found"' in first_event
        eventually(lambda: script.poll() is not None)
        assert "Stopped by the STOP file" in script.stdout.read()
    assert script.returncode == 0
    assert not (tmp_path / "run/STOP").exists()
