"""What one line of console output means: which of its numbers are steps, losses and scores."""

import re

from aitkenwatch.logs.formats.columns import FALLBACK_STEP
from aitkenwatch.logs.formats.console import labels
from aitkenwatch.logs.formats.console.counters import Count, Field, Position, count_in
from aitkenwatch.logs.formats.console.headings import is_heading
from aitkenwatch.logs.formats.console.mentions import Mention, Phrase, sentence_in
from aitkenwatch.logs.model.measures import is_agent_statistic, is_bookkeeping, is_setting
from aitkenwatch.logs.model.names import (
    STAND_IN,
    Kind,
    is_curve,
    meaning_of,
    role_of,
    roles_in,
    without_role,
    words,
)

_NO_PROGRESS = re.compile(r"\bNamespace\(|Arguments\(|\s--[a-z]|^\s++\w++\s++=\s++\S++\s*+$")
"""Parsed arguments, a command line, or one line of a table of settings."""
_SETTING = re.compile(r"""(?i)(?:epochs|_steps|_iters|seed|optimizer|batch.size)["']?\s*+[:=].*[:=]""")
_VALIDATION = "validation"


class _Reading:
    """Takes a line's numbers from left to right."""

    def __init__(self, line: str) -> None:
        self.sentence = sentence_in(line)
        self.position = Position()
        self.metrics: dict[str, Field] = {}
        self.others: dict[str, Field] = {}
        """Settings, and measures with unfamiliar names. They are kept only beside a metric."""
        self.has_own_measure = False
        """Whether one of those is marked as validation so plainly that it needs no metric beside it."""
        self.is_announcement = False
        """Whether the line has turned out to be about a checkpoint or a best value."""
        self._in_validation = False
        """Whether the latest role in the line's prose is validation."""
        self._validated: str | None = None
        """The latest name to have a role, if that is validation."""
        self._is_evaluation_batch = False
        self._subject: str | None = None
        """A metric that has been named and is waiting for its value, as after `loss at step 10`."""
        self._topic: str | None = None
        """What a bare role is the role of, as in `loss: train 0.5, val 0.6`."""
        mentions = self.sentence.mentions
        for mention, following in zip(mentions, [*mentions[1:], None], strict=False):
            self._take(mention, following)

    def _take(self, mention: Mention, following: Mention | None) -> None:
        is_aside = self._take_prose(mention)
        waiting, self._subject = self._subject, None
        label = labels.without_filler(mention.label)
        subject = labels.subject_in(mention.label)
        name = None if subject else labels.metric_name(label, is_linked=mention.is_linked and not mention.is_whole)
        if name and mention.is_whole and self._is_no_measure(name):
            name = None
        self._take_roles(label[: -len(name.split(" "))] if name else label)

        count = count_in(
            mention, has_metrics=bool(self.metrics), has_subject=subject is not None, names_a_metric=name is not None
        )
        if count and not (is_aside and self.metrics):
            self._take_count(count)
        if is_aside or self.is_announcement or mention.number["time"] or _is_a_bars_share(mention):
            return
        if subject:
            self._take_subject(subject, mention, following, is_a_count=count is not None)
        elif count or (not self.metrics and self.position.take_label(mention)):
            self._subject = None if mention.prose else waiting
        elif name:
            self._take_metric(name, mention, following)
        elif waiting and not mention.prose and labels.are_circumstances(label) and (label or mention.is_linked):
            self._take_metric(waiting, mention, following)
        elif label:
            self._take_other(label, mention)
        elif mention.trailer and not mention.is_whole and "=" not in mention.marks:
            self._take_value_before_its_name(mention)

    def _take_prose(self, mention: Mention) -> bool:
        """Returns whether the number is an aside, such as a best so far."""
        is_aside = False
        for phrase in (*mention.prose, mention.label):
            self.is_announcement |= labels.is_announcement(phrase)
            is_aside |= any(map(labels.is_aside, phrase))
        # After a step, `best 0.3` is one more number on the line; before it, the line is about that.
        self.is_announcement |= is_aside and not self.position
        for phrase in mention.prose:
            self._take_roles(phrase)
        if mention.prose:
            topic = labels.metric_name(mention.prose[-1], is_linked=False)
            self._topic = topic if topic and is_curve(topic) and role_of(topic) is None else self._topic
        return is_aside

    def _take_roles(self, phrase: Phrase) -> None:
        if role := labels.last_role_in(phrase):
            self._in_validation = role == _VALIDATION
            self._validated = None

    def _is_no_measure(self, name: str) -> bool:
        """Whether a whole number under this name is a count or a code, as in `train: 500` and `CUDA error: 2`."""
        if not without_role(name.rpartition(" ")[2]):
            return True
        return words(name)[-1] == "error" and not self.position and role_of(name) is None

    def _take_count(self, count: Count) -> None:
        """The batches of one evaluation all belong to the latest training step, so their own count is left out."""
        may_count_batches = count.axis.what == "step" and self._in_validation and not self.metrics
        if may_count_batches and (count.axis is FALLBACK_STEP or self._is_within_an_evaluation(count)):
            self._is_evaluation_batch = True
        else:
            self.position.take(count)

    def _is_within_an_evaluation(self, count: Count) -> bool:
        """As in `Iter(val) [5/50]`, `test batch 5` and `Eval epoch 3 iter 5/50`."""
        mention = count.mention
        if "batch" in words(count.word):
            return True
        return bool(mention.number["total"]) and ("epoch" in self.position.counts or mention.label[-1][0] == "(")

    def _take_subject(
        self, subject: labels.Subject, mention: Mention, following: Mention | None, *, is_a_count: bool
    ) -> None:
        if not labels.are_circumstances(subject.circumstances):
            return
        if is_a_count or (mention.is_whole and not mention.is_linked):
            self._subject = subject.name
        else:
            self._take_metric(subject.name, mention, following)

    def _take_value_before_its_name(self, mention: Mention) -> None:
        name = labels.metric_name(mention.trailer, is_linked=False)
        if name == " ".join(mention.trailer) and without_role(name):
            self._take_metric(name, mention, following=None)

    def _is_from_validation(self, name: str) -> bool:
        """For a name with no role. In `val loss 0.5 acc 0.9`, the accuracy goes with the loss before it."""
        kind, _, rank = meaning_of(name)
        if kind in (Kind.RATE, Kind.GRADIENT):
            return False
        if self._in_validation or self._validated is None or "/" in name:
            return self._in_validation
        if kind is Kind.SCORE or name in self.metrics:
            return True
        # In `val_loss=0.5, mae=0.4` the role is part of one name. In `val loss 0.5, mae 0.4` it heads a list.
        return " " in self._validated and (kind is Kind.OTHER or rank >= STAND_IN)

    def _in_context(self, name: str) -> str:
        """The name, with the role or the metric that the line has given before it."""
        role = role_of(name)
        if role is None:
            self._topic = None
            return f"val {name}" if self._is_from_validation(name) else name
        first, _, last = name.rpartition(" ")
        if not without_role(name):
            name = f"{self._topic} {name}" if self._topic else name
        else:
            self._topic = first if not without_role(last) else None
        self._validated = name if role == _VALIDATION else None
        return name

    def _take_metric(self, name: str, mention: Mention, following: Mention | None) -> None:
        if following and (following.label or following.prose):
            following = None
        if following and following.marks == "/" and roles_in(name) == ("train", _VALIDATION):
            measure = " ".join(without_role(name))
            self._take_metric(f"train {measure}".rstrip(), mention, following=None)
            self._take_metric(f"val {measure}".rstrip(), following, following=None)
            return
        name = self._in_context(name)
        # `0.9 (0.7)` is one batch and the mean so far; `970/1000 (97%)` is a count and its share.
        marks_after = following.marks if following else ""
        is_restated = (self._is_evaluation_batch or mention.number["total"]) and marks_after in ("(", "=")
        # As in `reward(100): 19.2`.
        is_a_window = mention.marks == "(" and marks_after in ("):", ")=")
        if following and (is_restated or is_a_window):
            mention = following
        self.metrics.setdefault(name, Field(name, *mention.number.span("value")))

    def _take_other(self, label: Phrase, mention: Mention) -> None:
        name = label[-1]
        if not without_role(name) or name[0] == "(" or (labels.are_circumstances([name]) and not role_of(name)):
            return
        if not (is_setting(name) or is_agent_statistic(name)):
            if len(label) > 1 and labels.role_in_prose(label[-2]):
                name = " ".join(label[-2:])
            is_marked = role_of(name) == _VALIDATION
            if role_of(name) is None and self._is_from_validation(name):
                name = f"val {name}"
            if role_of(name) != _VALIDATION or is_bookkeeping(" ".join(label)):
                return
            self.has_own_measure |= is_marked and mention.is_linked and not mention.is_whole
        self.others.setdefault(name, Field(name, *mention.number.span("value")))


