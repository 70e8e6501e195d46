"""Cuts complete curves into questions with known answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine import Metric, RunCurves
from aitkenwatch.engine.curves.smoothing import part_means
from aitkenwatch.engine.model.features import Features, features_of
from aitkenwatch.engine.model.inputs import inputs_of
from aitkenwatch.engine.model.network import Singles
from calibration.simulator import Specimen, log_uniform


@dataclass(frozen=True)
class Examples:
    inputs: Singles
    answers: Singles
    """The height at each knot and then the best height to come, in the network's unit; NaN where unknown."""

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Examples":
        return Examples(self.inputs[rows], self.answers[rows])

    @staticmethod
    def joined(parts: list["Examples"]) -> "Examples":
        return Examples(np.concatenate([it.inputs for it in parts]), np.concatenate([it.answers for it in parts]))


def _answers(features: Features, specimen: Specimen) -> Floats:
    smoothed, whole = features.smoothed, specimen.curve
    heights = features.true_heights(whole)
    if whole.lr is not None and whole.lr[-1] < 0.1 * whole.lr.max():
        # A run whose rate has died away would have stayed where it ended.
        heights[np.isnan(heights)] = smoothed.height(whole.final())
    future = whole.until(features.knot_steps[-1] + 1e-9 * smoothed.span)[len(smoothed.curve) :]
    best_ahead = part_means(future, features.part_width).loss.min() if len(future) else np.nan
    changes = np.append(heights - smoothed.level, smoothed.height(best_ahead) - smoothed.height(features.best))
    return np.arcsinh(changes / features.scale)


def cut_short(specimen: Specimen, share: float, planned: bool) -> RunCurves | None:
    """The run as the engine would be told of it at this share of its length."""
    seen = specimen.curve.until(specimen.curve.step_at(share))
    metric = Metric(seen, role="validation" if specimen.validation else "train")
    if not metric.has_enough or len(seen) == len(specimen.curve):
        return None
    return RunCurves(
        metric,
        others=() if specimen.train is None else (Metric(specimen.train),),
        total_steps=float(specimen.curve.step[-1]) if planned else None,
    )


def draw_examples(rng: Generator, draw: Callable[[Generator], Specimen], count: int, cuts: int) -> Examples:
    """Cut drawn curves at `cuts` random places each, with and without their plan, until there are `count`."""
    rows: list[tuple[Singles, Floats]] = []
    while len(rows) < count:
        specimen = draw(rng)
        for _ in range(cuts):
            planned = bool(rng.random() < 0.7)
            share = rng.uniform(0.1, 0.99) if rng.random() < (0.85 if planned else 0.6) else log_uniform(rng, 0.01, 0.3)
            if run := cut_short(specimen, share, planned):
                features = features_of(run)
                rows.append((inputs_of(features).astype(np.float32), _answers(features, specimen)))
    inputs, answers = zip(*rows[:count], strict=True)
    return Examples(np.array(inputs), np.array(answers, np.float32))
