"""Cuts complete curves into questions with known answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.calibration.simulator import Specimen, log_uniform
from aitkenwatch.engine.curves.stages import MIN_POINTS, part_means, stages_of
from aitkenwatch.engine.curves.truth import true_heights
from aitkenwatch.engine.model.features import Situation, situation_of
from aitkenwatch.engine.model.network import Singles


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


def _answers(situation: Situation, specimen: Specimen) -> Floats:
    stages, whole = situation.stages, specimen.curve
    heights = true_heights(situation, whole)
    if whole.lr is not None and whole.lr[-1] < 0.1 * whole.lr.max():
        # A run whose rate has died away would have stayed where it ended.
        heights[np.isnan(heights)] = stages.height(whole.final())
    future = whole.until(situation.knot_steps[-1] + 1e-9 * stages.span)[len(stages.curve) :]
    best_ahead = part_means(future, situation.part_width)[1].min() if len(future) else np.nan
    changes = np.append(heights - stages.level, stages.height(best_ahead) - stages.height(situation.best))
    return np.arcsinh(changes / situation.scale)


def situation_at(specimen: Specimen, share: float, planned: bool) -> Situation | None:
    seen = specimen.curve.until(specimen.curve.step_at(share))
    if not MIN_POINTS <= len(seen) < len(specimen.curve):
        return None
    train = None if specimen.train is None else specimen.train.until(seen.step[-1])
    train_stages = stages_of(train) if train is not None and len(train) >= MIN_POINTS else None
    plan = float(specimen.curve.step[-1]) if planned else None
    return situation_of(stages_of(seen), plan, specimen.validation, train_stages)


def draw_examples(rng: Generator, draw: Callable[[Generator], Specimen], count: int, cuts: int) -> Examples:
    """Cut drawn curves at `cuts` random places each, with and without their plan, until there are `count`."""
    rows: list[tuple[Singles, Floats]] = []
    while len(rows) < count:
        specimen = draw(rng)
        for _ in range(cuts):
            planned = bool(rng.random() < 0.7)
            share = rng.uniform(0.1, 0.99) if rng.random() < (0.85 if planned else 0.6) else log_uniform(rng, 0.01, 0.3)
            if situation := situation_at(specimen, share, planned):
                rows.append((situation.inputs.astype(np.float32), _answers(situation, specimen)))
    inputs, answers = zip(*rows[:count], strict=True)
    return Examples(np.array(inputs), np.array(answers, np.float32))
