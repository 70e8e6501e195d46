"""Replays a finished sweep: what pruning would have saved, and whether the winner would have survived."""

from bisect import insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aitkenwatch.sweep.inputs import LEAST_GAIN
from aitkenwatch.sweep.judge import Judge
from aitkenwatch.sweep.table import MOST_COLUMNS
from aitkenwatch.sweep.trial import WORST, Progress, Trial

MEDIAN_STARTUP_TRIALS = 5
HALVING_REDUCTION = 4
"""Optuna's defaults for its median and successive-halving pruners."""

Rule = Callable[[Mapping[str, Trial], Mapping[str, int]], Iterable[str]]
"""From every trial that has started, and how many checks each live one has had, to the keys to prune."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What one rule would have done."""

    rule: str
    spent: float
    """The share of the sweep's steps that were run."""
    pruned_at: Mapping[str, float]
    """The step at which each pruned trial was stopped, by key."""
    winner: str
    """The key of the trial with the best value when nothing is pruned."""
    winner_survived: bool
    """Whether that value was still reached."""
    best: float
    """The best value that was reached, in the metric's own unit."""
    regret: float
    """The share of the gain from tuning, which is the median run's best less the winner's, that was lost."""

    @property
    def saved(self) -> float:
        return 1 - self.spent


def _by_chance(keep: int) -> Rule:
    def prune(started: Mapping[str, Trial], checks: Mapping[str, int]) -> list[str]:
        return [trial.key for trial in Judge(list(started.values()), keep).outclassed()]

    return prune


def _by_the_median(started: Mapping[str, Trial], checks: Mapping[str, int]) -> Iterable[str]:
    finished = [trial.loss for trial in started.values() if trial.progress is Progress.FINISHED and len(trial.loss)]
    if len(finished) >= MEDIAN_STARTUP_TRIALS:
        for key in checks:
            then = [np.interp(started[key].step, loss.step, loss.loss) for loss in finished]
            if started[key].best > np.median(then):
                yield key


def _by_halving() -> Rule:
    rungs: dict[int, list[float]] = defaultdict(list)
    rung_checks = {HALVING_REDUCTION**rung for rung in range(MOST_COLUMNS)}

    def prune(started: Mapping[str, Trial], checks: Mapping[str, int]) -> Iterable[str]:
        for key, check in checks.items():
            if check in rung_checks:
                loss = started[key].loss.loss
                value = float(loss[-1]) if len(loss) else WORST
                insort(rungs[check], value)
                if value > rungs[check][max(len(rungs[check]) // HALVING_REDUCTION - 1, 0)]:
                    yield key

    return prune


def _check_steps(trial: Trial) -> list[float]:
    steps = trial.metric.curve.step
    count = min(len(steps), MOST_COLUMNS)
    return [float(steps[-(-check * len(steps) // count) - 1]) for check in range(1, count + 1)]


def play(trials: Sequence[Trial], workers: int, rule: Rule) -> dict[str, Trial]:
    """Each trial as it was when it ended. Every worker advances by one check at a time."""
    whole = {trial.key: trial for trial in trials}
    steps = {trial.key: _check_steps(trial) for trial in trials}
    queue = deque(whole)
    started: dict[str, Trial] = {}
    checks: dict[str, int] = {}
    while queue or checks:
        while queue and len(checks) < workers:
            checks[queue.popleft()] = 0
        for key in list(checks):
            checks[key] += 1
            if checks[key] == len(steps[key]):
                started[key] = whole[key]
                del checks[key]
            else:
                started[key] = whole[key].until(steps[key][checks[key] - 1])
        for key in list(rule(started, checks)):
            started[key] = replace(started[key], progress=Progress.CUT_SHORT)
            del checks[key]
    return started


def regret_of(reached: float, bests: Sequence[float]) -> float:
    """`bests` holds each run's best when nothing is pruned. All are losses."""
    lost = reached - min(bests)
    if lost <= 0:
        return 0.0
    gain = max(float(np.median([best for best in bests if best < WORST])) - min(bests), LEAST_GAIN * abs(min(bests)))
    return lost / max(gain, lost)


def replay(trials: Sequence[Trial], workers: int, keep: int = 1) -> list[Outcome]:
    """Ours first, then the median rule and ASHA. The trials start in the order given, `workers` at a time."""
    if workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}")
    trials = [replace(trial, progress=Progress.CUT_SHORT) if trial.live else trial for trial in trials]
    trials = [trial for trial in trials if trial.step > 0]
    if not any(len(trial.loss) for trial in trials):
        raise ValueError("no run of the sweep has logged a value")
    winner = min(trials, key=lambda trial: trial.best)
    outcomes = []
    for name, rule in (("aitkenwatch", _by_chance(keep)), ("median rule", _by_the_median), ("ASHA", _by_halving())):
        ended = play(trials, workers, rule)
        reached = min(trial.best for trial in ended.values())
        outcomes.append(
            Outcome(
                rule=name,
                spent=sum(trial.step for trial in ended.values()) / sum(trial.step for trial in trials),
                pruned_at={trial.key: ended[trial.key].step for trial in trials if ended[trial.key] is not trial},
                winner=winner.key,
                winner_survived=reached <= winner.best,
                best=winner.sign * reached,
                regret=regret_of(reached, [trial.best for trial in trials]),
            )
        )
    return outcomes
