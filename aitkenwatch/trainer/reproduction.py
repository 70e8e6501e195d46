"""The papers' experiments: their printed figures beside what our own runs give."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.aitken.family import Floats
from aitkenwatch.trainer.problems import BUILT_IN, DATA, Problem
from aitkenwatch.trainer.training import Recipe, errors_of

SEEDS = {"alphanumeric": 0, "car": 4}
"""Of seeds 0 to 9, car's fourth comes closest to the paper's run."""
SHIPPED_CURVES = DATA / "curves.npz"
HYBRID_SEEDS = 20
HYBRID_TARGETS = {"mackey-glass": (1.2e-5, 200), "dow-jones": (4.2e-4, 100)}
"""The mean squared error to reach, and the most epochs."""


def printed_tables(problem: str) -> dict[str, Any]:
    tables: dict[str, Any] = json.loads((DATA / "printed_tables.json").read_text())[problem]
    return tables


def hybrid_curves(name: str, problem: Problem, seeds: int = HYBRID_SEEDS) -> dict[str, Floats]:
    """Errors by seed and epoch, for LM and the hybrid from equal starting weights. A run that ends early stays put."""
    epochs, curves = HYBRID_TARGETS[name][1], {}
    for output in ("linear", "logistic"):
        for algorithm in ("lm", "lm-ls"):
            recipes = (Recipe(algorithm, seed, epochs, logistic_output=output == "logistic") for seed in range(seeds))
            runs = (errors_of(problem, recipe) for recipe in recipes)
            curves[f"{name} {output} {algorithm}"] = np.array(
                [np.pad(it, (0, epochs + 1 - len(it)), "edge") for it in runs]
            )
    return curves


def retrained_curves() -> dict[str, Floats]:
    curves = {name: errors_of(BUILT_IN[name](), Recipe(seed=seed)) for name, seed in SEEDS.items()}
    return curves | hybrid_curves("mackey-glass", BUILT_IN["mackey-glass"]())


def shipped_curves() -> dict[str, Floats]:
    with np.load(SHIPPED_CURVES) as stored:
        return {name: stored[name].astype(np.float64) for name in stored.files}


def epochs_to(target: float, curves: Floats) -> Floats:
    """For each seed; infinite where the target was not reached."""
    return np.where((curves <= target).any(axis=1), (curves <= target).argmax(axis=1), np.inf)


@dataclass(frozen=True)
class Comparison:
    """Rows of the paper's figures, each followed by ours. Ours use the paper's own form of the invariant estimator."""

    forecasts: list[list[float]]
    """Table II: from, to, then true, Aitken and invariant errors."""
    stages: list[list[float]]
    """Table III: from, true stages, then Aitken's and the invariant count, rounded down as printed."""
    limits: list[list[float]]
    """Table IV: stage, then Aitken's and the invariant limit."""
    stops: list[list[float]]
    """Table V, for the naive, Aitken and invariant rules: stage and error."""
    tolerance: float


def compare(problem: str, errors: Floats) -> Comparison:
    printed = printed_tables(problem)
    methods = aitken.estimate(errors, "aitken"), aitken.estimate(errors, "paper")
    forecasts = [
        [n, m, *theirs, errors[m], *(it.error_at(m)[n] for it in methods)] for n, m, *theirs in printed["forecasts"]
    ]
    stages = [
        [n, m - n, *(np.inf if it is None else it for it in theirs),
         *(np.floor(it.trajectory.stage_of(errors[m])[n] - n) for it in methods)]
        for n, m, _, *theirs in printed["stages"]
    ]  # fmt: skip
    limits = [[n, *theirs, *(it.limit[n] for it in methods)] for n, *theirs in printed["limits"]]
    tolerance = printed["tolerance"]
    rules = aitken.naive_rule(errors, tolerance), *(aitken.limit_rule(it, tolerance) for it in methods)
    stops = [
        [*theirs, *((np.inf, np.nan) if (stop := aitken.first_stage_of(rule)) is None else (stop, errors[stop]))]
        for theirs, rule in zip(printed["stops"], rules, strict=True)
    ]
    return Comparison(forecasts, stages, limits, stops, tolerance)
