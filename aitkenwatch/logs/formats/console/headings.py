"""Lines that hold no metric, but say where the lines under them belong: `Epoch 3/10`, `Evaluating at step 500`."""

from aitkenwatch.logs.formats.console import labels
from aitkenwatch.logs.formats.console.counters import Count, Position
from aitkenwatch.logs.formats.console.mentions import Phrase, Sentence
from aitkenwatch.logs.model.measures import is_bookkeeping
from aitkenwatch.logs.model.names import without_role, words

_EPOCH_SETTINGS = frozenset(("max", "num", "total", "warmup", "every", "per"))
_BEGINNINGS = frozenset(("start", "starts", "started", "starting", "begin", "begins", "beginning"))
_MOST_WORDS_BEFORE = 11
"""Tuned: a logger's prefix has up to this many words. More are a sentence that mentions an epoch."""


def _phrases_around(sentence: Sentence, count: Count) -> tuple[list[Phrase], list[Phrase]]:
    before: list[Phrase] = []
    after: list[Phrase] = []
    side = before
    for mention in sentence.mentions:
        side += filter(None, (*mention.prose, mention.label))
        if mention is count.mention:
            side = after
    return before, after + sentence.ending


def _heads_an_epoch(count: Count, before: list[Phrase], after: list[Phrase]) -> bool:
    named = words(" ".join(count.mention.label))
    is_a_setting = not _EPOCH_SETTINGS.isdisjoint(named[-2:]) or (
        named[-2:-1] == ("start",) and count.mention.is_linked
    )
    if is_a_setting or not count.is_sure or sum(map(len, before)) > _MOST_WORDS_BEFORE:
        return False
    if not after:
        return True
    if len(count.mention.label) == 1 and all(is_bookkeeping(" ".join(phrase)) for phrase in after):
        # As in `Epoch: 03 | Time: 0m 12s`.
        return True
    remark = set(without_role(" ".join(after[0]))) - set(words(count.word))
    return remark <= _BEGINNINGS and (bool(remark) or len(after) == 1)


def _heads_a_step(count: Count, before: list[Phrase], after: list[Phrase]) -> bool:
    """`Step 500` alone, or an evaluation at it. In `eval step 3`, it is the evaluation that is being counted."""
    mention = count.mention
    if not count.word or not count.is_sure or "_" in count.word.removeprefix("global_"):
        return False
    if len(mention.label) > 1 and mention.label[-2].lower() in ("at", "after"):
        return labels.last_role_in(mention.label) == "validation"
    if len(mention.label) > 1:
        return False
    if after:
        return labels.role_in_prose(after[0][0]) == "validation" and len(after) == 1
    # `step: 10` alone is more often a line of a config.
    return len(before) == 1 and (not mention.is_linked or bool(mention.number["total"]))


def is_heading(sentence: Sentence, position: Position) -> bool:
    if len(position.counts) != 1:
        return False
    ((what, count),) = position.counts.items()
    before, after = _phrases_around(sentence, count)
    if any(map(labels.is_announcement, after)):
        return False
    return _heads_an_epoch(count, before, after) if what == "epoch" else _heads_a_step(count, before, after)
