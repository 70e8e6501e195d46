"""Real runs to fit on, read from the three kinds of folder that docs/accuracy.md describes."""

import csv
import gzip
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.run_curves import Metric, Role, RunCurves

Table = dict[str, Floats]


@dataclass(frozen=True)
class RealRun:
    source: str
    """The repository that published it."""
    corpus: str
    family: str
    """Runs of one source and family are siblings."""
    curves: RunCurves


def _index(folder: Path) -> list[dict[str, str]]:
    with (folder / "index.csv").open(newline="", encoding="utf-8") as index:
        return list(csv.DictReader(index))


def _table(folder: Path, row: dict[str, str]) -> Table:
    with gzip.open(folder / f"{row['id']}.csv.gz", "rt", encoding="utf-8") as file:
        header, *lines = csv.reader(file)
    cells = np.array([[float(cell or "nan") for cell in line] for line in lines])
    return dict(zip(header, cells.T, strict=True))


def _curve(table: Table, column: str) -> Curve:
    step, rate = table["step"], table.get("lr")
    if rate is not None:
        logged = np.isfinite(rate)
        rate = np.interp(step, step[logged], rate[logged]) if logged.any() else None
    measured = np.isfinite(table[column])
    return Curve(table[column][measured], step[measured], None if rate is None else rate[measured])


def _score(table: Table, column: str, mode: str, ceiling: float | None) -> Metric:
    return Metric(_curve(table, column), role="score", mode="max" if mode == "max" else "min", ceiling=ceiling)


def _losses(table: Table, columns: dict[Role, str]) -> list[Metric]:
    return [Metric(_curve(table, column), role=role) for role, column in columns.items() if column in table]


def _real_run(row: dict[str, str], corpus: str, family: str, metrics: list[Metric]) -> Iterator[RealRun]:
    """Nothing, if no series is long enough to be cut. The series come as a user's row would rank them."""
    if usable := [metric for metric in metrics if len(metric.measured) > MIN_POINTS]:
        usable.sort(key=lambda metric: ("validation", "train", "score").index(metric.role))
        yield RealRun(row["source"], corpus, family, RunCurves(usable[0], others=tuple(usable[1:])))


def read_curves(folder: Path) -> Iterator[RealRun]:
    by_run = defaultdict(list)
    for row in _index(folder):
        by_run[row["run"]].append(row)
    for rows in by_run.values():
        metrics = [
            Metric(_curve(_table(folder, row), "loss"), role="train" if row["kind"] == "train" else "validation")
            for row in rows
        ]
        yield from _real_run(rows[0], "curves", family=min(row["column"] for row in rows), metrics=metrics)


def read_runs(folder: Path) -> Iterator[RealRun]:
    for row in _index(folder):
        table = _table(folder, row)
        score = _score(table, "score", row["mode"], ceiling=float(row["ceiling"]) if row["ceiling"] else None)
        losses = _losses(table, {"validation": "val_loss", "train": "train_loss"})
        metrics = [score, *(loss.until(score.curve.step[-1]) for loss in losses)]
        yield from _real_run(row, "runs", family=row["score_column"], metrics=metrics)


def read_sweeps(folder: Path) -> Iterator[RealRun]:
    for row in _index(folder):
        sweep = _table(folder, row)
        is_a_share = row["mode"] == "max" and row["domain"] != "rl"
        ceiling = (100.0 if np.nanmax(sweep["value"]) > 1 else 1.0) if is_a_share else None
        for run in np.unique(sweep["run"]):
            table = {name: column[sweep["run"] == run] for name, column in sweep.items()}
            if row["metric"].endswith("loss"):
                metrics = _losses(table, {"validation": "value", "train": "train"})
            else:
                metrics = _losses(table, {"validation": "val_loss", "train": "train"})
                metrics.append(_score(table, "value", row["mode"], ceiling))
            yield from _real_run(row, "sweeps", family=row["id"], metrics=metrics)


def read_corpora(folder: Path) -> list[RealRun]:
    """Whichever of `curves`, `runs` and `sweeps` the folder holds."""
    readers = {"curves": read_curves, "runs": read_runs, "sweeps": read_sweeps}
    runs = [run for name, read in readers.items() if (folder / name).is_dir() for run in read(folder / name)]
    if not runs:
        raise ValueError(f"{folder} holds no runs in a folder named {', '.join(readers)}")
    return runs
