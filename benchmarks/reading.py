"""Reading and forecasting once, in CPU seconds. Each figure is the median of runs interleaved with the peer's."""

import subprocess
import sys
import timeit
from functools import partial
from statistics import median

import numpy as np

from aitkenwatch import forecast
from benchmarks.processes import AITKENWATCH, peak_mib_of, rust_load_seconds, seconds_of
from benchmarks.workloads import curve

REPEATS = 7
REPORT = (*AITKENWATCH, "report", "--json")
LOAD = """
import sys, time, numpy
from aitkenwatch import load
began = time.process_time()
points = sum(numpy.isfinite(s.value).sum() for run in load(sys.argv[1]) for s in run.series.values())
print(time.process_time() - began)
"""


def _beside(ours, theirs):
    pairs = [(ours(), theirs()) for _ in range(REPEATS)]
    seconds, peer = map(median, zip(*pairs, strict=True))
    return f"{seconds:.2f} s against {peer:.2f} s: {median(peer / own for own, peer in pairs):.1f}x"


def _load_seconds(folder):
    return float(subprocess.check_output([sys.executable, "-c", LOAD, folder]))


def _report_seconds(folder):
    return seconds_of(*REPORT, folder)


def load(logs):
    for name in ("scalars", "tensors", "sweep", "wide", "grouped", "images", "histos", "tiny"):
        yield (
            f"load {name}, Rust loader",
            _beside(partial(_load_seconds, logs(name)), partial(rust_load_seconds, logs(name))),
        )


def report(logs):
    sweep, table = logs("sweep"), next(logs("csv").rglob("*.csv"))
    pandas = partial(seconds_of, sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", table)
    yield "report csv, pandas", _beside(partial(_report_seconds, table), pandas)
    yield "report sweep, Rust loader", _beside(partial(_report_seconds, sweep), partial(rust_load_seconds, sweep))
    for name in ("json-lines", "console", "trainer-state", "mlflow-files", "mlflow-sqlite", "wandb", "chatty"):
        yield f"report {name}", f"{median(_report_seconds(logs(name)) for _ in range(3)):.2f} s"


def scale(logs):
    for name in ("scalars", "scalars-x10", "sweep", "sweep-x10", "images", "images-x10"):
        seconds = median(_report_seconds(logs(name)) for _ in range(3))
        yield f"report {name}", f"{seconds:.2f} s, {peak_mib_of(*REPORT, logs(name)):.0f} MiB"


def commands(logs):
    """On a grid of 27 runs of 60 epochs."""
    grid = logs("grid")
    for words in ("backtest", "report", "report --format csv", "report --baseline t0 --deadline 1h --target 0.5"):
        yield words, f"{median(seconds_of(*AITKENWATCH, *words.split(), grid) for _ in range(3)):.2f} s"
    yield "explain", f"{median(seconds_of(*AITKENWATCH, 'explain', grid / 't0') for _ in range(3)):.2f} s"


def forecasting(_):
    for count in (1_000, 1_000_000):
        loss, step = curve(np.random.default_rng(0), count).astype(float), np.arange(1.0, count + 1)
        seconds = median(timeit.repeat(partial(forecast, loss, step, total_steps=2 * count), number=1, repeat=51))
        yield f"forecast of {count:,} points", f"{1000 * seconds:.2f} ms"
