"""Real curves to fit on, and variations of them."""

import csv
import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.curves.curve import Curve
from calibration.simulator import Specimen, log_uniform


@dataclass(frozen=True)
class RealCurve:
    source: str
    metric: str
    """Curves of one source and metric are siblings."""
    specimen: Specimen


def read_corpus(folder: Path) -> list[RealCurve]:
    """Read `index.csv` (id, source, run, column, kind, has_lr) and one `<id>.csv.gz` (step, loss, lr) for each row."""
    with (folder / "index.csv").open(newline="", encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    curves = {}
    for row in rows:
        with gzip.open(folder / f"{row['id']}.csv.gz", "rt") as file:
            columns = range(3 if row["has_lr"] == "1" else 2)
            step, loss, *lr = np.loadtxt(file, delimiter=",", skiprows=1, usecols=columns, unpack=True)
        curves[row["id"]] = Curve(loss, step, *lr)
    training = {row["run"]: curves[row["id"]] for row in rows if row["kind"] == "train"}
    return [
        RealCurve(
            row["source"], row["column"], Specimen(curves[row["id"]], val, training.get(row["run"]) if val else None)
        )
        for row in rows
        for val in [row["kind"] == "val"]
    ]


def vary(rng: Generator, specimen: Specimen) -> Specimen:
    """Another run that might have been: bent, noisier, logged less often, cut short or without its rate."""
    power = log_uniform(rng, 0.55, 1.8) if rng.random() < 0.7 else 1.0
    offset = rng.uniform(-0.6, 1.5) if rng.random() < 0.4 else 0.0
    signed = rng.random() < 0.04
    hide_rate = rng.random() < 0.3
    first, last = specimen.curve.step[[0, -1]]
    lr = specimen.curve.lr
    annealed = lr is not None and lr[-1] < 0.5 * lr.max()
    end = first + (last - first) * rng.uniform(0.35, 1) if rng.random() < (0.1 if annealed else 0.4) else last

    def changed(curve: Curve) -> Curve:
        shortened = curve.until(end)
        curve = shortened if len(shortened) >= 16 else curve
        if len(curve) >= 50 and rng.random() < 0.35:
            every = int(log_uniform(rng, 2, len(curve) / 20))
            curve = curve[int(rng.integers(every)) :: every]
        loss = curve.loss
        if loss.min() > 0:
            loss = (loss + offset * loss.min()) ** power
            if rng.random() < 0.3:
                size = min(float(np.std(np.log(loss[len(loss) // 2 :]))), 0.5) * log_uniform(rng, 0.05, 1)
                loss = loss * np.exp(size * rng.standard_normal(len(loss)))
            if signed:
                loss = loss - np.median(loss) * log_uniform(rng, 1, 10)
        return Curve(loss, curve.step, None if hide_rate else curve.lr)

    train = changed(specimen.train) if specimen.train is not None and rng.random() < 0.85 else None
    return Specimen(changed(specimen.curve), specimen.validation, train)
