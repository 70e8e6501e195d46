"""What is on the screen, as state, and the lines that each panel draws from it."""

import time
from collections import deque
from dataclasses import dataclass, field

from rich.text import Text

from aitkenwatch.alerts.ledger import Event
from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.monitor import RunStatus, Settings, State
from aitkenwatch.tui.feed import Feed, Picture
from aitkenwatch.tui.lines import WIDE_WIDTH, rule, wrapped
from aitkenwatch.tui.run_table import RunTable
from aitkenwatch.tui.what_if import described
from aitkenwatch.views.names import shortened
from aitkenwatch.views.rows import badge_of, verdict_word
from aitkenwatch.views.summary import census, facts_about, stop_message
from aitkenwatch.views.sweeps import summary_of, sweep_near
from aitkenwatch.views.words import plain

KEPT_EVENTS = 500
MOST_PROBLEMS_WHILE_WAITING = 20
# Sizes in cells, chosen by eye with 80x24 as the design.
SWEEP_NAME_PARTS = 4
"""A sweep's name takes at most one of this many parts of its banner."""
LEAST_PATHS_WIDTH = 4
REASON_ONLY_LINES = 2
"""Notes this short have no room for the facts."""
_NAME = " aitkenwatch "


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
    ascii_only: bool
    picture: Picture = field(default_factory=Picture)
    table: RunTable = field(default_factory=RunTable)
    view: str = "overview"
    banners: dict[str, RunStatus] = field(default_factory=dict)
    """The stops that have not been dismissed, oldest first."""
    log: deque[Event] = field(default_factory=lambda: deque(maxlen=KEPT_EVENTS))
    scrolled: int = 0
    """How far the trust or the alerts view is scrolled."""
    notice: str = ""

    def title_of(self, status: RunStatus) -> str:
        """For the rule over the selected run's chart."""
        title = plain(status.run.name)
        if len(self.table.rows) > 1:
            title += f" ({self.table.cursor + 1}/{len(self.table.rows):,})"
        return title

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

    def table_lines(self, width: int, height: int, overlaid: list[str]) -> list[Text]:
        tags = {"+": set(overlaid), "~": self.feed.what_ifs.keys(), "m": self.feed.muted}
        return self.table.lines(width, height, tags)

    def waiting_lines(self, width: int) -> list[Text]:
        if self.picture.snapshot.runs:
            return []
        if self.picture.snapshot.loading:
            return [Text(), Text(" Looking for logs…")]
        wait = f"Waiting for logs in {', '.join(self.paths)}. TensorBoard events, CSV, JSON lines, console logs, "
        lines = [
            Text(),
            *wrapped(f"{wait}MLflow and W&B files show up here as soon as they are written.", width),
            Text(),
        ]
        for problem in self._problems()[:MOST_PROBLEMS_WHILE_WAITING]:
            lines += wrapped(problem, width, "yellow")
        return lines

    def alert_lines(self, width: int) -> list[Text]:
        lines = [rule("Alerts, newest first", width)]
        for event in map(_event_line, reversed(self.log)):
            lines += wrapped(event.plain, width, str(event.style))
        if not self.log:
            lines.append(Text(" None yet.", "dim"))
        lines += [Text(), rule("File problems", width)]
        problems = [line for problem in self._problems()[:KEPT_EVENTS] for line in wrapped(problem, width, "yellow")]
        return lines + (problems or [Text(" None.", "dim")])

    def in_view(self, lines: list[Text], height: int) -> list[Text]:
        self.scrolled = max(min(self.scrolled, len(lines) - height), 0)
        return lines[self.scrolled :]

    def note_lines(self, width: int, height: int, from_chart: list[Text]) -> list[Text]:
        status = self.table.selected
        if status is None:
            return []
        tried = self.feed.what_ifs.get(status.key)
        lines = wrapped(described(tried, self.settings), width, "yellow") if tried else []
        lines += from_chart
        badge = badge_of(status)
        lead = badge.text.strip() if self.view != "overview" else ""
        sentence = f"{lead}: {status.forecast.reason}" if lead else status.forecast.reason
        reason = wrapped(sentence, width)
        reason[0].stylize(badge.style, 1, len(lead) + 1)
        lines += reason
        if height > REASON_ONLY_LINES:
            lines += [
                Text.assemble((f" {label:<10}", "dim"), value) for label, value in facts_about(status, time.time())
            ]
        lines += [line for problem in status.problems for line in wrapped(f"Note: {problem}", width, "yellow")]
        return lines
