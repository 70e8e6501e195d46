"""From the lines of a console log to series and facts."""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.config.printed import printed_settings
from aitkenwatch.logs.formats.cells import unlocalised
from aitkenwatch.logs.formats.columns import Column, Columns, add_columns, column_of
from aitkenwatch.logs.formats.console.counters import EPISODE
from aitkenwatch.logs.formats.console.ending import ERROR_MARKS, Ending
from aitkenwatch.logs.formats.console.layouts import Layouts
from aitkenwatch.logs.formats.console.plans import StatedPlan
from aitkenwatch.logs.formats.console.shapes import Shapes
from aitkenwatch.logs.formats.console.sieve import LONGEST_LINE, Sieve, Sifted
from aitkenwatch.logs.formats.console.templates import AlikeLines
from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.rows import Rows
from aitkenwatch.logs.model.facts import NO_FACTS
from aitkenwatch.logs.model.limits import MAX_STEP
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.names import counts, is_curve, role_of
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.points import Floats, Indices
from aitkenwatch.logs.model.problems import Problem, ProblemKind

_TERMINAL_CODE = re.compile(rb"\x1b\[[0-9;?]*+[A-Za-z]")
_DRAWN_BAR = re.compile(rb"\xe2\x96[\x80-\x9f](?:\xe2\x96[\x80-\x9f])*+ *+")
"""Unicode's block elements, in UTF-8. Here and below, the first is written apart since that is quicker to find."""
_BACKSPACES = re.compile(rb"\x08\x08*+")
_BAR_MARK = "%|"
_UNSTARTED_BAR = re.compile(r"\| *+0/")
_SIEVE = Sieve((*ERROR_MARKS, *frameworks.CONSOLE_MARKS))
_FEW_SHAPES = 8
_CACHED_BLOCKS = 256
"""Tuned: enough for the usual lines of some dozens of live jobs."""
_PREAMBLE_CHARACTERS = 200_000
"""Tuned: a printed config comes within this much of the start."""


def _clean_text(block: bytes) -> str:
    """Plain text, with each redraw of a progress bar on a line of its own."""
    if not block.isascii():
        block = _DRAWN_BAR.sub(b"", block)
    if b"\x1b" in block:
        block = _TERMINAL_CODE.sub(b"", block)
    if b"\b" in block:
        block = _BACKSPACES.sub(b"\n", block)
    text = block.decode(errors="replace").replace("\N{NO-BREAK SPACE}", " ")
    text = text.replace("\r", "\n")
    # A dict may be printed straight after a bar that has not ended its line.
    return text.replace("]{'", "]\n{'") if all(mark in text for mark in "]{'") else text


@lru_cache(maxsize=_CACHED_BLOCKS)
def _sifted_few(shapes: tuple[str, ...]) -> Sifted:
    return _SIEVE.sift(shapes)


def _sifted(shapes: list[str]) -> Sifted:
    """A live log adds a few lines at a time, and they have the same shapes again and again."""
    is_short = len(shapes) <= _FEW_SHAPES and sum(map(len, shapes)) <= LONGEST_LINE
    return _sifted_few(tuple(shapes)) if is_short else _SIEVE.sift(shapes)


def _groups_of(pattern: re.Pattern[str]) -> dict[str, int]:
    if pattern.groupindex:
        return dict(pattern.groupindex)
    if pattern.groups >= 2:
        return {"step": 1, "loss": 2}
    return {"loss": 1} if pattern.groups else {}


def _read_by_pattern(lines: list[str], pattern: re.Pattern[str]) -> Columns:
    matches = {}
    for row, line in enumerate(lines):
        if match := pattern.search(line[:LONGEST_LINE]):
            matches[row] = match
    rows = Rows()
    indices = np.array(list(matches), dtype=np.intp)
    for name, group in _groups_of(pattern).items():
        is_count = counts(name) == "step"
        cells = [match[group] or "" for match in matches.values()]
        cells = [unlocalised(cell, is_count=is_count) if "," in cell else cell for cell in cells]
        rows.put(name, column_of(name, indices, cells))
    return rows.columns()


def _carried_down(column: Column | None, row_count: int, before: float) -> Floats:
    """Each row's own value, else the latest one above it, which may be from before this block."""
    if column is None:
        return np.full(row_count, before)
    values = np.concatenate(([before], column.values))
    return values[column.rows.searchsorted(np.arange(row_count), side="right")]


def _stated_steps(columns: Columns, row_count: int) -> Column:
    """The steps that lines state. One that states only an epoch ends the step before it, and so counts as NaN."""
    step = np.full(row_count, np.nan)
    is_stated = np.zeros(row_count, dtype=bool)
    if "epoch" in columns:
        is_stated[columns["epoch"].rows] = True
    for name in filter(columns.__contains__, (EPISODE, "step")):
        rows, values = columns[name]
        usable = np.abs(values) < MAX_STEP
        step[rows[usable]] = values[usable]
        is_stated[rows[usable]] = True
    return Column(np.flatnonzero(is_stated), step[is_stated])


def _first_progress_row(columns: Columns, row_count: int) -> int | None:
    """The first row that has a loss or a score, and a step or an epoch."""
    is_counted = np.zeros(row_count, dtype=bool)
    for axis in columns.keys() & {"step", "epoch"}:
        rows, values = columns[axis]
        is_counted[rows[~np.isnan(values)]] = True
    counted = [column.rows[is_counted[column.rows]] for name, column in columns.items() if is_curve(name)]
    return min((int(rows[0]) for rows in counted if len(rows)), default=None)


