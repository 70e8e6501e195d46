"""What is on the screen, as state, and the lines that each panel draws from it."""

import math
import textwrap
import time
from collections import deque
from dataclasses import dataclass, field

from rich.text import Text

from aitkenwatch.alerts.ledger import Event
from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.monitor import RunStatus, Settings, State
from aitkenwatch.tui.feed import Feed, Picture
from aitkenwatch.tui.keys import footer_keys
from aitkenwatch.tui.run_table import RunTable
from aitkenwatch.tui.what_if import described
from aitkenwatch.views.chart import Chart, ChartView, draw, legend, reading_at
from aitkenwatch.views.names import shortened
from aitkenwatch.views.rows import badge_of, verdict_word
from aitkenwatch.views.run_chart import chart_of
from aitkenwatch.views.summary import census, facts_about, stop_message
from aitkenwatch.views.sweeps import summary_of, sweep_near
from aitkenwatch.views.trust import estimator_table, track_record_sentence, trust_charts
from aitkenwatch.views.words import plain

KEPT_EVENTS = 500
MOST_PROBLEMS_WHILE_WAITING = 20
# Sizes in cells, chosen by eye with 80x24 as the design.
WIDE_WIDTH = 76
SWEEP_NAME_PARTS = 4
"""A sweep's name takes at most one of this many parts of its banner."""
LEAST_WRAP_WIDTH = 10
LEAST_RULE_TITLE_WIDTH = 24
LEAST_PATHS_WIDTH = 4
LEAST_TRUST_CHART_HEIGHT = 7
REASON_ONLY_LINES = 2
"""Notes this short have no room for the facts."""
_NAME = " aitkenwatch "


def _wrapped(sentence: str, width: int, style: str = "") -> list[Text]:
    return [Text(f" {line}", style) for line in textwrap.wrap(plain(sentence), max(width - 2, LEAST_WRAP_WIDTH))]


def _rule(title: str, width: int, right: Text | None = None) -> Text:
    if right is None or len(right) + LEAST_RULE_TITLE_WIDTH > width:
        right = Text()
    left = Text.assemble(("─ ", "dim"), (shortened(title, width - len(right) - 5), "bold"), " ")
    return Text.assemble(left, ("─" * (width - left.cell_len - right.cell_len), "dim"), right)


def _event_line(event: Event) -> Text:
    status = event.status
    if event.message is not None or status is None:
        words = f"{status.run.name}: {event.message}" if status else event.message or ""
        style = "yellow" if event.kind == "problem" else ""
    elif event.kind == "state" and status.state is not State.CRASHED:
        words = f"{status.run.name} is {status.state}"
        style = "yellow" if status.state is State.SILENT else ""
    else:
        words = f"{status.run.name} {verdict_word(status)}: {status.forecast.reason}"
        style = "red"
    return Text(f"{time.strftime('%d %b %H:%M:%S', time.localtime(event.time))} {plain(words)}", style)


