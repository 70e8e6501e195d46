"""Makes one account of a run that is logged in several formats."""

from dataclasses import replace

from aitkenwatch.logs.formats import trust_rank
from aitkenwatch.logs.model.facts import NO_FACTS, Facts
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.model.run import best_of
from aitkenwatch.logs.runs.agreement import Agreement, agreement_of
from aitkenwatch.logs.runs.comparisons import curves_in
from aitkenwatch.logs.runs.contents import Contents

_LAG_SECONDS = 5.0
"""Tuned: formats written this close together are of one attempt."""
_LAG_POINTS = 2
_UP_TO_DATE_SHARE = 0.9
"""Tuned: writers flush at different moments, so one with this share of the points, less a few, is up to date."""


def _is_left_over(contents: Contents, newest: Contents) -> bool:
    """Whether a format holds what remains of an earlier attempt, like the checkpoints in a folder used again."""
    if contents.modified > newest.modified - _LAG_SECONDS:
        return False
    if best_of(newest.series.values(), Kind.LOSS, "train") is None:
        return False
    if contents.progress < newest.progress:
        was_resumed = bool(newest.resumed_at) and not newest.facts.finished
        return contents.facts.finished and was_resumed
    if contents.progress <= newest.progress + _LAG_POINTS:
        return False
    return agreement_of(curves_in(contents), curves_in(newest)) is Agreement.UNRELATED


def _merged_facts(most_trusted_first: list[Contents]) -> Facts:
    facts = NO_FACTS
    for contents in reversed(most_trusted_first):
        facts = facts.overlaid(contents.facts)
    # A checkpoint still holds the old plan when a run is resumed with a longer one.
    if facts.steps and facts.last_step and abs(facts.steps - facts.last_step) > 1:
        return replace(facts, last_step=None)
    return facts


def share_held(own: list[Contents], others: list[Contents]) -> float:
    """How much of the longest of the other logs these hold too. They were matched point by point, or else by step."""
    longest = max(others, key=lambda contents: contents.progress)
    theirs = best_of(longest.series.values(), Kind.LOSS, "train")
    shares = [contents.progress / longest.progress if longest.progress else 1.0 for contents in own]
    for contents in own:
        ours = best_of(contents.series.values(), Kind.LOSS, "train")
        if ours and theirs and ours.unit == theirs.unit != "row" and theirs.step[-1] > 0:
            shares.append(float(ours.step[-1] / theirs.step[-1]))
    return min(max(shares), 1.0)


def merged(by_format: list[Contents]) -> Contents:
    """The most trusted format that is up to date, with the sorts of series and the facts that only the others have."""
    if len(by_format) == 1:
        return by_format[0]
    newest = max(by_format, key=lambda contents: contents.modified)
    current = [contents for contents in by_format if not _is_left_over(contents, newest)]
    current.sort(key=lambda contents: trust_rank(contents.format))
    enough_progress = _UP_TO_DATE_SHARE * max(contents.progress for contents in current) - _LAG_POINTS
    leader = next(contents for contents in current if contents.progress >= enough_progress)

    series = dict(leader.series)
    for contents in current:
        sorts = {(it.kind, it.role) for it in series.values()}
        for name, other in contents.series.items():
            if (other.kind, other.role) not in sorts:
                series.setdefault(name, other)
    return replace(leader, series=series, facts=_merged_facts(current))
