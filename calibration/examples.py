"""Cuts complete runs into questions with known answers, through the engine's own preparation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from aitkenwatch.engine.curves.regimes import in_regime
from aitkenwatch.engine.curves.run_curves import Role, RunCurves
from aitkenwatch.engine.model.features import KNOTS, Features
from aitkenwatch.engine.model.forecaster import questions_about
from aitkenwatch.engine.model.inputs import Question, inputs_of
from aitkenwatch.engine.model.mixture import Array
from aitkenwatch.engine.model.outcome import BEST_LEVEL, ENDS, Outcome, outcome_of
from calibration.draws import happens, log_uniform

TOLERANCES = np.array([0.003, 0.01, 0.02, 0.05])
"""Shares of the best level: the tolerances that people use, at which the risk must be most exact."""
_PLANNED = 0.7
_CUTS_PER_RUN = 2
_SHOWN: dict[Role, dict[Role, float]] = {
    "train": {"validation": 0.3, "score": 0.3},
    "validation": {"train": 0.9, "score": 0.5},
    "score": {"train": 0.9, "validation": 0.9},
}
"""Tuned: for a series of each role, the chance that each other series is shown beside it, if the run has it."""
_ENDS_WITH_THE_RUN = 0.95
"""A series that stops before this share of the plan has no final value."""
_SPENT_RATE = 0.1
"""Tuned: a run whose rate has fallen under this share of its peak would have stayed where it ended."""


class Answers(NamedTuple):
    """In units."""

    curve: Array
    curve_known: Array
    ends: Array
    ends_known: Array
    tolerances: Array
    """Where the best level would lie if it gained each of TOLERANCES."""


class Examples(NamedTuple):
    inputs: Array
    answers: Answers
    is_score: Array


def stacked(rows: Sequence[Array]) -> Array:
    """Named tuples of arrays, nested or not, as one whose arrays have a new first axis."""
    if isinstance(rows[0], tuple):
        return type(rows[0])(*map(stacked, zip(*rows, strict=True)))
    return np.array(rows)


def answers_of(features: Features, outcome: Outcome, whole: RunCurves) -> Answers:
    rate = whole.metric.curve.lr
    has_settled = rate is not None and rate[-1] < _SPENT_RATE * rate.max()
    curve_known = (np.arange(len(KNOTS)) < outcome.knots_reached) | has_settled
    return Answers(
        curve=outcome.curve.astype(np.float32),
        curve_known=curve_known,
        ends=outcome.ends.astype(np.float32),
        ends_known=(np.arange(ENDS) == BEST_LEVEL) | curve_known[-1],
        tolerances=features.units_of_gain(TOLERANCES * abs(features.direction.turn(features.best))).astype(np.float32),
    )


def outcome_in(features: Features, whole: RunCurves) -> Outcome | None:
    """Of the complete run's metric."""
    curve = whole.metric.measured
    if not len(curve) or (features.planned and curve.step[-1] < whole.metric.curve.step_at(_ENDS_WITH_THE_RUN)):
        return None
    return outcome_of(features, features.direction.as_loss(curve))


def cut(whole: RunCurves, share: float, planned: bool) -> RunCurves | None:
    """The run as the stop policy would hand it to the model at this share of its steps. None if that is too early."""
    seen = whole.until(whole.metric.curve.step_at(share))
    if not seen.metric.has_enough:
        return None
    return in_regime(replace(seen, total_steps=whole.step if planned else None))


def _examples_at_a_cut(rng: Generator, whole: RunCurves) -> Iterator[Examples]:
    """One for each series of the run."""
    planned = happens(rng, _PLANNED)
    is_early = happens(rng, 0.08 if planned else 0.2)
    seen = cut(whole, log_uniform(rng, 0.01, 0.3) if is_early else rng.uniform(0.08, 0.99), planned)
    if seen is None:
        return
    [question] = questions_about([seen])
    every = {seen.metric.role: question.series, **question.evidence}
    for metric in whole.every_metric:
        series = every.get(metric.role)
        if series is None or series.planned != planned:
            continue
        about = whole.about(metric)
        if (outcome := outcome_in(series, about)) is None:
            continue
        shown = [role for role, chance in _SHOWN[metric.role].items() if role in every and happens(rng, chance)]
        yield Examples(
            inputs=inputs_of([Question(series, {role: every[role] for role in shown})])[0].astype(np.float16),
            answers=answers_of(series, outcome, about),
            is_score=metric.role == "score",
        )


def draw_examples(rng: Generator, draw: Callable[[Generator], RunCurves], count: int) -> Examples | None:
    """About `count` examples from the runs that `draw` gives. None if they are all too short to be cut."""
    rows: list[Examples] = []
    for _ in range(2 * count):
        whole = draw(rng)
        for _ in range(_CUTS_PER_RUN):
            rows += _examples_at_a_cut(rng, whole)
        if len(rows) >= count:
            break
    return stacked(rows) if rows else None
