"""What is on the screen, as state, and the lines that each panel draws from it."""

import os
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import islice

from rich.text import Text

from aitkenwatch.alerts.ledger import Event
from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.monitor import RunStatus, Settings, State
from aitkenwatch.tui.feed import Feed, Picture
from aitkenwatch.tui.lines import WIDE_WIDTH, rule, wrapped
from aitkenwatch.tui.run_table import RunTable
from aitkenwatch.views.names import shortened
from aitkenwatch.views.rows import verdict_word
from aitkenwatch.views.summary import stop_message
from aitkenwatch.views.sweeps import influence_sentence, summary_of
from aitkenwatch.views.table.section import Section
from aitkenwatch.views.words import plain

KEPT_EVENTS = 500
MEASURED_SWEEPS = 8
MOST_PROBLEMS_WHILE_WAITING = 20
# Sizes in cells, chosen by eye with 80x24 as the design.
SWEEP_NAME_WIDTH = 20
TWO_LINE_NEWS_HEIGHT = 20
LEAST_PATHS_WIDTH = 4
_TITLE_SPACES = 4
"""One before the paths, two after them, and one at the end."""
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
    stacks: bool = False
    """Whether the detail's chart stacks several series."""

    @property
    def is_stacked(self) -> bool:
        """The overview has no room for a stack."""
        return self.stacks and self.view == "detail"

    def title_of(self, status: RunStatus) -> str:
        """For the rule over the selected run's chart."""
        title, row = plain(status.run.name), self.table.row
        if row and row.setting:
            title += f", best of {len(row.statuses):,}"
        if len(self.table.listed) > 1:
            title += f" ({self.table.cursor + 1}/{len(self.table.listed):,})"
        return title

    def _title_parts(self, width: int) -> list[str]:
        """What a lone section's rows have in common gives way, from the first, where there is no room."""
        snapshot, table = self.picture.snapshot, self.table
        parts = [self.picture.census]
        if snapshot.loading:
            parts.append(f"reading {snapshot.loading[0]:,}/{snapshot.loading[1]:,} files…")
        if snapshot.problems and snapshot.runs:
            parts.append(f"{plural(len(snapshot.problems), 'problem')} (a)")
        if table.filter:
            parts.append(f"{table.matched:,} match /{plain(table.filter)}")
        constants = table.sections[0].constants if len(table.sections) == 1 and self.view == "overview" else []
        room = width - len(_NAME) - LEAST_PATHS_WIDTH - _TITLE_SPACES
        if not constants and width >= WIDE_WIDTH and len(parts) == 1:
            tolerance = f"tolerance {self.settings.tolerance}"
            return [*parts, tolerance] if len(f"{parts[0]} · {tolerance}") <= room else parts
        while len(constants) > 1 and len(" · ".join(constants + parts)) > room:
            # The metric says what the figures are, so it is the last to go.
            constants.remove(next(it for it in constants if it != plain(table.sections[0].shared_metric or "")))
        return constants + parts

    def title_lines(self, width: int, height: int) -> list[Text]:
        right = " · ".join(self._title_parts(width))
        room = max(width - len(_NAME) - len(right) - _TITLE_SPACES, LEAST_PATHS_WIDTH)
        return [Text.assemble((_NAME, "bold"), f" {shortened(plain(' '.join(self.paths)), room):<{room}}  {right}")]

    def banner_lines(self, width: int, height: int) -> list[Text]:
        if not self.banners:
            return []
        key, alerted = next(reversed(self.banners.items()))
        # A what-if must not reword a real alert.
        now = self.picture.actual.runs.get(key)
        message = stop_message(now if now and now.should_stop else alerted)
        if now and not now.forecast.stop:
            message = f"(earlier; now {verdict_word(now)}) {message}"
        hint = " d dismiss "
        if len(self.banners) > 1:
            hint = f" +{len(self.banners) - 1} more ·{hint}"
        line = Text(f" STOP  {message}")
        line.truncate(width - len(hint), overflow="ellipsis", pad=True)
        return [Text(line.plain + hint, "bold red reverse")]

    def name_of(self, section: Section) -> str:
        """Without the watched folder, which the title gives."""
        return (
            section.name.removeprefix(os.path.normpath(self.paths[0]) + os.sep)
            if len(self.paths) == 1
            else section.name
        )

    def _news_of(self, section: Section) -> str:
        if section.sweep is None:
            return ""
        news = summary_of(section.sweep, self.settings.prune, section.goes_by_names)
        return (
            news if len(self.table.sections) == 1 else f"{shortened(self.name_of(section), SWEEP_NAME_WIDTH)}: {news}"
        )

    def _first_sweeps(self) -> list[Section]:
        return list(islice((section for section in self.table.sections if section.sweep), MEASURED_SWEEPS))

    def sweep_height(self, width: int, height: int) -> int:
        """It does not depend on the cursor, so that the table keeps still as that moves."""
        most = 2 if height >= TWO_LINE_NEWS_HEIGHT else 1
        return min(max((len(wrapped(self._news_of(it), width)) for it in self._first_sweeps()), default=0), most)

    def sweep_lines(self, width: int, height: int) -> list[Text]:
        """Of the sweep at the cursor or else the first: who leads and, with room, which params matter."""
        section = next((it for it in (self.table.section, *self._first_sweeps()) if it and it.sweep), None)
        if section is None or section.sweep is None:
            return []
        news, influences = self._news_of(section), influence_sentence(section.sweep)
        for text in (f"{news} {influences}", news):
            if len(lines := wrapped(text, width, "green")) <= height:
                return lines
        return [*lines[: height - 1], Text("".join(line.plain for line in lines[height - 1 :]), "green")]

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
        for problem in self.picture.problems[:MOST_PROBLEMS_WHILE_WAITING]:
            lines += wrapped(problem, width, "yellow")
        return lines

    def alert_lines(self, width: int) -> list[Text]:
        lines = [rule("Alerts, newest first", width)]
        for event in map(_event_line, reversed(self.log)):
            lines += wrapped(event.plain, width, str(event.style))
        if not self.log:
            lines.append(Text(" None yet.", "dim"))
        lines += [Text(), rule("File problems", width)]
        problems = [
            line for problem in self.picture.problems[:KEPT_EVENTS] for line in wrapped(problem, width, "yellow")
        ]
        return lines + (problems or [Text(" None.", "dim")])

    def in_view(self, lines: list[Text], height: int) -> list[Text]:
        self.scrolled = max(min(self.scrolled, len(lines) - height), 0)
        return lines[self.scrolled :]
