"""Complete real sweeps, and variations on them to learn from."""

import csv
import gzip
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from aitkenwatch.aitken.family import Floats
from aitkenwatch.sweep.contest import Whole
from aitkenwatch.sweep.params import rate_among
from aitkenwatch.sweep.table import MOST_COLUMNS
from aitkenwatch.sweep.trial import Param

MEASURED_RUNS = 40
"""A replay that is measured takes this many of a sweep's runs."""
_CRASHED_SHARE = 0.9
"""A run with under this share of the usual number of points has crashed."""


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Arrays have a row for each run and a column for each point. NaN stands for no value."""

    loss: Floats
    """The ranked series, turned so that lower is better."""
    training_loss: Floats
    rate: Floats
    params: Sequence[dict[str, Param]]
    name: str = "simulated"
    source: str = "simulated"
    rises: bool = False

    @property
    def owner(self) -> str:
        """Two repositories of one owner may share code and habits, so they are held out together."""
        return self.source.partition("/")[0]

    @property
    def set_rate(self) -> Floats:
        return np.array([rate_among(params) for params in self.params])

    def with_runs(self, runs: Whole) -> "Sweep":
        params = [self.params[run] for run in runs]
        return replace(
            self, loss=self.loss[runs], training_loss=self.training_loss[runs], rate=self.rate[runs], params=params
        )

    def with_points(self, count: int, share: float = 1.0) -> "Sweep":
        """Evenly spaced over the first `share` of each run."""
        points = _spaced(round(share * self.loss.shape[1]), count)
        return replace(
            self, loss=self.loss[:, points], training_loss=self.training_loss[:, points], rate=self.rate[:, points]
        )

    def one_series(self) -> "Sweep":
        """All that a pruner is told."""
        nothing = np.full(self.loss.shape, np.nan)
        return replace(self, training_loss=nothing, rate=nothing, params=[{}] * len(self.loss))

    def shuffled(self, order: int) -> "Sweep":
        """The runs of one measured replay, in the order in which they start."""
        rng = np.random.default_rng(zlib.crc32(self.name.encode()) + order)
        return self.with_runs(rng.permutation(len(self.loss))[:MEASURED_RUNS])


def _spaced(length: int, count: int) -> Whole:
    return np.asarray(np.ceil(np.arange(1, count + 1) * length / count).astype(np.intp) - 1)


def _number_or_text(text: str) -> Param:
    try:
        return float(text)
    except ValueError:
        return text


def _read_params(path: Path) -> dict[str, dict[str, Param]]:
    if not path.exists():
        return {}
    with path.open(newline="", encoding="utf-8") as file:
        rows = {row.pop("run"): row for row in csv.DictReader(file)}
    return {run: {name: _number_or_text(text) for name, text in row.items() if text} for run, row in rows.items()}


def _read_sweep(folder: Path, entry: dict[str, str]) -> Sweep:
    runs: dict[str, dict[float, list[float]]] = defaultdict(dict)
    with gzip.open(folder / f"{entry['id']}.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            if row["value"]:
                runs[row["run"]][float(row["step"])] = [
                    float(row.get(name) or "nan") for name in ("value", "train", "lr")
                ]
    usual = np.median([len(points) for points in runs.values()])
    laid = []
    for points in runs.values():
        logged = [points[step] for step in sorted(points)]
        if len(logged) < _CRASHED_SHARE * usual:
            logged += [[np.nan] * 3] * (int(usual) - len(logged))
        # Runs may log at other steps, or for longer, so each is laid on the shares of its own length.
        laid.append(np.array(logged)[_spaced(len(logged), min(MOST_COLUMNS, int(usual)))])
    value, training_loss, rate = np.where(np.isfinite(laid), laid, np.nan).transpose(2, 0, 1)
    params = _read_params(folder / f"{entry['id']}.params.csv")
    rises = entry["mode"] == "max"
    return Sweep(
        loss=-value if rises else value,
        training_loss=training_loss,
        rate=rate,
        params=[params.get(run, {}) for run in runs],
        name=entry["id"],
        source=entry["source"],
        rises=rises,
    )


def read_corpus(folder: Path) -> list[Sweep]:
    """`index.csv` gives each sweep's `id`, `source` and `mode`.

    `ID.csv.gz` has the columns `run`, `step`, `value` and, where logged, `train` and `lr`. `ID.params.csv` has `run`
    and the hyper-parameters, and may be absent.
    """
    with (folder / "index.csv").open(newline="", encoding="utf-8") as index:
        return [_read_sweep(folder, entry) for entry in csv.DictReader(index)]


def weights_of(sweeps: Sequence[Sweep]) -> Floats:
    """A source weighs as the square root of its number of sweeps."""
    counts = Counter(sweep.source for sweep in sweeps)
    weights = np.array([counts[sweep.source] ** -0.5 for sweep in sweeps])
    return np.asarray(weights / weights.sum())


def run_count(rng: Generator) -> int:
    """How many runs a sweep is taken to have. A pruner is not told, so this is its prior."""
    return int(rng.integers(4, 20) if rng.random() < 0.25 else rng.integers(20, 49))


def vary(rng: Generator, sweep: Sweep) -> Sweep:
    """Another sweep that its owner might have run: other runs, a shorter plan, fewer points or another measure."""
    if rng.random() < 0.15 and np.isfinite(sweep.training_loss).mean() > 0.5:
        sweep = replace(sweep, loss=sweep.training_loss, training_loss=np.full(sweep.loss.shape, np.nan))
    runs = np.argsort(np.fmin.reduce(sweep.loss, axis=1))
    if rng.random() < 0.3:
        # A narrower search, as a second sweep is.
        runs = runs[: max(8, int(len(runs) * rng.uniform(0.2, 0.8)))]
    count = min(run_count(rng), max(4, round(len(runs) * rng.uniform(0.6, 1.0))))
    sweep = sweep.with_runs(rng.permutation(runs)[:count])
    length = sweep.loss.shape[1]
    kept = length if rng.random() < 0.6 else int(rng.integers(min(length, 8), length + 1))
    points = kept if rng.random() < 0.6 else int(rng.integers(min(kept, 8), kept + 1))
    return sweep.with_points(points, share=kept / length)
