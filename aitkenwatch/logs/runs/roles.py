"""Decides each series' kind and role: first by its name and its stream, then by the other series of its run."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.model.names import PART, WHOLE, Kind, Meaning, Role, meaning_of, roles_in
from aitkenwatch.logs.model.series import Series
from aitkenwatch.logs.runs.locations import RunLog

_SUM_NAMES: dict[Role, str] = {"train": "train/loss (sum)", "validation": "val/loss (sum)"}


def name_and_meaning(logged_name: str, run_log: RunLog, has_finished: bool) -> tuple[str, Meaning]:
    """What a series is called in its run, and what it is. `has_finished` is whether its stream ever came to an end."""
    name = logged_name
    kind, role, rank = meaning_of(name)
    # A tag like `loss`, or `Training vs. Validation Loss`, leaves the role to the stream.
    if run_log.stream and len(set(roles_in(name))) != 1:
        name = f"{run_log.stream}/{name}"
        role = run_log.role
        if kind is Kind.OTHER or role is None:
            kind, _, rank = meaning_of(name)
    if has_finished and logged_name in frameworks.CLOSING_AVERAGES:
        kind = Kind.OTHER
    if kind is Kind.LOSS:
        role = role or "train"
    elif kind is not Kind.SCORE:
        role = None
    return name, Meaning(kind, role, rank)


def _has_total(losses: list[Series]) -> bool:
    """A single point beside longer series is a test pass or a closing figure, and no total."""
    longest = max(map(len, losses))
    return any(loss.rank == WHOLE and (len(loss) > 1 or longest == 1) for loss in losses)


def _sum_of(parts: list[Series], name: str) -> Series | None:
    """Parts add up if they are logged at the same steps. The last row may be there for only some of them yet."""
    by_epoch = [part for part in parts if frameworks.is_epoch_mean(part.name)]
    by_step = [part for part in parts if part not in by_epoch]
    parts = max(by_step, by_epoch, key=len)
    if len(parts) < 2:
        return None
    shortest = min(parts, key=len)
    count = len(shortest)
    if any(len(part) > count + 1 or part.step[count - 1] != shortest.step[-1] for part in parts):
        return None
    with np.errstate(all="ignore"):
        total = np.sum([part.value[:count] for part in parts], axis=0)
    return replace(shortest, name=name, value=total, rank=WHOLE)


def _sums(losses: list[Series]) -> dict[str, Series]:
    """Where a role has parts of a loss and no total, their sum is the loss."""
    sums = {}
    for role, name in _SUM_NAMES.items():
        own = [loss for loss in losses if loss.role == role]
        if len(own) < 2 or _has_total(own):
            continue
        total = _sum_of([loss for loss in own if loss.rank == PART], name)
        if total:
            sums[name] = total
    return sums


def _is_logged_with(score: Series, loss: Series) -> bool:
    return abs(len(loss) - len(score)) <= 1 and bool(loss.step[0] == score.step[0])


def _validation_scores(series: Mapping[str, Series], training_losses: list[Series]) -> dict[str, Series]:
    """A score with no role is from validation if it is logged apart from training, or its framework says so."""
    if not training_losses:
        return {}
    found = {}
    for name, score in series.items():
        if score.kind is Kind.SCORE and score.role is None:
            beside_training = any(_is_logged_with(score, loss) for loss in training_losses)
            if not beside_training or frameworks.is_from_validation(name):
                found[name] = replace(score, role="validation")
    return found


def completed(series: Mapping[str, Series]) -> dict[str, Series]:
    """All of a run's series, with what no single one shows: the sums of parts, and the roles of bare scores."""
    losses = [it for it in series.values() if it.kind is Kind.LOSS]
    training_losses = [loss for loss in losses if loss.role == "train"]
    return {**series, **_validation_scores(series, training_losses), **_sums(losses)}
