"""Decides each series' kind and role: first by its name and its stream, then by the other series of its run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.model.limits import MAX_SERIES
from aitkenwatch.logs.model.names import PART, WHOLE, Kind, Meaning, Role, meaning_of, roles_in, words
from aitkenwatch.logs.model.series import Series

_SUM_NAMES: dict[Role, str] = {"train": "train/loss (sum)", "validation": "val/loss (sum)"}
_FEWEST_WITH_A_TOTAL = 3
"""Derived: a total and two parts."""
_POINTS_COMPARED = 20
_PRINTED_PRECISION = 0.005
"""Tuned: values that are printed with three digits add up to within this share."""


@lru_cache(maxsize=MAX_SERIES)
def name_and_meaning(
    logged_name: str, stream: str = "", stream_role: Role | None = None, has_finished: bool = False
) -> tuple[str, Meaning]:
    """What a series is called in its run, and what it is. `has_finished` is whether its stream ever came to an end."""
    name = logged_name
    kind, role, rank = meaning_of(name)
    # A tag like `loss`, or `Training vs. Validation Loss`, leaves the role to the stream.
    if stream and len(set(roles_in(name))) != 1:
        name = f"{stream}/{name}"
        role = stream_role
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


def _total_among(parts: list[Series]) -> Series | None:
    """`model/loss` beside `model/aux_loss` is the total, and so is a part that equals all the others together."""
    for part in parts:
        others = [other for other in parts if other is not part]
        is_plain = meaning_of(part.name.rpartition("/")[2]).rank == WHOLE
        if is_plain and all(set(words(part.name)) < set(words(other.name)) for other in others):
            return part
    if len(parts) < _FEWEST_WITH_A_TOTAL:
        return None
    count = min(_POINTS_COMPARED, *map(len, parts))
    values = np.array([part.value[:count] for part in parts])
    with np.errstate(all="ignore"):
        is_half = np.isclose(2 * values, values.sum(axis=0), rtol=_PRINTED_PRECISION, atol=0).all(axis=1)
    (halves,) = np.nonzero(is_half)
    return parts[halves[0]] if len(halves) == 1 and count > 1 else None


def _sums(all_parts: list[Series], losses: list[Series]) -> dict[str, Series]:
    """Where a role has parts of a loss and no total, their sum is the loss."""
    sums = {}
    for role, name in _SUM_NAMES.items():
        parts = [part for part in all_parts if part.role == role]
        if len(parts) < 2 or _has_total([loss for loss in losses if loss.role == role]):
            continue
        if total := _total_among(parts):
            sums[total.name] = replace(total, rank=WHOLE)
        elif total := _sum_of(parts, name):
            sums[name] = total
    return sums


def _is_logged_with(score: Series, loss: Series) -> bool:
    return abs(len(loss) - len(score)) <= 1 and bool(loss.step[0] == score.step[0])


def _validation_scores(bare_scores: list[Series], losses: list[Series]) -> dict[str, Series]:
    """A score with no role is from validation if it is logged apart from training, or its framework says so."""
    training_losses = [loss for loss in losses if loss.role == "train"]
    if not training_losses:
        return {}
    found = {}
    for score in bare_scores:
        beside_training = any(_is_logged_with(score, loss) for loss in training_losses)
        if not beside_training or frameworks.is_from_validation(score.name):
            found[score.name] = replace(score, role="validation")
    return found


def completed(series: Mapping[str, Series]) -> dict[str, Series]:
    """All of a run's series, with what no single one shows: the sums of parts, and the roles of bare scores."""
    losses, bare_scores = [], []
    loss_kind, score_kind = Kind.LOSS, Kind.SCORE
    for it in series.values():
        if it.kind is loss_kind:
            losses.append(it)
        elif it.kind is score_kind and it.role is None:
            bare_scores.append(it)
    whole = dict(series)
    if bare_scores:
        whole |= _validation_scores(bare_scores, losses)
    if parts := [loss for loss in losses if loss.rank == PART]:
        whole |= _sums(parts, losses)
    return whole
