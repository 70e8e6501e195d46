"""What is on the screen, as state. The panels draw from it."""

from collections import deque
from dataclasses import dataclass, field

from rich.text import Text

from aitkenwatch.alerts.ledger import Event
from aitkenwatch.monitor import RunStatus, Settings
from aitkenwatch.tui.feed import Feed, Picture
from aitkenwatch.tui.run_table import RunTable
from aitkenwatch.views.words import plain

KEPT_EVENTS = 500
"""Chosen: as many as anyone would scroll through."""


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

    @property
    def selected_keys(self) -> list[str]:
        """On a setting's row in the overview, those of all its runs."""
        if (row := self.table.row) is None:
            return []
        return row.run_keys if self.view == "overview" else [row.lead.key]

    @property
    def is_on_the_baseline(self) -> bool:
        """Any seed of a setting counts, since they change places."""
        return self.picture.snapshot.baseline_key in self.selected_keys

    def title_of(self, status: RunStatus) -> str:
        """For the rule over the selected run's chart."""
        title, row = plain(status.run.name), self.table.row
        if row and row.setting:
            title += f", best of {len(row.statuses):,}"
        if len(self.table.listed) > 1:
            title += f" ({self.table.cursor + 1}/{len(self.table.listed):,})"
        return title

    def in_view(self, lines: list[Text], height: int) -> list[Text]:
        self.scrolled = max(min(self.scrolled, len(lines) - height), 0)
        return lines[self.scrolled :]
