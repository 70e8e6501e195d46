"""The table on the screen: it draws only the rows in view, and has the keys that arrange it."""

from collections.abc import Collection, Mapping
from itertools import groupby

from rich.text import Text
from textual.dom import DOMNode

from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.tui.heading import name_of
from aitkenwatch.tui.key import Key
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.names import shortened
from aitkenwatch.views.table.columns import SERIES, columns_of
from aitkenwatch.views.table.layout import Choices, Layout
from aitkenwatch.views.table.row import Row
from aitkenwatch.views.table.section import Section

SAMPLED_ROWS = 24
"""Chosen: columns are measured on this many rows besides those in view, so that they seldom shift as one scrolls."""
# Sizes in cells, chosen by eye.
LEAST_HEADING_NAME_WIDTH = 12
MOST_PICKER_TITLE_WIDTH = 30
TABLE_KEYS = (
    Key("z", "z", "table.fold_all", "Open or fold all seeds"),
    Key("exclamation_mark", "!", "table.next_alarm", "Next run that needs a look"),
    Key("c", "c", "table.choose_columns", "Choose columns"),
    Key("s", "s", "table.sort", "Sort by the next column"),
    Key("S", "S", "table.reverse", "Reverse the order"),
)


class TablePanel(DOMNode):
    """A node only so that Textual runs its actions, which keys name as `table.NAME`."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self._scene, self._table = scene, scene.table
        self.page = 1
        self._chosen: dict[str, bool] = {}
        """The columns that were turned on or off by hand."""
        self._tags: Mapping[str, Collection[str]] = {}
        self._drawn: list[int | Layout | None] = []
        """What each line shows: a row's place, or the titles of a layout."""

    @property
    def _heading_lines(self) -> int:
        """A lone section's heading is in the screen's title."""
        return 1 if len(self._table.sections) == 1 else 2

    @property
    def wanted_height(self) -> int:
        """The filter does not change it, so that the chart keeps still while one types."""
        sections = self._table.sections
        return max(len(self._table.listed), self._table.folded_rows) + self._heading_lines * len(sections)

    def _places_in(self, top: int, height: int) -> range:
        """The rows that fit from this one on. Each section starts with its heading, even if that has scrolled by."""
        listed, end = self._table.listed, top
        while end < len(listed):
            height -= 1 + self._heading_lines * (end == top or listed[end].section is not listed[end - 1].section)
            if height < 0:
                break
            end += 1
        return range(top, min(max(end, top + 1), len(listed)))

    def _scroll_to_cursor(self, height: int) -> range:
        table = self._table
        top = max(min(table.top, table.cursor), table.cursor - height, 0)
        while top < table.cursor and table.cursor not in self._places_in(top, height):
            top += 1
        while top and self._places_in(top - 1, height).stop == len(table.listed):
            top -= 1
        table.top = top
        return self._places_in(top, height)

    def _alarms_outside(self, places: range) -> int:
        table = self._table
        in_view = {key for place in places for key in table.listed[place].row.run_keys}
        return len(table.alarms) - len(in_view & table.alarms)

    def _layout(self, section: Section, in_view: list[Row], width: int) -> Layout:
        sample = section.rows[:: max(len(section.rows) // SAMPLED_ROWS, 1)]
        rows = list(dict.fromkeys((*sample, *in_view)))
        choices = Choices(
            columns=self._chosen,
            sorted_by=self._table.sort,
            arrow="↑" if self._table.reverse else "↓",
            tag_room=sum(map(bool, self._tags.values())),
        )
        return Layout(section, rows, width, choices)

    def _heading(self, section: Section, width: int) -> Text:
        name, after = name_of(self._scene, section), f"  {section.facts}"
        return Text.assemble(
            " ", (shortened(name, max(width - len(after) - 1, LEAST_HEADING_NAME_WIDTH)), "bold cyan"), after
        )

    def _tags_of(self, row: Row) -> str:
        return "".join(symbol for symbol, keys in self._tags.items() if any(key in keys for key in row.run_keys))

    def lines(self, width: int, height: int, tags: Mapping[str, Collection[str]]) -> list[Text]:
        """`tags` gives, for each symbol, the runs that carry it after their name."""
        table, self._tags, self._drawn = self._table, tags, []
        if not table.listed:
            return [Text("  No run matches the filter.", "dim")]
        top = table.top
        places = self._scroll_to_cursor(height)
        if self._alarms_outside(places):
            table.top = top
            places = self._scroll_to_cursor(height - 1)
        self.page = len(places)
        drawn: list[tuple[Text, int | Layout | None]] = []
        for section, group in groupby(places, key=lambda place: table.listed[place].section):
            rows = {place: table.listed[place].row for place in group}
            layout = self._layout(section, list(rows.values()), width)
            if len(table.sections) > 1:
                drawn.append((self._heading(section, width), None))
            drawn.append((layout.titles(), layout))
            for place, row in rows.items():
                drawn.append((layout.line(row, self._tags_of(row), at_cursor=place == table.cursor), place))
        unseen = self._alarms_outside(places)
        if len(drawn) + bool(unseen) < height and places.stop < len(table.listed):
            # The next section has no room for a row, but its heading shows that it is there.
            drawn.append((self._heading(table.listed[places.stop].section, width), None))
        if unseen:
            needs = "needs" if unseen == 1 else "need"
            drawn.append(
                (Text(f"  {plural(unseen, 'run')} out of view {needs} a look: ! goes there", "bold yellow"), None)
            )
        self._drawn = [shown for _, shown in drawn]
        return [line for line, _ in drawn]

    def click(self, x: int, y: int) -> bool:
        """Returns whether it was on a row."""
        table, clicked = self._table, self._drawn[y] if y < len(self._drawn) else None
        if isinstance(clicked, int):
            table.move_to(clicked)
        elif clicked is not None and (column := clicked.column_at(x)):
            table.sort_by(column.name, reverse=column.name == table.sort and not table.reverse)
        return isinstance(clicked, int)

    def _shown_columns(self) -> list[str]:
        """Of the section at the cursor, in the overview."""
        section, row = self._table.section, self._table.row
        if section is None or row is None:
            return []
        return [column.name for column in self._layout(section, [row], self.app.size.width).shown]

    def action_sort(self) -> None:
        """After the last column comes the order that it started in."""
        orders = [*(name for name in self._shown_columns() if name != "shape"), None]
        sort = self._table.sort
        self._table.sort_by(orders[(orders.index(sort) + 1) % len(orders)] if sort in orders else orders[0])

    def action_reverse(self) -> None:
        self._table.sort_by(self._table.sort, reverse=not self._table.reverse)

    def action_fold_all(self) -> None:
        self._table.fold_all()

    def action_next_alarm(self) -> None:
        if not self._table.move_to_next_alarm():
            self._scene.notice = "No run needs a look."

    def action_choose_columns(self) -> None:
        from aitkenwatch.tui.picker import Checklist

        section, status = self._table.section, self._table.selected
        if section is None or status is None:
            return
        self._table.hold()
        columns = sorted(columns_of(section, status.run.series).values(), key=lambda it: it.name.startswith(SERIES))
        titles = {column.name: column.wide_title or column.title for column in columns}
        room = min(max(map(len, titles.values())), MOST_PICKER_TITLE_WIDTH)
        labels = {column.name: f"{titles[column.name]:<{room}} {column.about}" for column in columns}

        def toggle(name: str) -> None:
            is_on = name not in self._shown_columns()
            # The latest choice is the first to get room.
            self._chosen = {name: is_on} | {other: it for other, it in self._chosen.items() if other != name}

        self.app.push_screen(Checklist("Show which columns?", labels, checked=self._shown_columns, toggle=toggle))
