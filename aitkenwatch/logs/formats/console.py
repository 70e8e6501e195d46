"""Console output, such as `slurm-123.out`."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aitkenwatch.logs.formats.console_line import fields_in, template_of
from aitkenwatch.logs.formats.lines import LineParser
from aitkenwatch.logs.formats.rows import Column, Columns, Rows, add_rows, column_of
from aitkenwatch.logs.options import ReadOptions
from aitkenwatch.logs.settings import facts_in
from aitkenwatch.logs.track import Floats, Log

_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\u2580-\u259f]+ *")
_WORTH_READING = re.compile(r"loss|epoch|train|val|test|acc|trl|tel|nll|mse|err|cost|ppl|rew|hella|map|auc|bleu|iou")
_KERAS_BAR = re.compile(r" *(\d+)/(\d+|Unknown) (?:\[[=>.]+\] |━+ |- (?=\d+s))")
_NO_DIGITS = str.maketrans("", "", "0123456789")
_TEMPLATE_LINES = 6
"""For fewer alike lines than this, compiling a template costs more than it saves."""
_LONGEST_LINE = 4000
"""Longer lines are dumps of configs or tensors."""
_PREAMBLE_CHARACTERS = 200_000


def _filled(column: Column | None, count: int, before: float) -> Floats:
    """Each row's own value, else the latest one above it."""
    if column is None:
        return np.full(count, before)
    return np.concatenate(([before], column.values))[column.rows.searchsorted(np.arange(count), side="right")]


class Console(LineParser):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._step = self._epoch = np.nan
        self._preamble = ""
        self._epoch_validated = False

    def why_empty(self) -> str | None:
        if self.options.pattern:
            return "has no line that matches --pattern"
        return "has no line like `step 10 loss 0.5`; describe its lines with --pattern"

    def parse(self, block: bytes, log: Log) -> None:
        text = block.decode(errors="replace")
        if "\x1b" in text or not text.isascii():
            text = _DECORATION.sub("", text)
        text = text.replace("\r", "\n").replace("\b", "\n")
        lines = text.split("\n")[:-1]
        if "s/step" in text or "ETA: " in text or "s - loss" in text or self._epoch_validated:
            lines = list(map(self._keras_result, lines))
            text = "\n".join(lines)
        rows = self._by_pattern(lines, self.options.pattern) if self.options.pattern else self._by_shape(lines, text)
        columns = rows.columns()
        if not log.tracks:
            first = min((int(it.rows[0]) for it in columns.values()), default=len(lines))
            self._read_preamble(lines[:first], log)
        if self.options.pattern is None:
            self._carry_axes(columns, len(lines))
        add_rows(log, columns, self.rows_read, len(lines), self.options.step)
        self.rows_read += len(lines)
        log.facts.finished |= "'train_runtime'" in text

    def _read_preamble(self, lines: list[str], log: Log) -> None:
        if len(self._preamble) < _PREAMBLE_CHARACTERS:
            self._preamble = (self._preamble + "".join(f"{line}\n" for line in lines))[:_PREAMBLE_CHARACTERS]
            text = re.sub(r"(?i)total (?:optimization )?steps\W+([\d,]+)", _as_setting, self._preamble)
            log.facts = facts_in(text)

    def _keras_result(self, line: str) -> str:
        """Keras redraws a bar many times an epoch; only the finished one holds the epoch's values."""
        bar = _KERAS_BAR.match(line)
        if bar is None:
            self._epoch_validated &= not line.startswith("Epoch")
            return line
        if bar[1] != bar[2] or self._epoch_validated:
            return ""
        self._epoch_validated = "val_" in line
        return line[bar.end() :].partition(" - ")[2]

    @staticmethod
    def _by_pattern(lines: list[str], pattern: re.Pattern[str]) -> Rows:
        names = list(pattern.groupindex) or ["step", "loss"][-pattern.groups :]
        found = [(row, match) for row, line in enumerate(lines) if (match := pattern.search(line))]
        rows = Rows()
        for group, name in enumerate(names, start=1):
            cells = [match[name if pattern.groupindex else group] or "" for _, match in found]
            rows.put(name, column_of(name, np.array([row for row, _ in found], dtype=np.intp), cells))
        return rows

    def _by_shape(self, lines: list[str], text: str) -> Rows:
        """Lines that are equal but for their digits are interpreted once, and then read by a compiled template."""
        alike = defaultdict(list)
        for row, shape in enumerate(text.translate(_NO_DIGITS).split("\n")[: len(lines)]):
            alike[shape].append(row)
        found: defaultdict[tuple[str, ...], tuple[list[int], list[Sequence[str]]]] = defaultdict(lambda: ([], []))
        for shape, members in alike.items():
            if len(shape) > _LONGEST_LINE or not _WORTH_READING.search(shape.lower()):
                continue
            templates = 0
            while members:
                line = lines[members[-1]]
                if not (fields := fields_in(line[: 2 * _LONGEST_LINE])):
                    break
                places, cells = found[tuple(field.name for field in fields)]
                places.append(members.pop())
                cells.append([line[field.start : field.end] for field in fields])
                if len(members) >= _TEMPLATE_LINES and (templates := templates + 1) <= 20:
                    matches = list(map(template_of(line, fields).match, [lines[row] for row in members]))
                    places += [row for row, match in zip(members, matches, strict=True) if match]
                    cells += [match.groups() for match in matches if match]
                    members = [row for row, match in zip(members, matches, strict=True) if not match]
        rows = Rows()
        for names, (places, cells) in found.items():
            for at, name in enumerate(names):
                numbers = "\n".join([row[at] for row in cells]).replace(",", "").split("\n")
                kept, values = column_of(name, np.array(places), numbers)
                order = kept.argsort(kind="stable")
                rows.put(name, Column(kept[order], values[order]))
        return rows

    def _carry_axes(self, columns: Columns, count: int) -> None:
        """A line with no epoch is in the latest one named. A line with no step either is at the latest step."""
        step, epoch = np.full(count, -np.inf), columns.get("epoch")
        if epoch is not None:
            step[epoch.rows] = np.nan
        if "step" in columns:
            step[columns["step"].rows] = columns["step"].values
        stated = np.flatnonzero(step != -np.inf)
        step = _filled(Column(stated, step[stated]), count, self._step)
        epochs = _filled(epoch, count, self._epoch)
        if count:
            self._step, self._epoch = float(step[-1]), float(epochs[-1])
        for name, values in (("step", step), ("epoch", epochs)):
            if not np.isnan(values).all():
                columns[name] = Column(np.arange(count), values)


def _as_setting(found: re.Match[str]) -> str:
    return f"total_steps: {found[1].replace(',', '')}"
