"""What one line of console output says: which of its numbers are steps, losses and scores."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from aitkenwatch.logs.formats.columns import FALLBACK_STEP
from aitkenwatch.logs.model.measures import is_agent_statistic, is_bookkeeping, is_setting
from aitkenwatch.logs.model.names import Axis, Kind, axis_of, is_curve, meaning_of, role_of, without_role, words

_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?![\d.])|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]?(?i:nan|inf)\b"
_TOKEN = re.compile(
    rf"""
    (?P<stamp> \d{{4}}[-/]\d\d[-/]\d\d [ T] \d\d:\d\d:\d\d )
    | (?<![\w.@]) (?P<number>{_NUMBER}) (?: \s*+ (?:/|of) \s*+ (?P<total> \d[\d,]*\d | \d ) (?![\d.]) )?
    """,
    re.VERBOSE,
)
# Matched against the reversed text, so that it is anchored at the number and never backtracks.
_LABEL_REVERSED = re.compile(
    r"""
    \s*+ (?: \(rosnet | \(\d+taolf\.pn | ["'\[(] )?     # what wraps the number: `tensor(`, `np.float32(`, a quote
    \s*+ [:=\#]?
    \s*+ (?: \)[a-z]++\( | ["')] )?                     # what closes the label: `(train)`, a quote
    ( [\w/@.-]*[A-Za-z] (?: [ ] [\w/@.-]*[A-Za-z] )* )  # its words
    """,
    re.VERBOSE,
)
_LABEL_REACH = 80
"""Tuned: a label starts within this many characters of its number."""
_FILLER = ("value", "is", "of", "was")
_LONGEST_WHOLE_LABEL = 3
"""Tuned: a label of up to this many words is a name. A longer one is a sentence that ends in a name of two."""
_ROLE_WORD = re.compile(
    r"(?i)(?<![\w/.-])(train(?:ing)?|val(?:id(?:at(?:e|ion|ing))?)?|eval(?:uat\w+)?|test(?:ing)?)(?![\w/.])"
)
"""A role as a word of prose. Short forms such as `dev` and `tr` mean too much else there."""
_ANNOUNCEMENT = re.compile(
    r"(?i)\b(?:(?P<aside>best|loading)|sav(?:ed|ing)|improve[ds]?|decreased|loaded|resum\w++|restor\w++|checkpoint"
    r"|early.?stop\w*+)\b"
)
_CHECKPOINT_FILE = re.compile(r"(?<!\S)\S*?\.(?:ckpt|pth?|h(?:df)?5|keras|safetensors)\b")
_NO_PROGRESS = re.compile(r"\bNamespace\(|Arguments\(|\s--[a-z]|^\s++\w++\s++=\s++\S++\s*+$")
"""Parsed arguments, a command line, or one line of a table of settings."""
_SETTING = re.compile(r"""(?i)(?:epochs|_steps|_iters|seed|optimizer|batch.size)["']?\s*+[:=].*[:=]""")
_COUNTER = re.compile(r"""(?i)(?<![a-z_])(?:global.)?(?:epoch|step|iter|iteration)["']?[\s:=\[]*+\d|\d/ *+\d""")
_BRACKETED_NUMBER = re.compile(rf"\s*+\(\s*+({_NUMBER})%?\)")
_TIME_REACH = len(" 10:00:00 ")
"""After `03/13`, a time of day within this many characters makes it a date."""
_EPOCH_SETTINGS = ("max", "num", "start", "total")
_MOST_WORDS_BEFORE_EPOCH = 11
"""Tuned: a logger's prefix has up to this many words. More are a sentence that mentions an epoch."""
_TIME_UNIT = re.compile(r" ?(?:[mnuµ]?s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?)\b(?! ?[:=/])|m\b|:\d\d")
_LETTER = re.compile("[A-Za-z]")

Span = tuple[int, int]


class Field(NamedTuple):
    name: str
    start: int
    end: int


class _Count(NamedTuple):
    axis: Axis
    number: Span
    total: Span | None


def _label(text: str) -> list[str]:
    """The words at the end of a text that name the number after it."""
    found = _LABEL_REVERSED.match(text[-_LABEL_REACH:][::-1])
    if found is None:
        return []
    label = found[1][::-1].split(" ")
    if len(label) > 1 and label[-1].lower() in _FILLER:
        label.pop()
    return label


def _metric_name(label: list[str]) -> str | None:
    """The last words of a label that still describe a metric."""
    if not label:
        return None
    last, last_two = label[-1], " ".join(label[-2:])
    if last_two.lower() == "learning rate":
        return "learning rate"
    if meaning_of(last_two).kind is Kind.GRADIENT:
        return last_two
    kind = meaning_of(last).kind
    if kind is Kind.OTHER:
        return None
    if kind is Kind.RATE or not without_role(last):
        return last
    name = " ".join(label) if len(label) <= _LONGEST_WHOLE_LABEL else last_two
    return None if meaning_of(name).kind is Kind.OTHER else name


def _tokens(line: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each number or time, with the text between it and the one before. A checkpoint's name holds none."""
    files = [found.span() for found in _CHECKPOINT_FILE.finditer(line)] if "." in line else []
    previous = 0
    for token in _TOKEN.finditer(line):
        if not any(start <= token.start() < end for start, end in files):
            yield line[previous : token.start()], token
        previous = token.end()


class _Reading:
    """Takes a line's numbers from left to right."""

    def __init__(self, line: str) -> None:
        self.line = line
        self.counts: dict[str, _Count] = {}
        self.metrics: dict[str, Field] = {}
        self.others: dict[str, Field] = {}
        self.stamp: Field | None = None
        self._is_announcement = False
        """Whether the line has turned out to be about a checkpoint or a best value."""
        self._in_validation = False
        """Whether the latest role in the line's prose is validation."""
        self._after_validation_metric = False
        self._is_evaluation_batch = False
        for before, token in _tokens(line):
            if token["stamp"]:
                self.stamp = Field("timestamp", *token.span())
            else:
                self._take_number(before, token)

    def count_fields(self) -> list[Field]:
        fields = []
        for what, count in self.counts.items():
            fields.append(Field(what, *count.number))
            if count.total:
                fields.append(Field(f"total {what}s", *count.total))
        return fields

    def _take_number(self, before: str, token: re.Match[str]) -> None:
        announcements = list(_ANNOUNCEMENT.finditer(before))
        # After a step, `best 0.3` is one more number on the line; before it, the line is about that.
        if any(not (found["aside"] and self.counts) for found in announcements):
            self._is_announcement = True
        label = _label(before)
        name = _metric_name(label)
        if name and token["number"].isdigit() and self._is_no_measure(name):
            name = None
        prose = before if name is None else before[: before.rfind(name.partition(" ")[0])]
        if roles := _ROLE_WORD.findall(prose):
            self._in_validation = role_of(roles[-1]) == "validation"
        if axis := self._axis(before, label, token):
            self._take_count(axis, token)
        elif announcements or self._is_announcement or _TIME_UNIT.match(self.line, token.end()):
            return
        elif name:
            self._take_metric(name, token)
        elif label:
            self._take_other(label, token)

    def _take_other(self, label: list[str], token: re.Match[str]) -> None:
        name = label[-1]
        if not without_role(name):
            return
        if is_setting(name) or is_agent_statistic(name):
            self.others.setdefault(name, Field(name, *token.span("number")))
        elif not is_bookkeeping(name) and role_of(name) != "train":
            if role_of(name) is None:
                if not self._in_validation:
                    return
                name = f"{label[-2] if len(label) > 1 and role_of(label[-2]) else 'val'} {name}"
            self.others.setdefault(name, Field(name, *token.span("number")))

    def _is_no_measure(self, name: str) -> bool:
        """Whether a whole number under this name is a count or a code, as in `train: 500` and `CUDA error: 2`."""
        if not without_role(name):
            return True
        return words(name)[-1] == "error" and not self.counts and role_of(name) is None

    def _axis(self, before: str, label: list[str], token: re.Match[str]) -> Axis | None:
        axis = axis_of(label[-1]) if label else None
        if axis is None:
            return FALLBACK_STEP if self._is_bare_count(before, label, token) else None
        is_fractional_step = axis.what == "step" and "." in token["number"]
        return None if axis.what == "wall" or is_fractional_step else axis

    def _is_bare_count(self, before: str, label: list[str], token: re.Match[str]) -> bool:
        """As in `120 train 3.2`, the `[10/391]` after an epoch, or a progress bar."""
        if not token["number"].replace(",", "").isdigit():
            return False
        comes_first = not label and not self.metrics
        if not token["total"]:
            return comes_first and not self.line[: token.start()].strip()
        is_date = self.line.count(":", token.end(), token.end() + _TIME_REACH) == 2
        is_bracketed = before.rstrip().endswith("[") and (not label or role_of(label[-1]) is not None)
        return (comes_first or is_bracketed) and not is_date

    def _take_count(self, axis: Axis, token: re.Match[str]) -> None:
        is_bare = axis is FALLBACK_STEP
        if is_bare and self._in_validation and not self.metrics:
            # It counts the batches of one evaluation, all of which belong to the latest training step.
            self._is_evaluation_batch = True
        elif axis.what not in self.counts or axis.rank < self.counts[axis.what].axis.rank:
            total = token.span("total") if token["total"] and not is_bare else None
            self.counts[axis.what] = _Count(axis=axis, number=token.span("number"), total=total)

    def _is_from_validation(self, kind: Kind) -> bool:
        """For a metric that names no role. In `val loss 0.5 acc 0.9`, the accuracy goes with the loss before it."""
        if kind is Kind.SCORE:
            return self._in_validation or self._after_validation_metric
        return kind is Kind.LOSS and self._in_validation

    def _take_metric(self, name: str, token: re.Match[str]) -> None:
        meaning = meaning_of(name)
        if meaning.role is not None:
            self._after_validation_metric = meaning.role == "validation"
        elif self._is_from_validation(meaning.kind):
            name = f"val {name}"
        span = token.span("number")
        if self._is_evaluation_batch or token["total"]:
            # `0.9 (0.7)` is one batch and the mean so far; `970/1000 (97%)` is a count and its share.
            bracketed = _BRACKETED_NUMBER.match(self.line, token.end())
            if bracketed:
                span = bracketed.span(1)
        self.metrics.setdefault(name, Field(name, *span))


def _announces_epoch(reading: _Reading) -> bool:
    """Whether a line is like `Epoch 3/10`, under which the next lines fall."""
    line = reading.line
    if reading.counts.keys() != {"epoch"} or _ANNOUNCEMENT.search(line):
        return False
    epoch = reading.counts["epoch"]
    start, _ = epoch.number
    _, end = epoch.total or epoch.number
    before = words(line[:start])
    is_setting = before[-1:] == ("epochs",) or (len(before) > 1 and before[-2] in _EPOCH_SETTINGS)
    return len(before) <= _MOST_WORDS_BEFORE_EPOCH and not is_setting and not _LETTER.search(line, end)


def _is_settings(line: str) -> bool:
    """A line that has a setting among other values is a printed config, unless it also says where the run is."""
    if _NO_PROGRESS.search(line):
        return True
    return _SETTING.search(line) is not None and not _COUNTER.search(line)


def fields_in(line: str) -> list[Field]:
    """The numbers worth keeping. Steps are named `step` and `epoch`, their totals `total steps` and `total epochs`."""
    reading = _Reading(line)
    if not reading.metrics:
        return reading.count_fields() if _announces_epoch(reading) else []
    shows_progress = reading.counts or any(map(is_curve, reading.metrics))
    if not shows_progress or _is_settings(line):
        return []
    fields = [*reading.count_fields(), *reading.metrics.values()]
    if any(map(is_curve, reading.metrics)):
        fields += reading.others.values()
    if reading.stamp:
        fields.append(reading.stamp)
    return sorted(fields, key=lambda field: field.start)
