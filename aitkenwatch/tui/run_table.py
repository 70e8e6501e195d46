"""The list of runs: its order, filter, cursor and layout. Only the visible rows are ever drawn."""

from collections.abc import Collection, Mapping
from time import monotonic

from rich.cells import set_cell_size
from rich.text import Text

from aitkenwatch.monitor import RunStatus
from aitkenwatch.views.names import Abbreviator, shortened
from aitkenwatch.views.rows import COLUMNS, badge_of, verdict_word
from aitkenwatch.views.sweeps import MARKS
from aitkenwatch.views.words import plain

STILL_SECONDS = 3.0
"""After a key, the rows keep their order for this long."""
_MARGIN = 2
"""The cells before a name: the cursor and the mark of standing."""
_LEAST_NAME_WIDTH = 6
_USUAL_NAME_WIDTH = 8
_NAME_WIDTH_BESIDE_CHANCE = 14
"""Chosen by eye: with less room than this, names that hold params can no longer be told apart."""
_LEAST_METRIC_WIDTH = len("METRIC")
_CALM_URGENCY = 2
"""A badge more urgent than this colours the run's name too."""
# The least screen width for each layout, and the widths of the columns after the name.
_LAYOUTS = (
    (
        150,
        {
            "metric": 14,
            "step": 12,
            "now": 7,
            "final": 19,
            "best": 15,
            "score": 24,
            "chance": 6,
            "limit": 7,
            "left": 12,
            "shape": 10,
            "verdict": 13,
        },
    ),
    (
        110,
        {
            "metric": 12,
            "step": 10,
            "now": 7,
            "final": 15,
            "score": 15,
            "chance": 6,
            "limit": 7,
            "left": 11,
            "verdict": 13,
        },
    ),
    (76, {"metric": 8, "step": 9, "now": 6, "final": 13, "chance": 6, "left": 8, "verdict": 13}),
    (0, {"metric": 8, "now": 6, "final": 13, "verdict": 13}),
)


def _matches(status: RunStatus, word: str) -> bool:
    labels = (status.state, status.forecast.verdict, status.forecast.trend, verdict_word(status), status.metric)
    return word in status.run.name.casefold() or word in labels


