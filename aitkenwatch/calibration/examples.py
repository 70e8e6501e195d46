"""Cuts complete curves into questions with known answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aitkenwatch.aitken.family import Floats
from aitkenwatch.calibration.simulator import Specimen, log_uniform
from aitkenwatch.engine.features import KNOTS, Situation, situation_of
from aitkenwatch.engine.stages import MIN_POINTS, part_means, stages_of
from aitkenwatch.engine.truth import true_heights

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Examples:
    inputs: Singles
    answers: Singles
    """The height at each knot and then the best height to come, in the network's unit; NaN where unknown."""
    scale: Singles
    planned: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Examples":
        return Examples(self.inputs[rows], self.answers[rows], self.scale[rows], self.planned[rows])

    @staticmethod
    def joined(parts: list["Examples"]) -> "Examples":
        return Examples(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))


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


def draw_examples(rng: Generator, draw: Callable[[Generator], Specimen], count: int, cuts: int) -> Examples:
    """Cut drawn curves at `cuts` random places each, with and without their plan, until there are `count`."""
    rows: list[tuple[Floats, Floats, float, bool]] = []
    while len(rows) < count:
        specimen = draw(rng)
        for _ in range(cuts):
            planned = bool(rng.random() < 0.7)
            share = rng.uniform(0.1, 0.99) if rng.random() < (0.85 if planned else 0.6) else log_uniform(rng, 0.01, 0.3)
            seen = specimen.curve.until(specimen.curve.step_at(share))
            if not MIN_POINTS <= len(seen) < len(specimen.curve):
                continue
            train = None if specimen.train is None else specimen.train.until(seen.step[-1])
            train_stages = stages_of(train) if train is not None and len(train) >= MIN_POINTS else None
            plan = float(specimen.curve.step[-1]) if planned else None
            situation = situation_of(stages_of(seen), plan, specimen.validation, train_stages)
            rows.append((situation.inputs.astype(np.float32), _answers(situation, specimen), situation.scale, planned))
    inputs, answers, scale, has_plan = zip(*rows[:count], strict=True)
    assert len(answers[0]) == len(KNOTS) + 1
    return Examples(np.array(inputs), np.array(answers, np.float32), np.array(scale, np.float32), np.array(has_plan))
