"""What many tests need: curves, logs on disk and the command line as a real process."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "aitkenwatch"]


def environment(**extra):
    return {name: value for name, value in os.environ.items() if not name.startswith("AITKENWATCH_")} | extra


def cli(*arguments, cwd=None, **variables):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment(**variables), timeout=120)


def report(*arguments):
    """The runs of `report --json`, by name."""
    done = cli("report", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return {run["name"]: run for run in json.loads(done.stdout)["runs"]}


def power_law(count, floor=2.0, size=5.0, index=0.5, noise=0.01, seed=0):
    clean = floor + size * np.arange(1, count + 1) ** -index
    return clean * np.exp(noise * np.random.default_rng(seed).standard_normal(count))


def write_csv(path, age=0, **columns):
    """Columns of equal length, with steps from 1 unless `step` or `epoch` is among them. `age` is in seconds."""
    count = len(next(iter(columns.values())))
    if not {"step", "epoch"} & columns.keys():
        columns = {"step": range(1, count + 1)} | columns
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    if age:
        os.utime(path, (time.time() - age,) * 2)
    return path


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def eventually(condition, seconds=60):
    """Wait for something that another thread or process does. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
