"""The whole fit, in order: examples, the network's members, the history network, and caution.

Everything is fitted once without each fold of the sources, and once on all of them.
"""

import logging
import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from aitkenwatch.engine.model.network import Network
from aitkenwatch.engine.model.parameters import Caution, Parameters
from calibration import members, weighing
from calibration.caution import fit_caution, held_out
from calibration.corpus import RealRun
from calibration.descent import Course, joined
from calibration.drawing import plain_examples, simulated_examples, varied_examples
from calibration.examples import Examples
from calibration.families import Trials, real_trials, simulated_trials
from calibration.folds import assign_folds

MEMBERS = 6
"""Tuned: each one more adds less, and costs time in every forecast."""
SIMULATED_JOBS, SIMULATED_EXAMPLES = 10, 30_000
"""For each job."""
VARIED_EXAMPLES, PLAIN_EXAMPLES, TRIALS = 700, 120, 250
"""For each source."""
SIMULATED_TRIALS = 4000
ALL = -1
"""Stands for a fold when nothing is left out."""

Result = TypeVar("Result")
_log = logging.getLogger(__name__)


class _Stream(IntEnum):
    """Each job has random numbers of its own, so that the result does not depend on the number of workers."""

    FOLDS = auto()
    SIMULATED = auto()
    VARIED = auto()
    PLAIN = auto()
    MEMBER = auto()
    TRIALS = auto()
    HISTORY = auto()


@dataclass(frozen=True)
class Rebuild:
    runs: Sequence[RealRun] = ()
    seed: int = 0
    effort: float = 1.0
    """Scales the examples and the steps."""
    members: int = MEMBERS
    without: tuple[str, ...] = ()
    """Groups of inputs to leave out, so as to measure what they contribute."""
    workers: int = 1

    def _seed(self, stream: _Stream, *places: int) -> list[int]:
        return [self.seed, stream, *(place - ALL for place in places)]

    def _scaled(self, count: int) -> int:
        return max(1, round(self.effort * count))

    def _course(self, course: Course) -> Course:
        return course._replace(steps=self._scaled(course.steps))

    def _in_processes(self, job: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> list[Result]:
        if self.workers == 1:
            return [job(*given) for given in arguments]
        # A fork would copy jax's threads in mid-flight.
        with ProcessPoolExecutor(self.workers, mp_context=multiprocessing.get_context("spawn")) as pool:
            return [future.result() for future in [pool.submit(job, *given) for given in arguments]]

    def _in_threads(self, job: Callable[[int], Result], places: Iterable[int]) -> dict[int, Result]:
        places = list(places)
        with ThreadPoolExecutor(self.workers) as pool:
            return dict(zip(places, pool.map(job, places), strict=True))

    @cached_property
    def fold_of(self) -> dict[str, int]:
        return assign_folds(np.random.default_rng(self._seed(_Stream.FOLDS)), (run.source for run in self.runs))

    @cached_property
    def folds(self) -> list[int]:
        """None, unless there are sources enough to leave some out."""
        folds = sorted(set(self.fold_of.values()))
        return folds if len(folds) > 1 else []

    def _runs_in(self, fold: int) -> list[RealRun]:
        return [run for run in self.runs if self.fold_of[run.source] == fold]

    def _for_each_fold(self, job: Callable[..., list[Examples]], stream: _Stream, count: int) -> dict[int, Examples]:
        folds = sorted(set(self.fold_of.values()))
        arguments = [(self._seed(stream, fold), self._runs_in(fold), self._scaled(count)) for fold in folds]
        drawn = self._in_processes(job, arguments)
        return {fold: joined(parts) for fold, parts in zip(folds, drawn, strict=True) if parts}

    @cached_property
    def simulated(self) -> Examples:
        _log.info("cutting simulated runs")
        count = self._scaled(SIMULATED_EXAMPLES)
        arguments = [(self._seed(_Stream.SIMULATED, job), count) for job in range(SIMULATED_JOBS)]
        examples: Examples = joined([it for parts in self._in_processes(simulated_examples, arguments) for it in parts])
        return examples

    @cached_property
    def varied(self) -> dict[int, Examples]:
        _log.info("cutting real runs")
        return self._for_each_fold(varied_examples, _Stream.VARIED, VARIED_EXAMPLES)

    @cached_property
    def plain(self) -> dict[int, Examples]:
        return self._for_each_fold(plain_examples, _Stream.PLAIN, PLAIN_EXAMPLES)

    @cached_property
    def networks(self) -> dict[int, Network]:
        """By the fold that each has not seen."""
        simulated, varied = self.simulated, self.varied
        real = joined(list(varied.values())) if varied else None
        fold_of_row = np.repeat(list(varied), [len(examples.inputs) for examples in varied.values()])

        def fit_member(member: int) -> dict[int, Network]:
            _log.info("fitting member %d of %d", member + 1, self.members)
            rng = np.random.default_rng(self._seed(_Stream.MEMBER, member))
            first = members.first_fit(rng, simulated, self._course(members.ON_SIMULATED), self.without)
            if real is None:
                return {ALL: first}
            return {
                fold: members.second_fit(
                    rng,
                    start=first,
                    simulated=simulated,
                    real=real,
                    real_rows=np.flatnonzero(fold_of_row != fold),
                    course=self._course(members.ON_BOTH[member % len(members.ON_BOTH)]),
                    without=self.without,
                )
                for fold in (ALL, *self.folds)
            }

        fitted = self._in_threads(fit_member, range(self.members)).values()
        return {fold: members.ensemble([member[fold] for member in fitted]) for fold in (ALL, *self.folds)}

    @cached_property
    def trials(self) -> dict[int, list[Trials]]:
        """Each fold's, forecast by the network that has not seen it. Those under ALL are simulated."""
        # Cutting trials asks nothing of the history network, so any network may stand in for it.
        bare = {fold: Parameters(network, network, Caution()) for fold, network in self.networks.items()}
        _log.info("cutting runs beside their siblings")
        arguments = [
            (self._seed(_Stream.TRIALS, fold), bare[fold], self._runs_in(fold), self._scaled(TRIALS))
            for fold in self.folds
        ]
        real = dict(zip(self.folds, self._in_processes(real_trials, arguments), strict=True))
        return real | {
            ALL: simulated_trials(self._seed(_Stream.TRIALS, ALL), bare[ALL], self._scaled(SIMULATED_TRIALS))
        }

    @cached_property
    def histories(self) -> dict[int, Network]:
        trials = self.trials
        _log.info("fitting the history network")

        def fit(left_out: int) -> Network:
            used = [it for fold, parts in trials.items() if fold == ALL or fold != left_out for it in parts]
            rng = np.random.default_rng(self._seed(_Stream.HISTORY, left_out))
            return members.ensemble([weighing.fit_history(rng, joined(used), self._course(weighing.COURSE))])

        return self._in_threads(fit, (ALL, *self.folds))

    @cached_property
    def parameters(self) -> dict[int, Parameters]:
        """By the fold that each has not seen. A fold's caution comes from the other folds alone."""
        networks, histories = self.networks, self.histories
        records = {
            fold: held_out(networks[fold], self.plain[fold], histories[fold], self.trials[fold])
            for fold in self.folds
            if fold in self.plain
        }
        return {
            fold: Parameters(
                network=network,
                history=histories[fold],
                caution=fit_caution([record for other, record in records.items() if other != fold]),
            )
            for fold, network in networks.items()
        }
