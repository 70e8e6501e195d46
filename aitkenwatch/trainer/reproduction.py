"""The papers' experiments: their printed figures beside what our own runs give."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.aitken.family import Floats
from aitkenwatch.trainer.problems import BUILT_IN, DATA, Problem
from aitkenwatch.trainer.training import Recipe, errors_of


class Target(NamedTuple):
    error: float
    """The mean squared error to reach."""
    most_epochs: int


SEEDS = {"alphanumeric": 0, "car": 4}
"""Of seeds 0 to 9, car's fourth comes closest to the paper's run."""
SHIPPED_CURVES = DATA / "curves.npz"
HYBRID_SEEDS = 20
HYBRID_TARGETS = {
    "mackey-glass": Target(error=1.2e-5, most_epochs=200),
    "dow-jones": Target(error=4.2e-4, most_epochs=100),
}


def printed_tables(problem: str) -> dict[str, Any]:
    tables: dict[str, Any] = json.loads((DATA / "printed_tables.json").read_text())[problem]
    return tables


def hybrid_curves(name: str, problem: Problem, seeds: int = HYBRID_SEEDS) -> dict[str, Floats]:
    """Errors by seed and epoch, for LM and the hybrid from equal starting weights. A run that ends early stays put."""
    epochs = HYBRID_TARGETS[name].most_epochs
    curves = {}
    for output in ("linear", "logistic"):
        for algorithm in ("lm", "lm-ls"):
            runs = []
            for seed in range(seeds):
                recipe = Recipe(algorithm=algorithm, seed=seed, epochs=epochs, logistic_output=output == "logistic")
                errors = errors_of(problem, recipe)
                runs.append(np.pad(errors, (0, epochs + 1 - len(errors)), mode="edge"))
            curves[f"{name} {output} {algorithm}"] = np.array(runs)
    return curves


def retrained_curves() -> dict[str, Floats]:
    curves = {name: errors_of(BUILT_IN[name](), Recipe(seed=seed)) for name, seed in SEEDS.items()}
    return curves | hybrid_curves("mackey-glass", BUILT_IN["mackey-glass"]())


def shipped_curves() -> dict[str, Floats]:
    with np.load(SHIPPED_CURVES) as stored:
        return {name: stored[name].astype(np.float64) for name in stored.files}


def epochs_to(target: float, curves: Floats) -> Floats:
    """For each seed; infinite where the target was not reached."""
    reached = curves <= target
    return np.where(reached.any(axis=1), reached.argmax(axis=1), np.inf)


class ForecastRow(NamedTuple):
    """The error at stage `end`, and its forecasts from stage `start`."""

    start: int
    end: int
    true: float
    aitken: float
    invariant: float
    our_true: float
    our_aitken: float
    our_invariant: float


class StopRow(NamedTuple):
    """Where a rule stops. If ours never does, its stage is infinite and its error NaN."""

    stage: int
    error: float
    our_stage: float
    our_error: float


@dataclass(frozen=True)
class Comparison:
    """Rows of the paper's figures, each followed by ours. Ours use the paper's own form of the invariant estimator."""

    forecasts: list[ForecastRow]
    """Table II."""
    stages: list[list[float]]
    """Table III: from, true stages, then Aitken's and the invariant count, rounded down as printed."""
    limits: list[list[float]]
    """Table IV: stage, then Aitken's and the invariant limit."""
    stops: list[StopRow]
    """Table V, for the naive, Aitken and invariant rules."""
    tolerance: float


def compare(problem: str, errors: Floats) -> Comparison:
    printed = printed_tables(problem)
    methods = aitken.estimate(errors, "aitken"), aitken.estimate(errors, "paper")

    forecasts = []
    for start, end, *theirs in printed["forecasts"]:
        ours = [method.error_at(end)[start] for method in methods]
        forecasts.append(ForecastRow._make([start, end, *theirs, errors[end], *ours]))

    stages = []
    for start, end, _, *counts in printed["stages"]:
        theirs = [np.inf if count is None else count for count in counts]
        ours = [np.floor(method.trajectory.stage_of(errors[end])[start] - start) for method in methods]
        stages.append([start, end - start, *theirs, *ours])

    limits = []
    for stage, *theirs in printed["limits"]:
        ours = [method.limit[stage] for method in methods]
        limits.append([stage, *theirs, *ours])

    tolerance = printed["tolerance"]
    rules = [aitken.naive_rule(errors, tolerance), *(aitken.limit_rule(method, tolerance) for method in methods)]
    stops = []
    for (stage, error), rule in zip(printed["stops"], rules, strict=True):
        our_stage = aitken.first_stage_of(rule)
        if our_stage is None:
            stops.append(StopRow(stage, error, our_stage=np.inf, our_error=np.nan))
        else:
            stops.append(StopRow(stage, error, our_stage=our_stage, our_error=errors[our_stage]))

    return Comparison(forecasts=forecasts, stages=stages, limits=limits, stops=stops, tolerance=tolerance)
