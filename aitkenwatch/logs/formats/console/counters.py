"""Which numbers on a line say where the run is: its step, its epoch and its fold."""

import re
from typing import NamedTuple

from aitkenwatch.logs.formats.columns import FALLBACK_STEP, label_column
from aitkenwatch.logs.formats.console.mentions import Mention, Phrase
from aitkenwatch.logs.model.names import Axis, axis_of, labels_a_fit, role_of, words

EPISODE = "episode"
"""It is the step of a line that has no other count of all the steps so far, and is a series too."""
_EPOCH = Axis("epoch", rank=0)
_STEP_WORD = Axis("step", rank=FALLBACK_STEP.rank - 1)
"""As in `after 100 steps`. It yields to any step that is named before its number."""
_COUNTS_ALL_STEPS = frozenset(("global", "total", "num", "current"))
_NEXT_WORD = re.compile(r"(?P<space> )?(?P<word>[A-Za-z]++)(?![\w/])(?P<own_number>[ :=#\[]*+\d)?")
_ANOTHER_COUNT = re.compile(r" *+\] *+\[ *+\d++ *+/")


class Field(NamedTuple):
    name: str
    start: int
    end: int


class Count(NamedTuple):
    axis: Axis
    mention: Mention
    word: str = ""
    """What it is called, if anything."""

    @property
    def is_sure(self) -> bool:
        """A config has `epochs: 7` and `batch: 16` too."""
        name = words(self.word)
        is_a_setting = name == ("batch",) or (bool(name) and name[-1].endswith("s") and name[0] != "global")
        return bool(self.mention.number["total"]) or not is_a_setting


def _counter_word(label: Phrase) -> str:
    """`Epoch(val)` and `mini-batch` count as `Epoch` and `batch` do, and `num updates` is one name."""
    named = [word for word in label[-3:] if word[0] != "("]
    if len(named) > 1 and role_of(named[-2]) is None and axis_of(last_two := " ".join(named[-2:])):
        return last_two
    return named[-1].removeprefix("mini-") if named else ""


def _named_count(mention: Mention) -> Count | None:
    word = mention.number["counted"] or _counter_word(mention.label)
    if word == "E" and mention.number["total"]:
        word = "epoch"
    axis = axis_of(word) if word else None
    if axis is None or axis.what == "wall":
        return None
    value = mention.number["value"]
    is_fractional_step = axis.what == "step" and "." in value.rstrip(".") and value[-1].isdigit() and "e" not in value
    return None if is_fractional_step else Count(axis, mention, word)


def _count_before_its_name(mention: Mention, has_subject: bool) -> Count | None:
    """As in `3/50epoch` and `loss after 100 steps: 0.5`. In `loss of 63 batches`, nothing is being counted."""
    following = _NEXT_WORD.match(mention.number.string, mention.number.end())
    axis = axis_of(following["word"]) if following else None
    if following is None or axis is None or axis.what == "wall":
        return None
    word = following["word"]
    if has_subject:
        is_its_name = mention.label[-1].lower() in ("at", "after")
    else:
        is_plainly_a_count = mention.number["total"] or not following["space"] or not mention.is_linked
        is_its_name = bool(is_plainly_a_count) and not following["own_number"]
    if not is_its_name:
        return None
    return Count(_EPOCH if axis.what == "epoch" else _STEP_WORD, mention, word)


def _bare_count(mention: Mention, has_metrics: bool) -> Count | None:
    """As in `120 train 3.2`, `[12]`, `[3/50][10/391]`, or a progress bar."""
    number, label = mention.number, mention.label
    line = number.string
    is_bracketed = mention.marks.endswith("[") and (not label or role_of(label[-1]) is not None or not has_metrics)
    if is_bracketed and not has_metrics and _ANOTHER_COUNT.match(line, number.end()):
        return Count(_EPOCH, mention)
    if number["total"]:
        is_on_a_bar = mention.marks.endswith("|") and "%|" in line
        is_a_count = is_bracketed or is_on_a_bar or not (label or has_metrics)
    elif is_bracketed:
        # After a word it is a process or a line of source, and after an epoch's bracket a number of batches.
        stands_alone = not line[: number.start()].rstrip().removesuffix("[")[-1:].strip()
        is_a_count = stands_alone and line.startswith("]", number.end()) and not has_metrics
    else:
        is_a_count = not line[: number.start()].strip()
    return Count(FALLBACK_STEP, mention) if is_a_count else None


def count_in(mention: Mention, *, has_metrics: bool, has_subject: bool, names_a_metric: bool) -> Count | None:
    if mention.number["percent"] or mention.number["time"]:
        return None
    if count := _named_count(mention):
        return count
    if not mention.is_whole or (names_a_metric and not has_subject):
        return None
    count = None if has_metrics and not has_subject else _count_before_its_name(mention, has_subject)
    is_of_batches = count is not None and count.axis is _STEP_WORD and mention.number["total"]
    return count if count and not is_of_batches else _bare_count(mention, has_metrics)


class Position:
    """Gathers the counts of one line."""

    def __init__(self) -> None:
        self.counts: dict[str, Count] = {}
        self._fits: dict[str, Field] = {}
        self._episode: Mention | None = None

    def __bool__(self) -> bool:
        return bool(self.counts or self._episode)

    @property
    def is_sure(self) -> bool:
        return self._episode is not None or any(count.is_sure for count in self.counts.values())

    def take(self, count: Count) -> None:
        known = self.counts.get(count.axis.what)
        if known is None or count.axis.rank < known.axis.rank:
            self.counts[count.axis.what] = count

    def take_label(self, mention: Mention) -> bool:
        """Take a fold or an episode, if that is what the number is."""
        if not (mention.label and mention.is_whole):
            return False
        word = mention.label[-1].lower()
        if word == EPISODE:
            self._episode = self._episode or mention
        elif labels_a_fit(word):
            self._fits.setdefault(word, Field(label_column(word), *mention.number.span("value")))
        else:
            return False
        return True

    def fields(self, *, trusts_bare_total: bool = False) -> list[Field]:
        """A total with no name is seldom the plan: it may count the batches of an epoch, or anything else."""
        counts = dict(self.counts)
        fields = list(self._fits.values()) if self else []
        if self._episode:
            number = self._episode.number
            fields.append(Field(EPISODE, *number.span("value")))
            # Beside an episode, a plain `steps` is its length.
            if "step" not in counts or _COUNTS_ALL_STEPS.isdisjoint(words(counts["step"].word)):
                counts.pop("step", None)
                if number["total"]:
                    fields.append(Field("total steps", *number.span("total")))
        for what, count in counts.items():
            number = count.mention.number
            fields.append(Field(what, *number.span("value")))
            is_of_batches = count.axis is FALLBACK_STEP or words(count.word)[:1] == ("batch",)
            if number["total"] and (trusts_bare_total or not is_of_batches):
                fields.append(Field(f"total {what}s", *number.span("total")))
        return fields
