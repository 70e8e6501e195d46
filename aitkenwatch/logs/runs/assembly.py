"""Builds a run from its copies in each format, and adds what no single series shows: sums of parts, and roles."""

import os
from dataclasses import replace

import numpy as np

from aitkenwatch.logs import formats
from aitkenwatch.logs.model.names import PART, WHOLE, Kind, words
from aitkenwatch.logs.model.run import Run, Series
from aitkenwatch.logs.model.track import Facts
from aitkenwatch.logs.runs.copies import Copy, Splices
from aitkenwatch.logs.runs.grouping import Group
from aitkenwatch.logs.runs.twins import same_numbers

__all__ = ["Splices", "assemble"]

_NO_FACTS = Facts()
_LAG_SECONDS = 5.0
"""Copies written this close together are of one attempt."""


def _is_left_over(copy: Copy, newest: Copy) -> bool:
    """Whether a copy is what remains of an earlier attempt, like the checkpoints in a folder that is used again."""
    if copy.modified > newest.modified - _LAG_SECONDS or newest.run.training_loss is None:
        return False
    if copy.progress < newest.progress:
        return copy.run.facts.finished and not newest.run.facts.finished and bool(newest.run.resumed_at)
    return copy.progress > newest.progress + 2 and not same_numbers(copy.sources, newest.sources)


def _merged(copies: list[Copy]) -> Copy:
    """The most trusted copy that is up to date, given the sorts of series and the facts that only the others have."""
    newest = max(copies, key=lambda copy: copy.modified)
    copies = [copy for copy in copies if not _is_left_over(copy, newest)]
    copies.sort(key=lambda copy: formats.PREFERENCE.index(copy.sources[0].tail.format))
    furthest = max(copy.progress for copy in copies)
    leader = next(copy for copy in copies if copy.progress >= 0.9 * furthest - 2)
    run, facts = leader.run, Facts()
    for copy in reversed(copies):
        facts = facts.overlaid(copy.run.facts)
    for copy in copies:
        have = {(series.kind, series.role) for series in run.series.values()}
        for name, series in copy.run.series.items():
            if (series.kind, series.role) not in have:
                run.series.setdefault(name, series)
    # A checkpoint still holds the old plan when a run is resumed with a longer one.
    outdated = facts.steps and facts.last_step and abs(facts.steps - facts.last_step) > 1
    run.facts = replace(facts, last_step=None) if outdated else facts
    return leader


def _sum_of(parts: list[Series], name: str) -> Series | None:
    """Parts add up if they are logged at the same steps. The last row may be there for only some of them yet."""
    # Lightning logs each part twice, as `_step` and as `_epoch`.
    forms = [[it for it in parts if (words(it.name)[-1] == "epoch") == by_epoch] for by_epoch in (False, True)]
    parts = max(forms, key=len)
    count = min(map(len, parts), default=0)
    if len(parts) < 2 or max(map(len, parts)) > count + 1 or len({it.step[count - 1] for it in parts}) > 1:
        return None
    with np.errstate(all="ignore"):
        total = np.sum([series.value[:count] for series in parts], axis=0)
    return replace(min(parts, key=len), name=name, value=total, rank=WHOLE)


def _add_sums(run: Run, losses: list[Series]) -> None:
    """Where a role has parts of a loss and no total, their sum is the loss."""
    for role, name in (("train", "train/loss (sum)"), ("validation", "val/loss (sum)")):
        own = [series for series in losses if series.role == role]
        # A single point is a test pass or a closing figure, and no total.
        if len(own) < 2 or any(it.rank == WHOLE and (len(it) > 1 or len(it) == max(map(len, own))) for it in own):
            continue
        if total := _sum_of([series for series in own if series.rank == PART], name):
            run.series[name] = total


def _mark_validation_scores(run: Run, losses: list[Series]) -> None:
    """A score with no role is from validation if it is filed under `metrics/` or logged apart from training."""
    training = [series for series in losses if series.role == "train"]
    for series in run.series.values() if training else ():
        if series.kind is Kind.SCORE and series.role is None:
            beside_training = any(abs(len(it) - len(series)) <= 1 and it.step[0] == series.step[0] for it in training)
            if series.name.startswith("metrics/") or not beside_training:
                series.role = "validation"


def assemble(group: Group, name: str, config: Facts, splices: Splices) -> Run:
    copies = [Copy(sources, splices) for sources in group.copies]
    leader = copies[0] if len(copies) == 1 else _merged(copies)
    run = leader.run
    losses = [series for series in run.series.values() if series.kind is Kind.LOSS]
    _add_sums(run, losses)
    _mark_validation_scores(run, losses)
    tails = [source.tail for sources in group.copies for source in sources]
    damage = [
        f"{os.path.basename(tail.path)} is damaged near byte {tail.reader.damage[0]:,}; that part is skipped"
        for tail in tails
        if tail.reader.damage
    ]
    run.name, run.path, run.folder, run.shares_folder = name, group.path, group.folder, group.shares_folder
    run.facts = config if run.facts == _NO_FACTS else config.overlaid(run.facts)
    run.modified, run.problems = max(tail.modified for tail in tails), (*leader.notes, *damage)
    return run
