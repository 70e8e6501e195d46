"""Which columns a section gets in a width, and its lines. No figure and no param is ever cut to fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from aitkenwatch.monitor import Mark
from aitkenwatch.views.sweeps import MARKS
from aitkenwatch.views.table.columns import NAME, PARAM, SERIES, VERDICT, Column, columns_of
from aitkenwatch.views.table.row import Row
from aitkenwatch.views.table.section import Section
from aitkenwatch.views.words import NOTHING, plain

MARGIN = 3
"""The cells before a row: the cursor, the mark of standing, and a space, without which `×0.1` reads as a factor."""
# Sizes in cells, chosen by eye with 80x24 as the design.
_USUAL_NAME_WIDTH = 14
_LEAST_NAME_WIDTH = 6
_IDENTITY_SHARE = 0.35
"""Of the width: what params or names may take before any figure but the main ones has its place."""
_SEED_LEAD = " ╰ "

# Each list is in the order in which its columns get room.
_ANSWERS = ["baseline", "deadline", "target"]
_LIVE_SWEEP = ["final best", "chance"], ["left", *_ANSWERS, "best", "step"], ["spread", "keep"]
_FINISHED_SWEEP = ["best"], [*_ANSWERS, "spread", "step"], ["keep"]
_NO_SWEEP = ["final"], ["left", *_ANSWERS, "now", "metric", "step"], ["score", "best", "limit", "shape"]
"""The main columns; the usual ones; and those for a wide screen."""


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user has done to the table."""

    columns: Mapping[str, bool] = field(default_factory=dict)
    """Those turned on or off by hand. The first are the first to get room."""
    sorted_by: str | None = None
    arrow: str = ""
    tag_room: int = 0


