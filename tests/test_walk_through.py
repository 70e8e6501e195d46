"""The manual's first page, followed as a reader would: what it shows is what the commands print."""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.helpers import COMMAND, ROOT, cli, environment

PAGE = (ROOT / "docs/start.md").read_text(encoding="utf-8")
NUMBER = re.compile(r"\d+(?:\.\d+)?")
LEFT_OUT = "..."
SLACK = 0.02
"""Chosen: another machine's arithmetic may move a last digit."""


def words_of(line):
    return NUMBER.sub("#", line).split()


def reads_as(printed, shown):
    if words_of(printed) != words_of(shown):
        return False
    ours, theirs = ([float(number) for number in NUMBER.findall(line)] for line in (printed, shown))
    return ours == pytest.approx(theirs, rel=SLACK)


def assert_shows(output, shown):
    printed = iter(output.splitlines())
    for line in shown:
        assert line == LEFT_OUT or any(reads_as(it, line) for it in printed), f"{line}\nis not in\n{output}"


@contextmanager
def started(command, folder):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=environment(), stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_the_page_shows_what_its_commands_print(tmp_path):
    blocks = [block.splitlines() for block in re.findall(r"(?s)```console\n\$ (.*?)```", PAGE)]
    (training, paused), *questions, (watching, _) = [(shlex.split(first)[1:], shown) for first, *shown in blocks]
    stops = re.search(r"(?s)```text\n(.*?)```", PAGE)[1].splitlines()
    with started([sys.executable, ROOT / training[0]], tmp_path) as job:
        assert_shows(job.stdout.readline(), paused)
        for arguments, shown in questions:
            assert_shows(cli(*arguments, cwd=tmp_path, PYTHONUTF8="1").stdout, shown)
        with started([*COMMAND, *watching], tmp_path) as daemon:
            assert '"event": "found"' in daemon.stdout.readline()
            print(file=job.stdin, flush=True)
            printed = [job.stdout.readline().strip() for _ in stops]
    # The epoch at which each stops depends on the machine's pace.
    assert sorted(line.rpartition(" ")[0] for line in printed) == [line.rpartition(" ")[0] for line in stops]
