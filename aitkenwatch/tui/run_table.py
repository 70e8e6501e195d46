"""The list of runs: its order, filter, cursor and layout. Only the visible rows are ever drawn."""

from collections.abc import Collection, Mapping
from time import monotonic

from rich.cells import set_cell_size
from rich.text import Text

from aitkenwatch.monitor import RunStatus
from aitkenwatch.monitor.race import Placing
from aitkenwatch.views.names import Abbreviator, shortened
from aitkenwatch.views.rows import COLUMNS, STANDING_MARKS, badge_of
from aitkenwatch.views.words import plain

STILL_SECONDS = 3.0
"""After a key, the rows keep their order for this long."""
_MARGIN = 2
# The least screen width for each layout, and the widths of the columns after the name.
_LAYOUTS = (
    (150, {"metric": 18, "step": 14, "now": 8, "final": 32, "limit": 8, "left": 13, "shape": 12, "verdict": 13}),
    (110, {"metric": 14, "step": 12, "now": 7, "final": 19, "limit": 7, "left": 12, "verdict": 13}),
    (76, {"metric": 8, "step": 9, "now": 6, "final": 13, "left": 8, "verdict": 13}),
    (0, {"metric": 8, "now": 6, "final": 13, "verdict": 13}),
)


class RunTable:
    def __init__(self) -> None:
        self.sort, self.reverse, self.filter = "verdict", False, ""
        self.rows: list[RunStatus] = []
        self.cursor = self._top = 0
        self._all: list[RunStatus] = []
        self._touched = -STILL_SECONDS
        self._abbreviated, self._longest = Abbreviator(), 0
        self._has_limit, self._longest_metric = False, 0
        self._widths: dict[str, int] = {}
        self.page = 1

    @property
    def selected(self) -> RunStatus | None:
        return self.rows[self.cursor] if self.rows else None

    def update(self, runs: Mapping[str, RunStatus]) -> None:
        same_runs = len(runs) == len(self._all) and all(status.key in runs for status in self._all)
        self._all = [runs[status.key] for status in self._all] if same_runs else list(runs.values())
        if not same_runs:
            names = [plain(status.run.name) for status in self._all]
            self._abbreviated, self._longest = Abbreviator(names), max(map(len, names), default=0)
        self._longest_metric = max((len(status.metric or "") for status in self._all), default=0)
        self._has_limit = any(status.forecast.limit for status in self._all)
        self.arrange(not same_runs or monotonic() - self._touched > STILL_SECONDS)

    def arrange(self, reorder: bool = True) -> None:
        """Once the user has chosen a run, it keeps the cursor and its line on the screen."""
        selected = self.selected if self._touched > 0 else None
        if reorder:
            self._all.sort(key=COLUMNS[self.sort].order, reverse=self.reverse)
        self.rows = self._all
        for word in self.filter.casefold().split():
            self.rows = [
                it for it in self.rows
                if word in it.run.name.casefold()
                or word in (it.state, it.forecast.verdict, it.forecast.trend, it.metric)
            ]  # fmt: skip
        self.rows = list(self.rows)
        place = next((at for at, it in enumerate(self.rows) if selected and it.key == selected.key), 0)
        self._top, self.cursor = self._top + place - self.cursor, place

    def sort_by(self, column: str) -> None:
        self.sort, self.reverse = column, column == self.sort and not self.reverse
        self.arrange()
        self.move_to(0)

    def next_column(self) -> str:
        columns = list(self._widths or COLUMNS)
        columns = [name for name in columns if name != "shape"]
        return columns[(columns.index(self.sort) + 1) % len(columns)] if self.sort in columns else columns[0]

    def move_to(self, place: int) -> None:
        self.cursor, self._touched = max(min(place, len(self.rows) - 1), 0), monotonic()

    def click(self, x: int, y: int) -> None:
        if y:
            self.move_to(self._top + y - 1)
            return
        edge = _MARGIN
        for name, width in self._widths.items():
            if x <= (edge := edge + width + 1):
                self.sort_by(name)
                return

    def _fit(self, width: int) -> None:
        widths = dict(next(layout for least, layout in _LAYOUTS if width >= least))
        if not self._has_limit:
            widths.pop("limit", None)
        widths["metric"] = min(widths["metric"], max(self._longest_metric, 6))
        spare = max(width - _MARGIN - sum(widths.values()) - len(widths), 6)
        name = min(spare, max(self._longest + 1, 8))
        for column, most in (
            ("final", 6),
            ("left", 4),
            ("metric", max(self._longest_metric - widths["metric"], 0)),
            ("step", 4),
        ):
            if column in widths:
                widths[column] += (extra := min(most, spare - name))
                spare -= extra
        self._widths = {"name": name, **widths}

    def _cell(self, status: RunStatus, column: str, width: int) -> str:
        text = COLUMNS[column].cell(status, width)
        if column == "metric" and len(text) > width:
            text = text.replace("validation", "val").replace("epoch_", "").replace(" (sum)", "")
            text = text.removeprefix("train_").removeprefix("train/") if len(text) > width else text
        return set_cell_size((self._abbreviated if column == "name" else shortened)(text, width), width)

    def _header(self) -> Text:
        titles = []
        for name, width in self._widths.items():
            title = COLUMNS[name].title
            title = (title if len(title) <= width else title.split()[-1 if name == "left" else 0]).ljust(width)
            if name == self.sort and (name != "verdict" or self.reverse):
                title = (title.rstrip()[: width - 1] + "↓↑"[self.reverse]).ljust(width)
            titles.append(title)
        return Text(" " * _MARGIN + " ".join(titles), "bold")

    def lines(
        self, width: int, height: int, placings: Mapping[str, Placing], tags: Mapping[str, Collection[str]]
    ) -> list[Text]:
        """`tags` gives, for each symbol, the runs that carry it after their name."""
        self._fit(width)
        self.page = max(height - 1, 1)
        self._top = max(min(self._top, self.cursor, len(self.rows) - self.page), self.cursor - self.page + 1, 0)
        lines = [self._header()]
        for place, status in enumerate(self.rows[self._top : self._top + self.page], self._top):
            badge, placing = badge_of(status), placings.get(status.key)
            tag = "".join(symbol for symbol, keys in tags.items() if status.key in keys)
            cells = [
                self._cell(status, name, room - len(tag) * (name == "name")) for name, room in self._widths.items()
            ]
            mark = STANDING_MARKS[placing.standing] if placing else " "
            line = Text.assemble(
                "▸" if place == self.cursor else " ", (mark, "dim" if mark == "×" else "bold green"),
                (cells[0] + tag, badge.style if badge.urgency < 2 else ""),
                " ", " ".join(cells[1:-1]), " ", (cells[-1], badge.style),
            )  # fmt: skip
            line.style = "reverse" if place == self.cursor else "dim" if status.state.over else ""
            lines.append(line)
        return lines if self.rows or not self.filter else [*lines, Text("  No run matches the filter.", "dim")]
