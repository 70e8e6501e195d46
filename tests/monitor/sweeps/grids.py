"""Sweeps on disk. A run is given by the loss that it is heading for."""

import json

import numpy as np

from aitkenwatch.monitor import Settings, snapshot_of
from tests.helpers import power_law, write_csv

PLAN = 100
FLOORS = (1.0, 1.05, 1.5, 2.0, 3.0, 6.0)
RATES = (0.1, 0.03, 0.01, 0.003, 0.001, 0.0003)
DAY = 86_400


def write_run(folder, floor, config=None, points=40, series="val_loss", age=0, **more):
    loss = power_law(PLAN, floor=floor, size=2, noise=0.002, seed=round(floor * 1000))[:points]
    values = 1 / (1 + loss) if "acc" in series else loss
    log = write_csv(folder / "metrics.csv", age, **{series: values}, elapsed=60 * np.arange(points), **more)
    if config is not None:
        (folder / "config.json").write_text(json.dumps(config))
    return log


def write_grid(folder, **options):
    return [write_run(folder / f"lr={lr}", floor, **options) for lr, floor in zip(RATES, FLOORS, strict=True)]


def snapshot(folder, **settings):
    return snapshot_of([str(folder)], Settings(**{"total_steps": PLAN} | settings))


def statuses(folder, **settings):
    return {status.run.name: status for status in snapshot(folder, **settings).runs.values()}


def pruned(folder, **settings):
    runs = statuses(folder, prune=True, **settings)
    return {name for name, status in runs.items() if status.forecast.verdict == "outclassed"}


def members(folder, **settings):
    return sorted(sorted(sweep.keys) for sweep in snapshot(folder, **settings).sweeps.values())