def _rows_with_values(columns: Columns) -> Indices:
    return np.concatenate([np.empty(0, dtype=np.intp), *(column.rows for column in columns.values())])


def _stays_on_bar(name: str) -> bool:
    """Whether a value is worked out once an epoch, and shown again at each redraw."""
    return role_of(name) == "validation" or (is_curve(name) and frameworks.is_epoch_mean(name))


def _drop_settings(log: Log) -> None:
    """A value that was printed once, before any step, was a setting."""
    for (name, unit), series in list(log.series.items()):
        if unit == "row" and series.count == 1:
            del log.series[name, unit]


class _Block:
    """Whole lines, sorted by their shapes."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")[:-1]
        self.shapes = Shapes(text)
        self.telling, self.with_values, self.marked = _sifted(self.shapes.distinct)

    def sorted_again(self) -> "_Block":
        """For when its lines have been changed."""
        return _Block("\n".join([*self.lines, ""]))


class Console(LineParser):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._habits = frameworks.ConsoleHabits()
        self._ending = Ending()
        self._layouts = Layouts()
        self._step = np.nan
        self._epoch = np.nan
        self._last_on_bar: dict[str, float] = {}
        self._is_training = False
        self._preamble = ""
        """What was printed before training began."""
        self._preamble_facts = NO_FACTS
        self._plan = StatedPlan()
        self._finished: bool | None = None

    def why_empty(self) -> Problem | None:
        return Problem(ProblemKind.NO_MATCHING_LINE if self.options.pattern else ProblemKind.NO_KNOWN_LINE)

    def parse(self, block: bytes, log: Log) -> None:
        pattern = self.options.pattern
        text = _clean_text(block)
        finished = self._habits.finished(text)
        if finished is not None:
            self._finished = finished
        if pattern is None:
            text = self._habits.plain(text)
        plain = self._plain_lines(text)
        lines = plain.lines
        columns = _read_by_pattern(lines, pattern) if pattern else self._read_lines(plain)
        self._ending.settle(lines, _rows_with_values(columns))
        if pattern is None:
            columns |= self._axes_of_every_line(columns, len(lines))
        if not self._is_training:
            self._read_preamble(lines, columns)
        self._plan.take_totals(columns, by_pattern=pattern is not None)
        add_columns(log, columns, first_row=self.rows_read, row_count=len(lines), step_name=self.options.step)
        self.rows_read += len(lines)
        facts = self._plan.laid_over(self._preamble_facts)
        finished = facts.finished if self._finished is None else self._finished
        ending = self._ending
        log.facts = replace(facts, finished=finished, crash=ending.crash, crash_was_caught=ending.crash_was_caught)
        if self._is_training and pattern is None:
            _drop_settings(log)

    def _plain_lines(self, text: str) -> _Block:
        """Lines that each stand alone, with no errors among them."""
        reads_by_grammar = self.options.pattern is None
        block = _Block(text)
        if (
            reads_by_grammar
            and (plain := self._habits.plain_where_marked(text, "\n".join(["", *block.marked]))) != text
        ):
            block = _Block(plain)
        if self._ending.take_errors(block.lines, block.shapes, block.marked):
            block = block.sorted_again()
        if reads_by_grammar and self._layouts.reword(block.lines, block.shapes, block.telling):
            block = block.sorted_again()
        return block

    def _read_lines(self, block: _Block) -> Columns:
        printed = block.shapes.rows_with([shape for shape in block.with_values if _BAR_MARK not in shape])
        batch = AlikeLines(block.lines, block.shapes, printed).as_rows()
        bars = block.shapes.rows_with([shape for shape in block.with_values if _BAR_MARK in shape])
        if not len(bars):
            return batch.columns()
        # A bar that has just been reset still shows the epoch and the values of the one before.
        is_started = np.array([not _UNSTARTED_BAR.search(block.lines[row]) for row in bars.tolist()])
        on_bars = AlikeLines(block.lines, block.shapes, bars[is_started])
        for name, column in on_bars.as_rows().columns().items():
            batch.put(name, self._changes_on_bar(name, column) if _stays_on_bar(name) else column)
        return batch.columns()

    def _changes_on_bar(self, name: str, column: Column) -> Column:
        before = np.concatenate(([self._last_on_bar.get(name, -np.inf)], column.values[:-1]))
        self._last_on_bar[name] = float(column.values[-1])
        stays_nan = np.isnan(column.values) & np.isnan(before)
        changed = (column.values != before) & ~stays_nan
        return Column(column.rows[changed], column.values[changed])

    def _axes_of_every_line(self, columns: Columns, row_count: int) -> Columns:
        """A line with no epoch is in the latest one named. A line with no step either is at the latest step."""
        step = _carried_down(_stated_steps(columns, row_count), row_count, before=self._step)
        epoch = _carried_down(columns.get("epoch"), row_count, before=self._epoch)
        if row_count:
            self._step = float(step[-1])
            self._epoch = float(epoch[-1])
        every_row = np.arange(row_count)
        axes = {"step": step, "epoch": epoch}
        known = (name for name, values in axes.items() if name in columns or not np.isnan(values).all())
        return {name: Column(every_row, axes[name]) for name in known}

    def _read_preamble(self, lines: list[str], columns: Columns) -> None:
        """Settings count only above the first line of progress."""
        first_progress = _first_progress_row(columns, len(lines))
        self._is_training = first_progress is not None
        room = _PREAMBLE_CHARACTERS - len(self._preamble)
        text = "".join(f"{line}\n" for line in lines[:first_progress] if line) if room else ""
        if text:
            self._preamble += text[:room]
            self._preamble_facts = frameworks.facts_in(printed_settings(self._preamble), is_printed=True)