def _is_a_bars_share(mention: Mention) -> bool:
    number = mention.number
    return bool(number["percent"]) and number.string.startswith("|", number.end()) and mention.is_whole


def _is_settings(line: str, position: Position) -> bool:
    """A line that has a setting among other values is a printed config, unless it also says where the run is."""
    if _NO_PROGRESS.search(line):
        return True
    return not position.is_sure and _SETTING.search(line) is not None


def _validates_at_each_count(line: str, metrics: dict[str, Field]) -> bool:
    """Nobody validates after every batch, so a count on such a line runs through the whole job."""
    roles = {role_of(name) or "train" for name in metrics if is_curve(name)}
    return len(roles) > 1 and "%|" not in line


def fields_in(line: str) -> list[Field]:
    """The numbers worth keeping. Steps are named `step` and `epoch`, their totals `total steps` and `total epochs`."""
    reading = _Reading(line)
    position, metrics = reading.position, reading.metrics
    has_measure = reading.has_own_measure or any(map(is_curve, metrics))
    if not (has_measure or metrics):
        is_a_heading = not reading.is_announcement and is_heading(reading.sentence, position)
        return sorted(position.fields(), key=_start_of) if is_a_heading else []
    if not (has_measure or position) or _is_settings(line, position):
        return []
    fields = [*position.fields(trusts_bare_total=_validates_at_each_count(line, metrics)), *metrics.values()]
    if has_measure:
        fields += reading.others.values()
    if stamp := reading.sentence.stamp:
        fields.append(Field("timestamp", *stamp.span("stamp")))
    # One number may have been read twice, as the mean of one metric and the value of the next.
    return sorted({field.start: field for field in reversed(fields)}.values(), key=_start_of)


def _start_of(field: Field) -> int:
    return field.start
