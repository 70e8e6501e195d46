"""Console output, such as `slurm-123.out`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aitkenwatch.logs.config.settings import facts_in
from aitkenwatch.logs.formats.cells import unlocalised
from aitkenwatch.logs.formats.console_line import fields_in, template_of
from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.rows import Column, Columns, Rows, add_rows, column_of, plan_in
from aitkenwatch.logs.model.names import axis_of, is_curve, role_of, words
from aitkenwatch.logs.model.options import MAX_STEP, ReadOptions
from aitkenwatch.logs.model.track import Facts, Floats, Log

_DECORATION = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]|[\u2580-\u259f]++ *+")
_WORTH_READING = re.compile(
    r"loss|epoch|train|val|test|acc|trl|tel|nll|mse|err|cost|ppl|rew|hella|perpl|bpb|bpc|dice|psnr|lr|rate|map|auc|bleu|iou"
)
_KERAS_BAR = re.compile(r" *+(\d++)/(\d++|Unknown) (?:\[[=>.]++\] |━++ |- (?=\d++s))")
_MAY_HAVE_KERAS_BAR = re.compile(r"\n *+\d++/(?:\d++|Unknown) ")
_KERAS_EPOCH = re.compile(r"Epoch \d++/")
_UNSTARTED_BAR = re.compile(r"\| *+0/")
_TOTAL_STEPS = re.compile(r"(?i)total (?:optimization )?steps\W{1,20}+(?=\d)")
_NO_DIGITS = str.maketrans("", "", "0123456789")
_ALL_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_TEMPLATE_LINES = 6
"""For fewer alike lines than this, compiling a template costs more than it saves."""
_LONGEST_LINE = 4000
"""Longer lines are dumps of configs or tensors."""
_MOST_TEMPLATES = 20
_PREAMBLE_CHARACTERS = 200_000
_Found = defaultdict[tuple[str, ...], tuple[list[int], list[Sequence[str]]]]
"""For each set of names, the rows that have them and their cells."""


def _filled(column: Column | None, count: int, before: float) -> Floats:
    """Each row's own value, else the latest one above it."""
    if column is None:
        return np.full(count, before)
    return np.concatenate(([before], column.values))[column.rows.searchsorted(np.arange(count), side="right")]


class _KerasBars:
    """Keras redraws a bar many times an epoch; only the finished one holds the epoch's values."""

    def __init__(self) -> None:
        self._batches: str | None = None
        self._validated = False

    def result(self, line: str) -> str:
        bar = _KERAS_BAR.match(line)
        if bar is None:
            if _KERAS_EPOCH.match(line):
                self._batches, self._validated = None, False
            return line
        if bar[1] != bar[2] or self._validated or "ETA: " in line:
            return ""
        # A bar of another length under the same epoch is `evaluate` or `predict`.
        self._batches = self._batches or bar[2]
        self._validated = "val_" in line
        timings, colon, values = line[bar.end() :].partition(": ")
        return timings.rpartition(" - ")[2] + colon + values if bar[2] == self._batches else ""