class RunTable:
    def __init__(self) -> None:
        self.sort, self.reverse, self.filter = "verdict", False, ""
        self.rows: list[RunStatus] = []
        self.cursor = self._top = 0
        self._all: list[RunStatus] = []
        self._touched = -STILL_SECONDS
        self._abbreviated, self._longest = Abbreviator(), 0
        self._has_limit = self._has_score = self._has_sweep = self._has_one_metric = False
        self._longest_metric = 0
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
        self._has_score = any(status.forecast.score for status in self._all)
        self._has_sweep = any(status.place for status in self._all)
        self._has_one_metric = len({status.metric for status in self._all}) == 1
        left_alone = monotonic() - self._touched > STILL_SECONDS
        self.arrange(reorder=left_alone or not same_runs)

    def arrange(self, reorder: bool = True) -> None:
        """Once the user has chosen a run, it keeps the cursor and its line on the screen."""
        selected = self.selected if self._touched > 0 else None
        if reorder:
            self._all.sort(key=COLUMNS[self.sort].order, reverse=self.reverse)
        self.rows = list(self._all)
        for word in self.filter.casefold().split():
            self.rows = [status for status in self.rows if _matches(status, word)]
        place = next((at for at, it in enumerate(self.rows) if selected and it.key == selected.key), 0)
        self._top += place - self.cursor
        self.cursor = place

    def sort_by(self, column: str) -> None:
        self.reverse = column == self.sort and not self.reverse
        self.sort = column
        self.arrange()
        self.move_to(0)

    def next_column(self) -> str:
        columns = list(self._widths or COLUMNS)
        columns = [name for name in columns if name != "shape"]
        return columns[(columns.index(self.sort) + 1) % len(columns)] if self.sort in columns else columns[0]

    def move_to(self, place: int) -> None:
        self.cursor, self._touched = max(min(place, len(self.rows) - 1), 0), monotonic()

    def hold(self) -> None:
        """The user is about to act on the selected run, so the cursor must stay with it."""
        self.move_to(self.cursor)

    def click(self, x: int, y: int) -> None:
        if y:
            self.move_to(self._top + y - 1)
            return
        edge = _MARGIN
        for name, width in self._widths.items():
            edge += width + 1
            if x <= edge:
                self.sort_by(name)
                return

    def _make_room_for_chance(self, widths: dict[str, int], width: int) -> None:
        """A metric that is the same in every row gives way to it: the chart names that too."""
        left_to_names = width - _MARGIN - sum(widths.values()) - len(widths)
        is_tight = left_to_names < min(self._longest, _NAME_WIDTH_BESIDE_CHANCE)
        if not self._has_sweep or (is_tight and not self._has_one_metric):
            widths.pop("chance", None)
        elif is_tight and "chance" in widths:
            del widths["metric"]

    def _fit(self, width: int) -> None:
        widths = dict(next(layout for least, layout in _LAYOUTS if width >= least))
        if not self._has_limit:
            widths.pop("limit", None)
        if not self._has_score:
            widths.pop("score", None)
        widths["metric"] = min(widths["metric"], max(self._longest_metric, _LEAST_METRIC_WIDTH))
        self._make_room_for_chance(widths, width)
        spare = max(width - _MARGIN - sum(widths.values()) - len(widths), _LEAST_NAME_WIDTH)
        name = min(spare, max(self._longest + 1, _USUAL_NAME_WIDTH))
        # What the names leave goes to these columns, in this order and up to this much each.
        growth = {
            "final": 6 if width < _LAYOUTS[0][0] else 13,
            "left": 4,
            "metric": max(self._longest_metric - widths.get("metric", 0), 0),
            "step": 4,
        }
        for column, most in growth.items():
            if column in widths:
                extra = min(most, spare - name)
                widths[column] += extra
                spare -= extra
        self._widths = {"name": name, **widths}

    def _cell(self, status: RunStatus, column: str, width: int) -> str:
        text = COLUMNS[column].cell(status, width)
        if column == "metric" and len(text) > width:
            text = text.replace("validation", "val").replace("epoch_", "").replace(" (sum)", "")
            if len(text) > width:
                text = text.removeprefix("train_").removeprefix("train/")
        shorten = self._abbreviated if column == "name" else shortened
        return set_cell_size(shorten(text, width), width)

    def _header(self) -> Text:
        titles = []
        for name, width in self._widths.items():
            title = COLUMNS[name].title
            if len(title) > width:
                words = title.split()
                title = words[-1] if name == "left" else words[0]
            in_default_order = self.sort == "verdict" and not self.reverse
            if name == self.sort and not in_default_order:
                title = title[: width - 1] + ("↑" if self.reverse else "↓")
            titles.append(title.ljust(width))
        return Text(" " * _MARGIN + " ".join(titles), "bold")

    def _row(self, status: RunStatus, tag: str, at_cursor: bool) -> Text:
        widths = self._widths | {"name": self._widths["name"] - len(tag)}
        name, *middle, verdict = [self._cell(status, column, width) for column, width in widths.items()]
        badge = badge_of(status)
        mark = MARKS[status.place.mark] if status.place and status.place.mark else " "
        line = Text.assemble(
            "▸" if at_cursor else " ",
            (mark, "dim" if mark == "×" else "bold green"),
            (name + tag, badge.style if badge.urgency < _CALM_URGENCY else ""),
            f" {' '.join(middle)} ",
            (verdict, badge.style),
        )
        if at_cursor:
            line.style = "reverse"
        elif status.state.over:
            line.style = "dim"
        return line

    def lines(self, width: int, height: int, tags: Mapping[str, Collection[str]]) -> list[Text]:
        """`tags` gives, for each symbol, the runs that carry it after their name."""
        self._fit(width)
        self.page = max(height - 1, 1)
        self._top = max(min(self._top, self.cursor, len(self.rows) - self.page), self.cursor - self.page + 1, 0)
        lines = [self._header()]
        for place, status in enumerate(self.rows[self._top : self._top + self.page], self._top):
            tag = "".join(symbol for symbol, keys in tags.items() if status.key in keys)
            lines.append(self._row(status, tag, at_cursor=place == self.cursor))
        if self.filter and not self.rows:
            lines.append(Text("  No run matches the filter.", "dim"))
        return lines