class Layout:
    """It measures only the `rows` that it is given, which must include all those that it will draw."""

    def __init__(self, section: Section, rows: Sequence[Row], width: int, choices: Choices) -> None:
        self._section, self._rows, self._choices = section, rows, choices
        series = [
            name.removeprefix(SERIES) for name, is_on in choices.columns.items() if is_on and name.startswith(SERIES)
        ]
        self._columns = columns_of(section, series)
        self._room = width - MARGIN - choices.tag_room
        self._gap = 1
        self._cells = cache(self._measured_cells)
        self._widths: dict[str, int] = {}
        self._wide: set[str] = set()
        self._choose(identity_room=round(_IDENTITY_SHARE * width))
        self.shown = [column for name, column in self._columns.items() if name in self._widths]
        self._identity = [column for column in self.shown if _says_which(column.name)]

    @property
    def _spare(self) -> int:
        return self._room - sum(self._widths.values()) - self._gap * (len(self._widths) - 1)

    def _measured_cells(self, name: str, wide: bool) -> list[str]:
        return [self._columns[name].cell(row, wide) for row in self._rows]

    def _title_width(self, column: Column, wide: bool) -> int:
        title = column.wide_title if wide and column.wide_title else column.title
        return cell_len(title + self._arrow_of(column))

    def _arrow_of(self, column: Column) -> str:
        return self._choices.arrow if column.name == self._choices.sorted_by else ""

    def _width_of(self, name: str, wide: bool) -> int:
        column = self._columns[name]
        return max(column.least_width, self._title_width(column, wide), *map(cell_len, self._cells(name, wide)))

    def _add(self, name: str, room: int | None = None) -> bool:
        """Adds it if it is wanted, has something to say and fits."""
        if name in self._widths or name not in self._columns or not self._choices.columns.get(name, True):
            return False
        is_constant = {"metric": self._section.shared_metric, "step": self._section.shared_step}.get(name)
        if name not in self._choices.columns and (is_constant or set(self._cells(name, False)) <= {NOTHING, ""}):
            return False
        width = self._least_name_width() if name == NAME.name else self._width_of(name, wide=False)
        if width + self._gap > (self._spare if room is None else min(room, self._spare)):
            return False
        self._widths[name] = width
        return True

    def _least_name_width(self) -> int:
        """Enough to tell the names apart."""
        names, abbreviated = self._cells(NAME.name, False), self._section.abbreviated
        room = abbreviated.least_room(names, _USUAL_NAME_WIDTH)
        return max(self._title_width(NAME, wide=False), *(cell_len(abbreviated(name, room)) for name in names))

    def _add_name(self) -> None:
        """Rows must be known by something, so it takes what room there is."""
        if self._choices.columns.get(NAME.name, True) and NAME.name not in self._widths and not self._add(NAME.name):
            self._widths[NAME.name] = max(self._spare - 1, _LEAST_NAME_WIDTH)

    def _rows_read_alike(self) -> bool:
        rows = [row for row in self._rows if row.parent is None]
        params = [self._columns[name] for name in self._widths if name.startswith(PARAM)]
        return not params or len({tuple(column.cell(row, False) for column in params) for row in rows}) < len(rows)

    def _add_identity(self, params: list[str], room: int) -> None:
        """As many params as fit in this room; and the name, where those do not tell the rows apart."""
        if self._section.goes_by_names:
            self._add_name()
            return
        floor = self._spare - room
        for name in params:
            self._add(name, room=self._spare - floor)
        if self._rows_read_alike():
            while self._spare <= self._least_name_width() and (added := [it for it in params if it in self._widths]):
                del self._widths[added[-1]]
            self._add_name()

    def _make_room_for_seeds(self) -> None:
        identity = [name for name in self._widths if _says_which(name)]
        if identity and self._section.has_seeds:
            label = cell_len(_SEED_LEAD + self._section.seed_of(self._section.statuses[0]))
            lacking = label - sum(self._widths[name] + 1 for name in identity) + 1
            self._widths[identity[-1]] += max(min(lacking, self._spare), 0)

    def _widen(self, name: str) -> None:
        if name in self._widths and (wanted := self._width_of(name, wide=True)) - self._widths[name] <= self._spare:
            self._widths[name] = max(wanted, self._widths[name])
            self._wide.add(name)

    def _lengthen_names(self, up_to: int) -> None:
        if width := self._widths.get(NAME.name):
            wanted = min(self._width_of(NAME.name, wide=True), up_to, width + self._spare)
            self._widths[NAME.name] = max(width, wanted)

    def _choose(self, identity_room: int) -> None:
        section = self._section
        of_a_sweep = _LIVE_SWEEP if section.is_live else _FINISHED_SWEEP
        main, usual, extra = of_a_sweep if section.sweep else _NO_SWEEP
        params = [PARAM + name for name in section.params_by_influence]
        by_hand = [name for name, is_on in self._choices.columns.items() if is_on]
        for name in (VERDICT.name, *by_hand, *main):
            self._add(name, room=self._spare - _LEAST_NAME_WIDTH - 1)
        self._add_identity(params, identity_room)
        self._make_room_for_seeds()
        for name in usual:
            self._add(name)
        self._lengthen_names(up_to=identity_room)
        for name in params:
            self._add(name)
        for name in ("left", *_ANSWERS, *main):
            self._widen(name)
        self._add(NAME.name)
        self._lengthen_names(up_to=identity_room)
        for name in params:
            self._widen(name)
        if self._spare >= len(self._widths):
            self._gap = 2
        for name in extra:
            self._add(name)
        self._lengthen_names(up_to=self._room)
        for name in self._widths:
            self._widen(name)

    def _joined(self, columns: Sequence[Column], texts: Sequence[str]) -> str:
        padded = (set_cell_size(text, self._widths[column.name]) for column, text in zip(columns, texts, strict=True))
        return "".join(text + " " * self._gap for text in padded)

    def _span(self, column: Column) -> int:
        is_before_tags = bool(self._identity) and column is self._identity[-1]
        return self._widths[column.name] + self._gap + self._choices.tag_room * is_before_tags

    def column_at(self, x: int) -> Column | None:
        edge = MARGIN
        for column in self.shown:
            edge += self._span(column)
            if x < edge:
                return column
        return None

    def titles(self) -> Text:
        titles = []
        for column in self.shown:
            fits_wide = column.wide_title and self._title_width(column, wide=True) <= self._widths[column.name]
            title = (column.wide_title if fits_wide else column.title) + self._arrow_of(column)
            titles.append(set_cell_size(title, self._span(column)))
        return Text(" " * MARGIN + "".join(titles).rstrip(), "bold")

    def _cell(self, column: Column, row: Row) -> str:
        text = column.cell(row, column.name in self._wide)
        return self._section.abbreviated(text, self._widths[NAME.name]) if column is NAME else text

    def _identity_of(self, row: Row) -> str:
        """A seed's label stands where its setting has its params."""
        text = self._joined(self._identity, [self._cell(column, row) for column in self._identity])
        if row.parent is None or not text:
            return text
        params = [column for column in self._identity if column is not NAME]
        room = sum(self._widths[column.name] + self._gap for column in params)
        name, seed = plain(row.lead.run.name), self._section.seed_of(row.lead)
        if NAME in self._identity and cell_len(_SEED_LEAD + seed) < room:
            return set_cell_size(_SEED_LEAD + seed, room) + self._joined([NAME], [self._cell(NAME, row)])
        room = cell_len(text) - self._gap - len(_SEED_LEAD)
        both = f"{seed} {name}".strip()
        label = both if cell_len(both) <= room else seed or self._section.abbreviated(name, room)
        return set_cell_size(_SEED_LEAD + label, cell_len(text) - self._gap) + " " * self._gap

    def line(self, row: Row, tags: str = "", at_cursor: bool = False) -> Text:
        place, badge = row.lead.place, row.badge
        mark = place.mark if place and row.parent is None else None
        if row.setting and mark is None:
            mark = next((it.place.mark for it in row.statuses if it.place and it.place.mark), None)
        figures = [column for column in self.shown if column not in self._identity and column is not VERDICT]
        identity = self._identity_of(row)
        line = Text.assemble(
            "▸" if at_cursor else " ",
            (MARKS[mark] if mark else " ", "dim" if mark is Mark.BEATEN else "bold green"),
            " ",
            (identity[: -self._gap], badge.style if badge.is_alarm else ""),
            tags.ljust(self._choices.tag_room + self._gap) if identity else "",
            self._joined(figures, [self._cell(column, row) for column in figures]),
            (badge.text if VERDICT in self.shown else "", badge.style),
        )
        line.style = "reverse" if at_cursor else "dim" if row.is_over and not mark else ""
        return line


def _says_which(column: str) -> bool:
    return column == NAME.name or column.startswith(PARAM)
