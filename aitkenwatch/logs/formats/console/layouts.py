"""Values that are laid out over several lines: boxes, tables, and sections under a heading such as `Validation:`.

Each is reworded into lines that stand alone, so that there is still one grammar.
"""

import re
import string
from abc import ABC, abstractmethod

from aitkenwatch.logs.formats.console.counters import Field
from aitkenwatch.logs.formats.console.line import fields_in
from aitkenwatch.logs.formats.console.shapes import Shapes
from aitkenwatch.logs.model.names import Kind, counts, is_curve, meaning_of, role_of

_LONGEST_LINE = 400
"""Tuned: no line of a box, a table or a section is longer."""
_BAR_MARK = "%|"


class _Layout(ABC):
    opening: re.Pattern[str]
    """Matches the line that opens it, and that line's shape."""
    is_open = False

    def candidates(self, shapes: Shapes, telling: list[str]) -> list[str]:
        """The shapes that are worth matching with `opening`."""
        return telling

    @abstractmethod
    def reworded(self, line: str) -> str:
        """Called for each line that matches `opening`, and for every line while it is open."""


class _Box(_Layout):
    """A name and a value on each line, between rules. stable-baselines3 and OpenAI's loggers print these."""

    opening = re.compile(r"\| ++[A-Za-z][\w/.-]*+ *+\| *+(?:[-+.e\d]*+|nan|-?inf) *+\|$")
    _MOST_VALUES = 100
    """Tuned: as many as fit on a line that is still read."""

    def __init__(self) -> None:
        self._values: list[str] = []
        self._section = ""

    def candidates(self, shapes: Shapes, telling: list[str]) -> list[str]:
        """A box may open with any name."""
        return [shape for shape in shapes.distinct if shape[:1] == "|"]

    def reworded(self, line: str) -> str:
        if self.opening.match(line) and len(self._values) < self._MOST_VALUES:
            self.is_open = True
            _, cell, value, _ = line.split("|")
            name = cell.strip()
            if name.endswith("/"):
                self._section = name
            elif value.strip():
                self._values.append(f"{self._section if cell.startswith('  ') else ''}{name}={value.strip()}")
            return ""
        if not line or line[0] == "|":
            return line
        values = ", ".join(self._values)
        self._values = []
        self._section = ""
        self.is_open = False
        return line if line.strip("-") else values


class _Table(_Layout):
    """A header that starts with a counter, and rows under it, among other output."""

    opening = re.compile(r"(?i)[ \t|]*+(?:epoch|step|iter|iteration)s?[ \t|]++[a-z](?:[\w/@()% \t|-]|(?<=[a-z])\.)*+$")
    _ROW = re.compile(r"[ \t|]*+\d++(?:/\d++)?[ \t|]++(?:[-\d.]|nan|No log)")
    _WIDE_GAP = re.compile(r" *+[\t|][ \t|]*+| {2,}+")
    _MOST_LINES_BETWEEN_ROWS = 200
    """Tuned: after this many other lines, the table is over."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._lines_since_row = 0

    def reworded(self, line: str) -> str:
        if self.opening.match(line):
            return "" if self._take_header(line.strip(" \t|")) else line
        if not self._ROW.match(line):
            self._lines_since_row += bool(line) and _BAR_MARK not in line
            self.is_open = self._lines_since_row < self._MOST_LINES_BETWEEN_ROWS
            return line
        self._lines_since_row = 0
        row, has_bar, bar = line.partition(": ")
        cells = row.replace("|", " ").replace("No log", "-").split()
        if len(cells) != len(self._names):
            return line
        # A row that heads a progress bar holds the epoch's values only when the bar is full.
        if has_bar and not bar.lstrip().startswith("100%"):
            return ""
        return ", ".join(f"{name}={cell}" for name, cell in zip(self._names, cells, strict=True))

    def _take_header(self, line: str) -> bool:
        names = self._WIDE_GAP.split(line)
        if len(names) == 1:
            names = line.split()
        if counts(names[0]) is None or not any(map(is_curve, names)):
            return False
        self._names = names
        self._lines_since_row = 0
        self.is_open = True
        return True


class _Section(_Layout):
    """The first line of values under a heading that names validation, and any indented ones after it."""

    _ROLES = (
        *("val", "valid", "validate", "validation", "validating"),
        *("eval", "evaluate", "evaluation", "evaluating", "test", "testing"),
    )
    _NOUNS = ("result", "results", "metrics", "set", "phase", "epoch")
    _NO_LETTERS = string.punctuation + string.whitespace + string.digits
    opening = re.compile(
        rf"""(?ix)
        (?: .{{0,120}} [-:|\]] [ ] )?? \W*+ (?: (?:running|starting|start|begin)[ ] )?
        (?: {"|".join(_ROLES)} ) (?: [ ] (?:{"|".join(_NOUNS)}) )? [\W\d]*+ $
        """
    )
    _MOST_LINES = 10
    """Tuned: a section's values come within this many lines, not counting progress bars."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._lines = 0

    def candidates(self, shapes: Shapes, telling: list[str]) -> list[str]:
        last_words = self._ROLES + self._NOUNS
        return [it for it in telling if it.rstrip(self._NO_LETTERS).lower().endswith(last_words) or not it.isascii()]

    def reworded(self, line: str) -> str:
        if not line or _BAR_MARK in line:
            return line
        fields = fields_in(line)
        names = {field.name for field in fields if is_curve(field.name)}
        if not names and self.opening.match(line):
            self._seen = set()
            self._lines = 0
            self.is_open = True
            return line
        self._lines += 1
        self.is_open = self.is_open and self._lines <= self._MOST_LINES and not self._is_ended_by(line, fields, names)
        self._seen |= names
        return f"validation: {line}" if self.is_open and names else line

    def _is_ended_by(self, line: str, fields: list[Field], names: set[str]) -> bool:
        if "train" in line.lower() or any(counts(field.name) in ("step", "epoch") for field in fields):
            return True
        has_own_role = any(role_of(name) and meaning_of(name).kind is Kind.LOSS for name in names)
        is_apart = bool(names and self._seen) and not line[0].isspace()
        return has_own_role or is_apart or not names.isdisjoint(self._seen)


class Layouts:
    """Follows one log."""

    def __init__(self) -> None:
        self._layouts = (_Box(), _Table(), _Section())

    def reword(self, lines: list[str], shapes: Shapes, telling: list[str]) -> bool:
        """Change the lines in place, and say whether any has changed. `telling` are the shapes that name a metric."""
        has_changed = False
        for layout in self._layouts:
            openings = shapes.rows_with(list(filter(layout.opening.match, layout.candidates(shapes, telling))))
            done = 0
            for start in [0] * layout.is_open + openings.tolist():
                for row in range(max(start, done), len(lines)):
                    if not (layout.is_open or (row == start and layout.opening.match(lines[row]))):
                        break
                    done = row + 1
                    line = lines[row]
                    if len(line) <= _LONGEST_LINE:
                        lines[row] = layout.reworded(line)
                        has_changed |= lines[row] != line
        return has_changed
