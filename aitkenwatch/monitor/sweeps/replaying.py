"""Replays the finished runs of a sweep under each pruning rule."""

from dataclasses import dataclass, replace

from aitkenwatch.monitor.place import Sweep
from aitkenwatch.monitor.sweeps.judging import Judgement
from aitkenwatch.monitor.watched import COMPLETE
from aitkenwatch.sweep import Outcome, Progress, Trial, replay

MOST_RUNS = 60
"""Chosen: a replay ranks the sweep at each point of each run, so its cost grows as the square of this."""


@dataclass(frozen=True, kw_only=True)
class Replay:
    sweep: Sweep
    runs: int
    """How many were replayed."""
    winner: str
    outcomes: dict[int, list[Outcome]]
    """By the number of runs that train at once."""
    doubt: str | None
    """How some runs differ from the winner, if not all are known to be comparable. The replay takes them to be."""


def _as_finished(trials: list[Trial]) -> list[Trial]:
    """With no plan, the length that the sweep's longest run reached is taken for one."""
    longest = max(trial.step for trial in trials)
    finished = []
    for trial in trials:
        plan = trial.total_steps or longest
        progress = Progress.FINISHED if trial.step >= COMPLETE * plan else Progress.CUT_SHORT
        finished.append(replace(trial, total_steps=plan, progress=progress))
    return finished


def replay_of(sweep: Sweep, judgement: Judgement, keep: int, workers: int | None) -> Replay | None:
    """By default both one at a time and all at once. None if fewer than two runs are over."""
    # Only a plan shows that a run is unfinished: a log just copied here looks as fresh as a live one.
    over = [run for run, it in enumerate(judgement.trials) if len(it.loss) and not (it.live and it.total_steps)]
    if len(over) < 2:
        return None
    winner = min(over, key=lambda run: judgement.trials[run].best)
    # In a fixed random order: names sort by their params, and so by their results.
    over.sort(key=lambda run: judgement.trials[run].lot)
    sample = set([run for run in over if run != winner][: MOST_RUNS - 1])
    chosen = [run for run in over if run == winner or run in sample]
    trials = _as_finished([judgement.trials[run] for run in chosen])
    return Replay(
        sweep=sweep,
        runs=len(trials),
        winner=judgement.trials[winner].key,
        outcomes={count: replay(trials, count, keep) for count in ([workers] if workers else [1, len(trials)])},
        doubt=next(filter(None, (judgement.heats.doubt(run, winner) for run in chosen)), None),
    )
