"""What one line of console output says: which of its numbers are steps, losses and scores."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from aitkenwatch.logs.model.names import Axis, Kind, axis_of, meaning_of, role_of, without_role, words

NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?![\d.])|\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]?(?i:nan|inf)\b"
STAMP = r"\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d"
_TOKEN = re.compile(
    rf"(?P<stamp>{STAMP})|(?<![\w.@])(?P<number>{NUMBER})(?:\s*+(?:/|of)\s*+(?P<total>\d[\d,]*\d|\d)(?![\d.]))?"
)
# Matched against the reversed text, so that it is anchored at the number and never backtracks.
_LABEL_REVERSED = re.compile(
    r"""\s*+(?:\(rosnet|\(\d+taolf\.pn|["'\[(])?\s*+[:=#]?\s*+(?:\)[a-z]++\(|["')])?"""
    r"""([\w/@.-]*[A-Za-z](?: [\w/@.-]*[A-Za-z])*)"""
)
_ROLE_WORD = re.compile(
    r"(?i)(?<![\w/.-])(train(?:ing)?|val(?:id(?:at(?:e|ion|ing))?)?|eval(?:uat\w+)?|test(?:ing)?)(?![\w/.])"
)
_FILLER = ("value", "is", "of", "was")
_ANNOUNCEMENT = re.compile(
    r"(?i)\b(?:(?P<aside>best|loading)|sav(?:ed|ing)|improve[ds]?|decreased|loaded|resum\w++|restor\w++|checkpoint"
    r"|early.?stop\w*+)\b"
)
_CHECKPOINT_FILE = re.compile(r"(?<!\S)\S*?\.(?:ckpt|pth?|h(?:df)?5|keras|safetensors)\b")
_NO_PROGRESS = re.compile(r"\bNamespace\(|Arguments\(|\s--[a-z]|'train_runtime'|^\s++\w++\s++=\s++\S++\s*+$")
"""Parsed arguments, a command line, a closing summary, or one line of a table of settings."""
_SETTING = re.compile(r"""(?i)(?:epochs|_steps|_iters|seed|optimizer|batch.size)["']?\s*+[:=].*[:=]""")
_COUNTER = re.compile(r"""(?i)(?<![a-z_])(?:global.)?(?:epoch|step|iter|iteration)["']?[\s:=\[]*+\d|\d/ *+\d""")
"""A line that has a `_SETTING` among other values is a printed config, unless it also says where the run is."""
_BRACKETED_AFTER = re.compile(rf"\s*+\(\s*+({NUMBER})%?\)")
_OPENS_WITH_PAIR = re.compile(r"\s*+\[\s*+(\d++), *+(\d++)\]")
_LABEL_REACH = 80
_STEP, _EPOCH = Axis("step", 0), Axis("epoch", 0)
_BARE_COUNT = Axis("step", 99)


class Field(NamedTuple):
    name: str
    start: int
    end: int


class _Count(NamedTuple):
    axis: Axis
    number: tuple[int, int]
    total: tuple[int, int] | None = None


def _label(text: str) -> list[str]:
    found = _LABEL_REVERSED.match(text[: -_LABEL_REACH - 1 : -1])
    label = found[1][::-1].split(" ") if found else []
    return label[:-1] if len(label) > 1 and label[-1].lower() in _FILLER else label


def _metric_name(label: list[str]) -> str | None:
    """The last words of a label that still describe a metric."""
    if [word.lower() for word in label[-2:]] == ["learning", "rate"]:
        return "learning rate"
    if meaning_of(" ".join(label[-2:])).kind is Kind.GRADIENT:
        return " ".join(label[-2:])
    if not label or meaning_of(label[-1]).kind is Kind.OTHER:
        return None
    name = " ".join(label[-3:] if len(label) <= 3 else label[-2:])
    if len(label) > 1 and (meaning_of(label[-1]).kind is Kind.RATE or not without_role(label[-1])):
        return label[-1]
    return name if meaning_of(name).kind is not Kind.OTHER else None


class _Reading:
    """Takes a line's numbers from left to right."""

    def __init__(self, line: str) -> None:
        self.line = line
        self.counts: dict[str, _Count] = {}
        self.metrics: dict[str, Field] = {}
        self.stamp: list[Field] = []
        self.announced = False
        """Whether the line has turned out to be about a checkpoint or a best value."""
        self._held_out = self._after_held_out = self._aside = False
        self._evaluation_batch = False
        if pair := _OPENS_WITH_PAIR.match(line):
            self.counts = {"epoch": _Count(_EPOCH, pair.span(1)), "step": _Count(_STEP, pair.span(2))}

    def _tokens(self) -> Iterator[tuple[str, re.Match[str]]]:
        previous = 0
        files = [found.span() for found in _CHECKPOINT_FILE.finditer(self.line)] if "." in self.line else []
        for token in _TOKEN.finditer(self.line):
            if not any(start <= token.start() < end for start, end in files):
                yield self.line[previous : token.start()], token
            previous = token.end()

    def read(self) -> None:
        for before, token in self._tokens():
            if token["stamp"]:
                self.stamp = [Field("timestamp", *token.span())]
                continue
            # After a step, `best 0.3` is one more number on the line; before it, the line is about that.
            said = [found["aside"] and bool(self.counts) for found in _ANNOUNCEMENT.finditer(before)]
            self._aside, self.announced = bool(said), self.announced or not all(said)
            label = _label(before)
            name = _metric_name(label)
            if name and token["number"].isdigit() and self._is_no_measure(name):
                name = None
            context = before if name is None else before[: before.rfind(name.partition(" ")[0])]
            if roles := _ROLE_WORD.findall(context):
                self._held_out = role_of(roles[-1]) == "validation"
            if axis := self._axis(before, label, token):
                self._take_count(axis, token)
            elif name and not self.announced and not self._aside:
                self._take_metric(name, token)

    def _is_no_measure(self, name: str) -> bool:
        """Whether a whole number under this name is a count or a code, as in `train: 500` and `CUDA error: 2`."""
        return not without_role(name) or (words(name)[-1] == "error" and not self.counts and role_of(name) is None)

    def _axis(self, before: str, label: list[str], token: re.Match[str]) -> Axis | None:
        if label == ["s"] and self.line.startswith("s:"):
            return _STEP
        if label and (axis := axis_of(label[-1])):
            return None if axis.what == "wall" or (axis.what == "step" and "." in token["number"]) else axis
        if not token["number"].replace(",", "").isdigit():
            return None
        if label[-1:] == ["Train"] and not token["total"] and self.line[token.end() :].lstrip().startswith("["):
            return _EPOCH
        # A bare count: `120 train 3.2`, the `[10/391]` after an epoch, or a progress bar's.
        bracketed = token["total"] and before.rstrip().endswith("[") and (not label or role_of(label[-1]))
        opens = not label and not self.metrics and (token["total"] or not self.line[: token.start()].strip())
        is_date = self.line[token.end() : token.end() + 10].count(":") == 2 and token["total"]
        return _BARE_COUNT if (bracketed or opens) and not is_date else None

    def _take_count(self, axis: Axis, token: re.Match[str]) -> None:
        if axis is _BARE_COUNT and self._held_out and not self.metrics:
            # It counts the batches of one evaluation, all of which belong to the latest training step.
            self._evaluation_batch = True
        elif axis.what not in self.counts or axis.rank < self.counts[axis.what].axis.rank:
            total = token.span("total") if token["total"] and axis is not _BARE_COUNT else None
            self.counts[axis.what] = _Count(axis, token.span("number"), total)

    def _take_metric(self, name: str, token: re.Match[str]) -> None:
        meaning = meaning_of(name)
        kind, role, held_out = meaning.kind, meaning.role, self._held_out or self._after_held_out
        if name == "eval" and self.line.startswith("s:"):
            name = "eval accuracy"
        elif role is None and (held_out if kind is Kind.SCORE else kind is Kind.LOSS and self._held_out):
            name = f"val {name}"
        self._after_held_out = role == "validation" or (self._after_held_out and role is None)
        span = token.span("number")
        # `0.9 (0.7)` is one batch and the mean so far; `970/1000 (97%)` is a count and its share.
        if (self._evaluation_batch or token["total"]) and (after := _BRACKETED_AFTER.match(self.line, token.end())):
            span = after.span(1)
        self.metrics.setdefault(name, Field(name, *span))

    def count_fields(self) -> list[Field]:
        fields = []
        for what, count in self.counts.items():
            fields.append(Field(what, *count.number))
            fields += [Field(f"total {what}s", *count.total)] if count.total else []
        return fields


def _announces_epoch(reading: _Reading) -> bool:
    """Whether a line is like `Epoch 3/10`, under which the next lines fall."""
    if reading.counts.keys() != {"epoch"} or _ANNOUNCEMENT.search(reading.line):
        return False
    epoch, line = reading.counts["epoch"], reading.line
    before = words(line[: epoch.number[0]])
    is_setting = before[-1:] == ("epochs",) or before[-2:-1] in (("max",), ("num",), ("start",), ("total",))
    return len(before) < 12 and not is_setting and not re.search("[A-Za-z]", line[(epoch.total or epoch.number)[1] :])


def fields_in(line: str) -> list[Field]:
    """The numbers worth keeping. Steps are named `step` and `epoch`, their totals `total steps` and `total epochs`."""
    reading = _Reading(line)
    reading.read()
    if not reading.metrics:
        return reading.count_fields() if _announces_epoch(reading) else []
    has_curve = any(meaning_of(name).kind in (Kind.LOSS, Kind.SCORE) for name in reading.metrics)
    if not (has_curve or reading.counts):
        return []
    if _NO_PROGRESS.search(line) or (_SETTING.search(line) and not _COUNTER.search(line)):
        return []
    return sorted([*reading.stamp, *reading.count_fields(), *reading.metrics.values()], key=lambda field: field.start)


def template_of(line: str, fields: list[Field]) -> re.Pattern[str]:
    """A pattern for the lines that differ from this one only in their numbers, with a group for each field."""
    parts, previous = [], 0
    for field in fields:
        literal = re.escape(line[previous : field.start])
        parts.append(re.sub(r"(?<![\w@])\d+", r"\\d+", literal))
        parts.append("(" + re.sub(r"\d+", r"\\d+", re.escape(line[field.start : field.end])) + ")")
        previous = field.end
    return re.compile("".join(parts) + re.sub(r"\d+", r"\\d+", re.escape(line[previous:])))
