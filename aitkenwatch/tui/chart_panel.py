"""The chart of the selected run: what it shows, how it is drawn, and its keys."""

import asyncio
import logging
from dataclasses import replace
from typing import Any

from rich.text import Text
from textual.dom import DOMNode

from aitkenwatch.monitor import RunStatus
from aitkenwatch.tui.key import Key
from aitkenwatch.tui.lines import wrapped
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.charts.cursor import reading_of
from aitkenwatch.views.charts.description import RIVAL_INKS, Chart, ChartView
from aitkenwatch.views.charts.layout import step_axis
from aitkenwatch.views.charts.of_rivals import overlay_of, race_of
from aitkenwatch.views.charts.of_run import chart_of, stack_of
from aitkenwatch.views.charts.rulers import LABEL_WIDTH
from aitkenwatch.views.charts.terminal import draw, plot_width
from aitkenwatch.views.figure import ChartError, figure_from, save_as_new

logger = logging.getLogger(__name__)

MOST_ZOOM = 14
"""Each level halves the steps shown, so this brings a million of them down to about one a column."""
CHART_KEYS = (
    Key("v", "v", "chart.pick", "Chart any logged series"),
    Key("V", "V", "chart.stack", "Stack loss, score, rate, norm"),
    Key("space", "space", "chart.overlay", "Overlay this run on charts"),
    Key("l", "l", "chart.flip('log_y')", "Log or linear values"),
    Key("L", "L", "chart.flip('log_x')", "Log or linear steps"),
    Key("x", "x", "chart.flip('by_time')", "Steps or time"),
    Key("plus,equals_sign", "+", "chart.zoom(1)", "Zoom in"),
    Key("minus", "-", "chart.zoom(-1)", "Zoom out"),
    Key("left,comma", "← ,", "chart.cursor(-1)", "Chart cursor left"),
    Key("right,full_stop", "→ .", "chart.cursor(1)", "Chart cursor right"),
    Key("e", "e", "chart.save", "Save the chart as a PNG"),
)


class ChartPanel(DOMNode):
    """A node only so that Textual runs its actions, which keys name as `chart.NAME`."""

    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self._scene = scene
        self._saving = asyncio.Lock()
        self.reset()

    def reset(self) -> None:
        self.view = ChartView(ascii_only=self._scene.ascii_only)
        self.shown_series: str | None = None
        self.overlaid: list[str] = []
        self._scene.stacks = False

    def chart(self, brief: bool = True) -> Chart | None:
        status, snapshot = self._scene.table.selected, self._scene.picture.snapshot
        if status is None:
            return None
        if self._scene.is_stacked:
            return stack_of(status, self.shown_series)
        if others := [snapshot.runs[key] for key in self.overlaid if key in snapshot.runs and key != status.key]:
            return overlay_of(status, others, self.shown_series)
        sweep, section = snapshot.sweep_of(status), self._scene.table.section
        if sweep and section and self._scene.view == "overview" and self.shown_series is None:
            race = race_of(snapshot, sweep, status, by_name=section.goes_by_names, brief=brief)
            if race.plots:
                return race
        return chart_of(status, self.shown_series)

    def lines(self, status: RunStatus, width: int, height: int) -> list[Text]:
        chart = self.chart()
        if chart is None:
            return []
        scales = [name for name, on in (("log y", self.view.log_y), ("log x", self.view.log_x)) if on]
        if self.view.zoom:
            scales.append(f"zoom ×{2**self.view.zoom}")
        return draw(chart, self.view, width, height, title=" · ".join([self._scene.title_of(status), *scales]))

    def note_lines(self, width: int) -> list[Text]:
        """What the notes under the chart start with."""
        if self.view.cursor is not None and (chart := self.chart()):
            return wrapped(reading_of(chart, self.view, plot_width(width)), width, "bold")
        return []

    def drop_cursor(self) -> bool:
        """Returns whether there was one."""
        had_cursor = self.view.cursor is not None
        self.view = replace(self.view, cursor=None)
        return had_cursor

    def click(self, x: int, y: int) -> None:
        self._place_cursor(x - LABEL_WIDTH - 0.5, from_left=True)

    def wheel(self, direction: int) -> None:
        self.action_zoom(-direction)

    def action_pick(self) -> None:
        from aitkenwatch.tui.picker import Picker

        if (status := self._scene.table.selected) is None:
            return
        self._scene.table.hold()

        def picked(name: str | None) -> None:
            self.shown_series = name or self.shown_series

        self.app.push_screen(Picker("Chart which series?", list(status.run.series)), picked)

    async def action_stack(self) -> None:
        if (status := self._scene.table.selected) is None:
            return
        self._scene.stacks = not self._scene.is_stacked
        await self.app.run_action("show('detail')")
        if self._scene.stacks and len(stack_of(status, self.shown_series).plots) < 2:
            self._scene.stacks = False
            self._scene.notice = "This run logs no score, rate or gradient norm. v charts any series."

    def action_save(self) -> None:
        if chart := self.chart(brief=False):
            self._scene.notice = "Saving the chart…"
            self.app.run_worker(self._save(chart, self.view), group="chart", description="save the chart")

    async def _save(self, chart: Chart, view: ChartView) -> None:
        """Matplotlib takes a second or two, so it gets a thread. It cannot draw on two at once."""
        try:
            async with self._saving:
                path = await asyncio.to_thread(lambda: save_as_new(figure_from([chart], view), chart.title))
            notice = f"Saved {path} in the current folder."
        except ChartError as error:
            notice = f"Not saved: {error}"
        except Exception as error:
            # A picture is not worth the watch, which may have alerts to fire.
            logger.debug("cannot draw the chart", exc_info=True)
            notice = f"Not saved: matplotlib failed with {type(error).__name__}; --debug has the details."
        await self.app.run_action(f"chart.tell({notice!r})")

    def action_tell(self, notice: str) -> None:
        """An action, because the app redraws after each."""
        self._scene.notice = notice

    def action_overlay(self) -> None:
        if status := self._scene.table.selected:
            if status.key in self.overlaid:
                self.overlaid.remove(status.key)
            else:
                self.overlaid = [*self.overlaid, status.key][-len(RIVAL_INKS) :]

    def action_flip(self, name: str) -> None:
        changes: dict[str, Any] = {name: not getattr(self.view, name)}
        self.view = replace(self.view, **changes)
        if name == "by_time" and (chart := self.chart()) and not chart.seconds_per_step:
            self._scene.notice = "This log has no times, and its pace is not known yet."

    def action_zoom(self, levels: int) -> None:
        view = self.view
        self.view = replace(view, zoom=min(max(view.zoom + levels, 0), MOST_ZOOM))

    def _place_cursor(self, columns: float, from_left: bool) -> None:
        view, chart = self.view, self.chart()
        if not (chart and chart.plots):
            return
        axis = step_axis(chart, view)
        whole = step_axis(chart, replace(view, zoom=0))
        if from_left:
            start = 0.0
        elif view.cursor is None:
            start = float(axis.share(chart.now))
        else:
            start = float(axis.share(view.cursor))
        step = float(axis.value(start + columns / plot_width(self.app.size.width)))
        self.view = replace(view, cursor=min(max(step, whole.low), whole.high))

    def action_cursor(self, direction: int) -> None:
        self._place_cursor(0 if self.view.cursor is None else direction, from_left=False)
