"""The screen that says why a forecast deserves trust."""

from rich.text import Text
from textual.dom import DOMNode

from aitkenwatch.monitor import RunStatus
from aitkenwatch.monitor.track_record import TrackRecord
from aitkenwatch.tui.key import Key
from aitkenwatch.tui.lines import WIDE_WIDTH, indented, rule, wrapped
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.charts.description import Chart, ChartView
from aitkenwatch.views.charts.terminal import draw
from aitkenwatch.views.explanation import ground_lines
from aitkenwatch.views.trust import (
    diagnostic_charts,
    estimator_table,
    limit_sentence,
    track_record_charts,
    track_record_sentence,
)
from aitkenwatch.views.words import plain

LEAST_CHART_HEIGHT = 7
MOST_CHART_HEIGHT = 18
"""In lines, chosen by eye."""
WHY_KEYS = (
    Key("w", "w", "why.grounds", "Why trust this forecast?"),
    Key("i", "i", "why.diagnostics", "The paper's diagnostics"),
)


class WhyPanel(DOMNode):
    """A node only so that Textual runs its actions, which keys name as `why.NAME`."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self._scene = scene
        self._shows_diagnostics = False

    def _record_of(self, status: RunStatus) -> TrackRecord | None:
        """None while the run is being replayed."""
        key, record = self._scene.picture.track_record or ("", None)
        return record if key == status.key else None

    def note_lines(self, status: RunStatus, width: int) -> list[Text]:
        """What the notes under the chart end with."""
        return wrapped(track_record_sentence(status, self._record_of(status)), width, "dim")

    def lines(self, status: RunStatus, width: int, height: int) -> list[Text]:
        record, name = self._record_of(status), plain(status.run.name)
        diagnostics = record.diagnostics if record else None
        table = indented(estimator_table(diagnostics, width - 1)) if diagnostics else []
        if self._shows_diagnostics:
            lack = "The paper's estimators have too little to work on." if record else "Replaying the run…"
            lines = [rule(f"{name} · the paper's diagnostics", width), *(table or wrapped(lack, width, "dim"))]
            lines += wrapped(limit_sentence(status) if table else "", width)
            charts = diagnostic_charts(status, diagnostics) if diagnostics else []
        else:
            lines = [rule(f"{name} · why trust this forecast?", width)]
            if diagnostics and diagnostics.apply:
                lines += [*table, Text()]
            lines += indented(ground_lines(status, record, width - 1))
            charts = track_record_charts(status, record) if record else []
        return lines + self._side_by_side(charts, width, height - len(lines))

    def _side_by_side(self, charts: list[Chart], width: int, height: int) -> list[Text]:
        """In a narrow terminal, one under another."""
        view = ChartView(ascii_only=self._scene.ascii_only)
        height = min(max(height, LEAST_CHART_HEIGHT), MOST_CHART_HEIGHT)
        if width < WIDE_WIDTH or len(charts) < 2:
            return [line for chart in charts for line in draw(chart, view, width - 1, height)]
        each = width // len(charts)
        blocks = [draw(chart, view, each - 1, height) for chart in charts]
        for line in (line for block in blocks for line in block):
            line.truncate(each, pad=True)
        return [Text.assemble(*cells) for cells in zip(*blocks, strict=True)]

    async def action_diagnostics(self) -> None:
        """From the why screen it turns the page, and from any other it opens that page."""
        was_showing = self._scene.view == "trust" and self._shows_diagnostics
        await self.app.run_action("show('trust')")
        self._shows_diagnostics = not was_showing

    async def action_grounds(self) -> None:
        self._shows_diagnostics = False
        await self.app.run_action("show('trust')")
