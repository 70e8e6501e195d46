"""The rows that are listed: their order, the filter, the settings that are open, and the cursor."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count
from time import monotonic
from typing import NamedTuple

from aitkenwatch.monitor import RunStatus, Snapshot
from aitkenwatch.tui.filters import matches
from aitkenwatch.views.table.columns import SERIES, columns_of
from aitkenwatch.views.table.row import Row
from aitkenwatch.views.table.section import Section, sections_of

STILL_SECONDS = 3.0
"""After a key, the rows keep their order for this long."""


class Listed(NamedTuple):
    section: Section
    row: Row


class RunTable:
    """Only new data, sorting, filtering and folding every setting take a pass over the runs."""

    def __init__(self) -> None:
        self.sort: str | None = None
        """A column's name. With none, a sweep is in the order of its ranking."""
        self.reverse, self.filter = False, ""
        self.sections: Sequence[Section] = ()
        self.listed: list[Listed] = []
        self.cursor = self.top = 0
        self.alarms: set[str] = set()
        """The keys of the runs that match the filter and need a decision or a look."""
        self.matched = self.folded_rows = 0
        """How many runs match the filter; how many rows there are with no filter and every setting folded."""
        self._opened: set[str] = set()
        """The keys of settings' rows."""
        self._matching: set[str] = set()
        self._places: dict[str, int] = {}
        """Of each row, and each section's name, when they were last put in order."""
        self._touched: float | None = None

    @property
    def row(self) -> Row | None:
        return self.listed[self.cursor].row if self.listed else None

    @property
    def section(self) -> Section | None:
        return self.listed[self.cursor].section if self.listed else None

    @property
    def selected(self) -> RunStatus | None:
        """For a setting, its best run."""
        return self.row.lead if self.row else None

    def update(self, snapshot: Snapshot, reorder: bool = False, from_the_top: bool = False) -> None:
        """The last two override the stillness after a key, and the hold of the cursor on its row."""
        if from_the_top:
            self._touched = None
        self.sections = sections_of(snapshot, before=self.sections)
        self.folded_rows = sum(len(section.rows) for section in self.sections)
        in_use = self._touched is not None and monotonic() - self._touched <= STILL_SECONDS
        has_new_rows = any(row.key not in self._places for section in self.sections for row in section.rows)
        self.arrange(reorder=reorder or has_new_rows or not in_use)

    def _in_order(self, section: Section) -> list[Row]:
        series = [self.sort.removeprefix(SERIES)] if self.sort and self.sort.startswith(SERIES) else []
        if self.sort and (column := columns_of(section, series).get(self.sort)):
            return sorted(section.rows, key=column.order, reverse=self.reverse)
        return section.rows[::-1] if self.reverse and not self.sort else section.rows

    def _seeds_shown(self, row: Row) -> list[Row]:
        """A setting opens by itself when the filter matches only some of its runs."""
        is_partly_matched = not self._matching.issuperset(row.run_keys)
        if row.key in self._opened or is_partly_matched:
            return [seed for seed in row.seeds if seed.key in self._matching]
        return []

    def _list(self) -> Iterator[Listed]:
        for section in sorted(self.sections, key=lambda it: self._places.get(f"sweep {it.name}", math.inf)):
            for row in sorted(section.rows, key=lambda it: self._places[it.key]):
                if not self._matching.isdisjoint(row.run_keys):
                    yield from (Listed(section, it) for it in (row, *self._seeds_shown(row)))

    def arrange(self, reorder: bool = True) -> None:
        """The cursor rests on the favourite until the user moves. Then it keeps its row, and its line on the screen."""
        before = self.row if self._touched is not None else None
        if reorder:
            keys = ([f"sweep {it.name}", *(row.key for row in self._in_order(it))] for it in self.sections)
            self._places = {key: place for place, key in enumerate(chain.from_iterable(keys))}
        words = self.filter.casefold().split()
        matching = [
            status
            for section in self.sections
            for status in section.statuses
            if not words or all(matches(section, status, word) for word in words)
        ]
        self._matching = {status.key for status in matching}
        self.matched = len(matching)
        self.alarms = {key for section in self.sections for row in section.rows for key in row.alarms} & self._matching
        self.listed = list(self._list())
        if before:
            place = self._place_of(before)
            self.cursor, self.top = place, self.top + place - self.cursor
        else:
            self.cursor, self.top = self._place_of(self.listed[0].section.favourite) if self.listed else 0, 0

    def _place_of(self, row: Row) -> int:
        """A run may have been folded into a setting, and a setting may have gained a run."""
        rows = list(enumerate(it.row for it in self.listed))
        same = (place for place, it in rows if it.key == row.key)
        holding = (place for place, it in rows if row.lead.key in it.run_keys)
        return next(chain(same, holding), 0)

    def sort_by(self, column: str | None, reverse: bool = False) -> None:
        self.sort, self.reverse = column, reverse
        section = self.section
        self.arrange()
        self.move_to(next((place for place, it in enumerate(self.listed) if it.section is section), 0))

    def move_to(self, place: int) -> None:
        self.cursor, self._touched = max(min(place, len(self.listed) - 1), 0), monotonic()

    def hold(self) -> None:
        """The user is about to act on the selected run, so the cursor must stay with it."""
        self.move_to(self.cursor)

    def _seeds_listed(self, place: int) -> int:
        row = self.listed[place].row
        return sum(it.row.parent is row for it in self.listed[place + 1 : place + 1 + len(row.statuses)])

    def is_open(self, place: int) -> bool:
        return self._seeds_listed(place) > 0

    def fold(self) -> None:
        """Opens or closes the setting at the cursor."""
        section, row = self.listed[self.cursor]
        self._opened ^= {row.key}
        after = self.cursor + 1
        seeds = [Listed(section, seed) for seed in self._seeds_shown(row)]
        self.listed[after : after + self._seeds_listed(self.cursor)] = seeds
        self.hold()

    def fold_all(self) -> None:
        settings = {row.key for section in self.sections for row in section.rows if row.setting}
        self._opened = set() if self._opened & settings else settings
        self.hold()
        self.arrange(reorder=False)

    def move_to_next_alarm(self) -> bool:
        """To the run itself, opening its setting if need be. Returns whether there is one."""
        if not self.alarms:
            return False
        # A setting at the cursor counts first, since the cursor is not yet on any of its runs.
        start = self.cursor if self.row and self.row.setting else self.cursor + 1
        places = chain(range(start, len(self.listed)), range(start))
        place = next(place for place in places if self._holds_an_alarm(place))
        self.move_to(place)
        if self.listed[place].row.setting:
            self.fold()
            self.move_to(next(seed for seed in count(place + 1) if self._holds_an_alarm(seed)))
        return True

    def _holds_an_alarm(self, place: int) -> bool:
        """An open setting leaves that to its runs."""
        row = self.listed[place].row
        return not self.alarms.isdisjoint(row.run_keys) and not self.is_open(place)
