"""What one file has logged for one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import get_args

from aitkenwatch.logs.model.facts import NO_FACTS, Facts
from aitkenwatch.logs.model.fits import FitLabel
from aitkenwatch.logs.model.limits import MAX_NAME_CHARACTERS, MAX_SERIES
from aitkenwatch.logs.model.names import axis_of
from aitkenwatch.logs.model.points import Points, RawSeries, Unit
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

SeriesKey = tuple[str, Unit]
"""A name and its axis. One name may be logged by step on some rows and by epoch on others."""

_MOST_CELL_PROBLEMS = 3
"""A few examples show what is wrong with a file; more would crowd out other notes."""


def printable(name: str) -> str:
    """Names end up on a terminal and in JSON, where control codes and lone surrogates do harm."""
    spaced = name[:MAX_NAME_CHARACTERS].replace("\N{NO-BREAK SPACE}", " ")
    return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in spaced)


@lru_cache(maxsize=MAX_SERIES)
def _key_of(name: str, unit: Unit) -> SeriesKey:
    """The runs of a sweep have the same few series, and so share their keys."""
    is_plain = len(name) <= MAX_NAME_CHARACTERS and name.isprintable()
    return name if is_plain else printable(name), unit


@dataclass(eq=False, slots=True, kw_only=True)
class Log:
    series: dict[SeriesKey, RawSeries] = field(default_factory=dict)
    facts: Facts = NO_FACTS
    label: str = ""
    """Tells apart the runs of a file that holds several."""
    settled_counts: dict[SeriesKey, int] | None = None
    """While an unterminated last line is counted: each series' length without it."""
    fit_labels: Mapping[str, FitLabel] = field(default_factory=dict)
    """By column. It is replaced and never changed, so a copy of the log may share it."""
    bad_cells: dict[str, str] = field(default_factory=dict)
    """For each column of losses or times, its first cell that holds neither."""
    foreign_steps: set[str] = field(default_factory=set)
    """The series whose steps count something other than training steps, such as calls to a logger."""
    labels: dict[str, set[str]] = field(default_factory=dict)
    """For each column of words, a few of them: enough to show whether they vary."""
    written: float = 0.0
    """In a file that holds several runs and says so: when this one last logged."""

    @property
    def point_count(self) -> int:
        return sum(series.count for series in self.series.values())

    def note_written(self, moment: float) -> None:
        self.written = max(self.written, moment)

    def add(self, name: str, unit: Unit, points: Points, rising: bool | None = None, part: slice | None = None) -> None:
        key = _key_of(name, unit)
        if key in self.series:
            self.series[key].append(points, rising, part)
        elif len(self.series) < MAX_SERIES:
            self.series[key] = RawSeries(points, rising, part)
        else:
            raise LogError(Problem.of(ProblemKind.TOO_MANY_SERIES, limit=MAX_SERIES))

    def expect(self, growth: float) -> None:
        """Make room to grow about this many times, so that a long log is not held twice: in batches, then whole.

        All its series move together, since the few points of a sparse one would keep whole batches in memory.
        """
        if any(series.is_worth_merging for series in self.series.values()):
            for series in self.series.values():
                series.expect(growth)

    def cell_problems(self, file_name: str) -> list[Problem]:
        """A column that has no number at all is text, and no loss with a bad cell."""
        problems = []
        for name, cell in sorted(self.bad_cells.items()):
            if axis_of(name):
                problems.append(Problem.of(ProblemKind.BAD_TIME, file=file_name, cell=cell))
            elif any((name, unit) in self.series for unit in get_args(Unit)):
                problems.append(Problem.of(ProblemKind.BAD_NUMBER, file=file_name, name=name, cell=cell))
        return problems[:_MOST_CELL_PROBLEMS]