class Console(LineParser):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._step = self._epoch = np.nan
        self._keras = _KerasBars()
        self._on_bar: dict[str, float] = {}
        self._preamble, self._training = "", False
        self._settings = Facts()
        self._plan: dict[str, Any] = {}

    def why_empty(self) -> str | None:
        if self.options.pattern:
            return "has no line that matches --pattern"
        return "has no line like `step 10 loss 0.5`; describe its lines with --pattern"

    def _lines(self, block: bytes) -> tuple[list[str], str]:
        text = block.decode(errors="replace")
        if "\x1b" in text or not text.isascii():
            text = _DECORATION.sub("", text).replace("\N{NO-BREAK SPACE}", " ")
        # Hugging Face prints its dicts straight after a bar that has not ended its line.
        text = text.replace("\r", "\n").replace("\b", "\n").replace("]{'", "]\n{'")
        lines = text.split("\n")[:-1]
        if not self.options.pattern and ("Epoch " in text or _MAY_HAVE_KERAS_BAR.search("\n" + text)):
            lines = list(map(self._keras.result, lines))
            text = "\n".join(lines)
        return lines, text

    def parse(self, block: bytes, log: Log) -> None:
        lines, text = self._lines(block)
        pattern = self.options.pattern
        columns = (self._by_pattern(lines, pattern) if pattern else self._by_shape(lines, text)).columns()
        if pattern is None:
            self._carry_axes(columns, len(lines))
        if not self._training:
            self._read_preamble(lines, columns)
        self._take_plan(columns, text)
        add_rows(log, columns, self.rows_read, len(lines), self.options.step)
        self.rows_read += len(lines)
        log.facts = replace(self._settings, **self._plan)
        if self._training and pattern is None:
            # A value printed once, before any step, was a setting.
            for key in [key for key, track in log.tracks.items() if key[1] == "row" and track.count == 1]:
                del log.tracks[key]

    def _read_preamble(self, lines: list[str], columns: Columns) -> None:
        """Settings count only above the first loss that has a step or an epoch."""
        counted = np.zeros(len(lines), dtype=bool)
        for rows, values in (columns[name] for name in ("step", "epoch") if name in columns):
            counted[rows[~np.isnan(values)]] = True
        starts = [row for name, it in columns.items() if is_curve(name) for row in it.rows[counted[it.rows]][:1]]
        self._training = bool(starts)
        if len(self._preamble) < _PREAMBLE_CHARACTERS:
            text = "".join(f"{line}\n" for line in lines[: min(starts, default=len(lines))] if line)
            self._preamble = (self._preamble + text)[:_PREAMBLE_CHARACTERS]
            self._settings = facts_in(_TOTAL_STEPS.sub("total_steps: ", self._preamble))

    def _take_plan(self, columns: Columns, text: str) -> None:
        if epochs := columns.pop("total epochs", None):
            self._plan["epochs"] = plan_in(epochs.values)
        if steps := columns.pop("total steps", None):
            # Within an epoch, `of 391` is the length of that epoch and not the plan.
            in_epoch = "epoch" in columns and not self.options.pattern
            totals = steps.values[np.isnan(columns["epoch"].values[steps.rows])] if in_epoch else steps.values
            if len(totals):
                self._plan["steps"] = plan_in(totals)
        closed, logged = text.rfind("'train_runtime'"), text.rfind("{'loss'")
        if closed != logged:
            self._plan["finished"] = closed > logged

    @staticmethod
    def _by_pattern(lines: list[str], pattern: re.Pattern[str]) -> Rows:
        groups = pattern.groupindex or dict(
            zip(["step", "loss"][-pattern.groups :], (1, 2)[: pattern.groups], strict=False)
        )
        found = [(row, match) for row, line in enumerate(lines) if (match := pattern.search(line[:_LONGEST_LINE]))]
        rows, places = Rows(), np.array([row for row, _ in found], dtype=np.intp)
        for name, group in groups.items():
            counts = (axis := axis_of(name)) is not None and axis.what == "step"
            cells = [match[group] or "" for _, match in found]
            cells = [unlocalised(cell, counts=counts) if "," in cell else cell for cell in cells]
            rows.put(name, column_of(name, places, cells))
        return rows

    def _by_shape(self, lines: list[str], text: str) -> Rows:
        """Lines that are equal but for their digits are interpreted once, and then read by a compiled template."""
        alike = defaultdict(list)
        for row, shape in enumerate(text.translate(_NO_DIGITS).split("\n")[: len(lines)]):
            alike[shape].append(row)
        on_bars: _Found = defaultdict(lambda: ([], []))
        printed: _Found = defaultdict(lambda: ([], []))
        for shape, members in alike.items():
            if len(shape) > _LONGEST_LINE or not _WORTH_READING.search(shape.lower()):
                continue
            if is_bar := "%|" in shape:
                # A bar that has just been reset still shows the epoch and the values of the one before.
                members = [row for row in members if not _UNSTARTED_BAR.search(lines[row])]
            _read_alike(lines, members, on_bars if is_bar else printed)
        rows = _rows_of(printed)
        for name, column in _rows_of(on_bars).columns().items():
            rows.put(name, self._changes(name, column) if _stays_on_bar(name) else column)
        return rows

    def _changes(self, name: str, column: Column) -> Column:
        before = np.concatenate(([self._on_bar.get(name, -np.inf)], column.values[:-1]))
        self._on_bar[name] = float(column.values[-1])
        changed = (column.values != before) & ~(np.isnan(column.values) & np.isnan(before))
        return Column(column.rows[changed], column.values[changed])

    def _carry_axes(self, columns: Columns, count: int) -> None:
        """A line with no epoch is in the latest one named. A line with no step either is at the latest step."""
        step, epoch = np.full(count, -np.inf), columns.get("epoch")
        if epoch is not None:
            step[epoch.rows] = np.nan
        if "step" in columns:
            rows, values = columns["step"]
            step[rows] = np.where(np.abs(values) < MAX_STEP, values, step[rows])
        stated = np.flatnonzero(step != -np.inf)
        step = _filled(Column(stated, step[stated]), count, self._step)
        epochs = _filled(epoch, count, self._epoch)
        if count:
            self._step, self._epoch = float(step[-1]), float(epochs[-1])
        for name, values in (("step", step), ("epoch", epochs)):
            if not np.isnan(values).all():
                columns[name] = Column(np.arange(count), values)


def _stays_on_bar(name: str) -> bool:
    """Whether a value is worked out once an epoch, and shown again at each redraw."""
    return role_of(name) == "validation" or (is_curve(name) and words(name)[-1] == "epoch")


def _read_alike(lines: list[str], members: list[int], found: _Found) -> None:
    templates, barren = 0, set()
    while members:
        row = members.pop()
        line = lines[row]
        outline = line.encode().translate(_ALL_ZEROS)
        if outline in barren or len(line) > 2 * _LONGEST_LINE or not (fields := fields_in(line)):
            barren.add(outline)
            continue
        places, cells = found[tuple(field.name for field in fields)]
        places.append(row)
        cells.append([line[field.start : field.end] for field in fields])
        if len(members) >= _TEMPLATE_LINES and (templates := templates + 1) <= _MOST_TEMPLATES:
            matches = list(map(template_of(line, fields).fullmatch, [lines[row] for row in members]))
            places += [row for row, match in zip(members, matches, strict=True) if match]
            cells += [match.groups() for match in matches if match]
            members = [row for row, match in zip(members, matches, strict=True) if not match]


def _rows_of(found: _Found) -> Rows:
    rows = Rows()
    for names, (places, cells) in found.items():
        for at, name in enumerate(names):
            numbers = "\n".join([row[at] for row in cells]).replace(",", "").split("\n")
            kept, values = column_of(name, np.array(places), numbers)
            order = kept.argsort(kind="stable")
            rows.put(name, Column(kept[order], values[order]))
    return rows