@dataclass
class Scene:
    feed: Feed
    paths: list[str]
    settings: Settings
    chart_view: ChartView
    picture: Picture = field(default_factory=Picture)
    table: RunTable = field(default_factory=RunTable)
    view: str = "overview"
    shown_series: str | None = None
    overlaid: list[str] = field(default_factory=list)
    banners: dict[str, RunStatus] = field(default_factory=dict)
    """The stops that have not been dismissed, oldest first."""
    log: deque[Event] = field(default_factory=lambda: deque(maxlen=KEPT_EVENTS))
    scrolled: int = 0
    """How far the trust or the alerts view is scrolled."""
    notice: str = ""

    def chart(self) -> Chart | None:
        status, runs = self.table.selected, self.picture.snapshot.runs
        if status is None:
            return None
        others = [runs[key] for key in self.overlaid if key in runs and key != status.key]
        return chart_of(status, self.shown_series, others)

    def _problems(self) -> list[str]:
        snapshot = self.picture.snapshot
        own = [f"{it.run.name}: {problem}" for it in snapshot.runs.values() for problem in it.problems]
        return [*map(str, snapshot.problems), *own]

    def title_lines(self, width: int, height: int) -> list[Text]:
        snapshot = self.picture.snapshot
        parts = [census(snapshot.runs.values())]
        if snapshot.loading:
            parts.append(f"reading {snapshot.loading[0]:,}/{snapshot.loading[1]:,} files…")
        if snapshot.problems and snapshot.runs:
            parts.append(f"{plural(len(snapshot.problems), 'problem')} (a)")
        if self.table.filter:
            parts.append(f"{len(self.table.rows):,} match /{plain(self.table.filter)}")
        elif width >= WIDE_WIDTH and len(parts) == 1:
            parts.append(f"tolerance {self.settings.tolerance}")
        right = " · ".join(parts) + " "
        room = width - len(_NAME) - len(right)
        # One space goes before the paths, and two after.
        paths = shortened(plain(" ".join(self.paths)), max(room - 3, LEAST_PATHS_WIDTH))
        return [Text.assemble((_NAME, "bold"), f" {paths}".ljust(room), right)]

    def banner_lines(self, width: int, height: int) -> list[Text]:
        if not self.banners:
            return []
        key, alerted = next(reversed(self.banners.items()))
        # A what-if must not reword a real alert.
        now = None if key in self.feed.what_ifs else self.picture.snapshot.runs.get(key)
        message = stop_message(now if now and now.should_stop else alerted)
        if now and not now.forecast.stop:
            message = f"(earlier; now {verdict_word(now)}) {message}"
        hint = " d dismiss "
        if len(self.banners) > 1:
            hint = f" +{len(self.banners) - 1} more ·{hint}"
        line = Text(f" STOP  {message}")
        line.truncate(width - len(hint), overflow="ellipsis", pad=True)
        return [Text(line.plain + hint, "bold red reverse")]

    def sweep_lines(self, width: int, height: int) -> list[Text]:
        sweep = sweep_near(self.picture.snapshot, self.table.selected)
        if sweep is None:
            return []
        has_others = len(self.picture.snapshot.sweeps) > 1
        title = f" {shortened(plain(sweep.name), width // SWEEP_NAME_PARTS)}: " if has_others else " "
        return [Text(title + summary_of(sweep, self.settings.prune, width - len(title)), "green")]

    def table_lines(self, width: int, height: int) -> list[Text]:
        tags = {"+": set(self.overlaid), "~": self.feed.what_ifs.keys(), "m": self.feed.muted}
        return self.table.lines(width, height, tags)

    def _waiting_lines(self, width: int) -> list[Text]:
        if self.picture.snapshot.runs:
            return []
        if self.picture.snapshot.loading:
            return [Text(), Text(" Looking for logs…")]
        wait = f"Waiting for logs in {', '.join(self.paths)}. TensorBoard events, CSV, JSON lines, console logs, "
        lines = [
            Text(),
            *_wrapped(f"{wait}MLflow and W&B files show up here as soon as they are written.", width),
            Text(),
        ]
        for problem in self._problems()[:MOST_PROBLEMS_WHILE_WAITING]:
            lines += _wrapped(problem, width, "yellow")
        return lines

    def _trust_lines(self, status: RunStatus, width: int, height: int) -> list[Text]:
        lines = [_rule(f"{plain(status.run.name)} · why trust this forecast?", width)]
        key, record = self.picture.track_record or ("", None)
        if key != status.key:
            return [*lines, Text(" Replaying the run…", "dim")]
        if record is None:
            return [*lines, Text(" There is no forecast to examine.", "dim")]
        lines += _wrapped(track_record_sentence(status, record), width)
        lines += [Text.assemble(" ", line) for line in estimator_table(record, width - 1)]
        charts = list(trust_charts(status, record).items())
        view = ChartView(ascii_only=self.chart_view.ascii_only)
        across = 2 if width >= WIDE_WIDTH else 1
        down = max(math.ceil(len(charts) / across), 1)
        block_width = width // across
        block_height = max((height - len(lines)) // down, LEAST_TRUST_CHART_HEIGHT)
        for start in range(0, len(charts), across):
            blocks = [
                [_rule(title, block_width - 1), *draw(chart, view, block_width - 1, block_height - 1)]
                for title, chart in charts[start : start + across]
            ]
            for row in range(block_height):
                cells = [block[row] if row < len(block) else Text() for block in blocks]
                for cell in cells:
                    cell.truncate(block_width, pad=True)
                lines.append(Text.assemble(*cells))
        return lines

    def _alert_lines(self, width: int) -> list[Text]:
        lines = [_rule("Alerts, newest first", width)]
        for event in map(_event_line, reversed(self.log)):
            lines += _wrapped(event.plain, width, str(event.style))
        if not self.log:
            lines.append(Text(" None yet.", "dim"))
        lines += [Text(), _rule("File problems", width)]
        problems = [line for problem in self._problems()[:KEPT_EVENTS] for line in _wrapped(problem, width, "yellow")]
        return lines + (problems or [Text(" None.", "dim")])

    def _scrolled(self, lines: list[Text], height: int) -> list[Text]:
        self.scrolled = max(min(self.scrolled, len(lines) - height), 0)
        return lines[self.scrolled :]

    def body_lines(self, width: int, height: int) -> list[Text]:
        status = self.table.selected
        if self.view == "alerts":
            return self._scrolled(self._alert_lines(width), height)
        if self.view == "trust" and status is not None:
            return self._scrolled(self._trust_lines(status, width, height), height)
        chart = self.chart()
        if status is None or chart is None:
            return self._waiting_lines(width)
        title = plain(status.run.name)
        if len(self.table.rows) > 1:
            title += f" ({self.table.cursor + 1}/{len(self.table.rows):,})"
        scales = [name for name, on in (("log y", self.chart_view.log_y), ("log x", self.chart_view.log_x)) if on]
        if self.chart_view.zoom:
            scales.append(f"zoom ×{2**self.chart_view.zoom}")
        rule = _rule(" · ".join([title, *scales]), width, legend(chart, self.chart_view.ascii_only))
        return [rule, *draw(chart, self.chart_view, width, height - 1)]

    def note_lines(self, width: int, height: int) -> list[Text]:
        status = self.table.selected
        if status is None:
            return []
        tried = self.feed.what_ifs.get(status.key)
        lines = _wrapped(described(tried, self.settings), width, "yellow") if tried else []
        if self.chart_view.cursor is not None and (chart := self.chart()):
            lines += _wrapped(reading_at(chart, self.chart_view.cursor), width, "bold")
        badge = badge_of(status)
        lead = badge.text.strip() if self.view != "overview" else ""
        sentence = f"{lead}: {status.forecast.reason}" if lead else status.forecast.reason
        reason = _wrapped(sentence, width)
        reason[0].stylize(badge.style, 1, len(lead) + 1)
        lines += reason
        if height > REASON_ONLY_LINES:
            lines += [
                Text.assemble((f" {label:<10}", "dim"), value) for label, value in facts_about(status, time.time())
            ]
        lines += [line for problem in status.problems for line in _wrapped(f"Note: {problem}", width, "yellow")]
        if self.picture.track_record and self.picture.track_record[0] == status.key:
            lines += _wrapped(track_record_sentence(status, self.picture.track_record[1]), width, "dim")
        return lines

    def footer_lines(self, width: int, height: int) -> list[Text]:
        if self.notice:
            return [Text(f" {plain(self.notice)}", "bold yellow")]
        return [Text.assemble(*(part for _, label in self.footer_layout(width) for part in label))]

    def footer_layout(self, width: int) -> list[tuple[str, tuple[tuple[str, str], str]]]:
        """Each key's action and label. Where they do not all fit, help and quit stay."""
        labels = [(key.action, ((f" {key.shown}", "bold cyan"), f" {key.footer} ")) for key in footer_keys(self.view)]
        optional, kept = labels[:-2], labels[-2:]
        while optional and sum(len(shown[0]) + len(word) for _, (shown, word) in optional + kept) > width:
            optional.pop()
        return optional + kept
