"""The app: lays out the panels, and turns keys, clicks and news from the feed into changes of the scene."""

import asyncio
import contextlib
import signal
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Input, Label

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.monitor import Settings
from aitkenwatch.tui.feed import Feed
from aitkenwatch.tui.keys import KEYS
from aitkenwatch.tui.layout import panel_heights
from aitkenwatch.tui.news import take_event
from aitkenwatch.tui.notify import notify_terminal
from aitkenwatch.tui.panel import Panel
from aitkenwatch.tui.scene import Scene
from aitkenwatch.tui.what_if import supposed
from aitkenwatch.views.chart import LABEL_WIDTH, ChartView, step_axis
from aitkenwatch.views.run_chart import OVERLAY_INKS

MOST_ZOOM = 14
"""Each level halves the steps shown, so this brings a million of them down to about one a column."""
_QUESTIONS = {
    "filter": " Filter: ",
    "target": " Target value: ",
    "tolerance": " Tolerance (auto, 1% or 0.01): ",
    "plan": " Last step: ",
}


class News(Message):
    def can_replace(self, message: Message) -> bool:
        return isinstance(message, News)


class WatchApp(App[None]):
    TITLE = "aitkenwatch"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "SeriesPicker Input, Help VerticalScroll, CommandPalette Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key.keys, key.action, key.description, show=False) for key in KEYS]

    def __init__(self, paths: list[str], settings: Settings, actions: Actions, ascii_only: bool = False) -> None:
        super().__init__()
        # The terminal's own colours suit a light background, a dark one and sixteen colours alike.
        self.theme = "ansi-dark"
        self.feed = Feed(paths, settings, actions)
        self.scene = scene = Scene(self.feed, paths, settings, ChartView(ascii_only=ascii_only))
        painters = {
            "title": scene.title_lines,
            "banner": scene.banner_lines,
            "sweep": scene.sweep_lines,
            "table": scene.table_lines,
            "body": scene.body_lines,
            "notes": scene.note_lines,
            "footer": scene.footer_lines,
        }
        self.panels = {name: Panel(name, painter, ascii_only) for name, painter in painters.items()}
        self._question: str | None = None
        self._before_asking: Settings | None = None
        self._view_chosen = False

    def compose(self) -> ComposeResult:
        yield from self.panels.values()

    def on_mount(self) -> None:
        self.feed.start(lambda: self.post_message(News()))
        self.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.redraw))
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.redraw()

    def on_unmount(self) -> None:
        self.feed.stop()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in KEYS:
            yield SystemCommand(key.description, f"Key: {key.shown}", partial(self.run_action, key.action))
        yield SystemCommand("Theme", "Choose other colours", self.action_change_theme)

    def redraw(self) -> None:
        scene = self.scene
        heights, shows_body = panel_heights(scene, self.size.height, asking=self._question is not None)
        self.panels["body"].display = shows_body
        for name, lines in heights.items():
            self.panels[name].display = lines > 0
            self.panels[name].styles.height = max(lines, 1)
        selected = scene.table.selected
        self.feed.look_at(selected.key if selected else None, study=scene.view in ("detail", "trust"))
        for panel in self.panels.values():
            panel.redraw()

    async def run_action(self, action: Any, default_namespace: Any = None, namespaces: Any = None) -> bool:
        """Every action changes the scene, and nothing else has to remember to redraw it."""
        self.scene.notice = ""
        handled = await super().run_action(action, default_namespace, namespaces)
        self.redraw()
        return handled

    def on_news(self) -> None:
        if self.feed.failure:
            self.exit()
        scene = self.scene
        alarm = None
        while not self.feed.events.empty():
            alarm = take_event(scene, self.feed.events.get()) or alarm
        if alarm:
            self.bell()
            notify_terminal(self, alarm)
        if scene.picture is not self.feed.picture:
            scene.picture = self.feed.picture
            scene.table.update(scene.picture.snapshot.runs)
        may_be_one_of_many = len(scene.table.rows) <= 1 and scene.picture.snapshot.loading
        if not self._view_chosen and not may_be_one_of_many:
            scene.view = "detail" if len(scene.table.rows) == 1 else "overview"
        self.redraw()

    def action_move(self, rows: int) -> None:
        if self.scene.view in ("trust", "alerts"):
            self.scene.scrolled += rows
        else:
            self.scene.table.move_to(self.scene.table.cursor + rows)
            self.scene.chart_view = replace(self.scene.chart_view, cursor=None)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.scene.table.page)

    def action_show(self, view: str) -> None:
        self.scene.table.move_to(self.scene.table.cursor)
        self.scene.view = view
        self.scene.scrolled = 0
        self._view_chosen = True

    async def action_back(self) -> None:
        scene = self.scene
        if self._question is not None:
            self._answer("", cancelled=True)
            await self._close_prompt()
        elif scene.chart_view.cursor is not None:
            scene.chart_view = replace(scene.chart_view, cursor=None)
        elif scene.view in ("trust", "alerts") and len(scene.table.rows) == 1:
            self.action_show("detail")
        elif scene.view != "overview":
            self.action_show("overview")
        else:
            scene.table.filter = ""
            scene.table.arrange()

    def action_sort(self) -> None:
        self.scene.table.sort_by(self.scene.table.next_column())

    def action_reverse(self) -> None:
        self.scene.table.sort_by(self.scene.table.sort)

    def action_dismiss_banner(self) -> None:
        if self.scene.banners:
            self.scene.banners.popitem()

    def action_mute(self) -> None:
        if status := self.scene.table.selected:
            self.feed.muted ^= {status.key}
            self.scene.banners.pop(status.key, None)
            state = "muted" if status.key in self.feed.muted else "on again"
            self.scene.notice = f"Alerts and actions for {status.run.name} are {state}."

    def action_overlay(self) -> None:
        if status := self.scene.table.selected:
            if status.key in self.scene.overlaid:
                self.scene.overlaid.remove(status.key)
            else:
                self.scene.overlaid = [*self.scene.overlaid, status.key][-len(OVERLAY_INKS) :]

    def action_flip(self, name: str) -> None:
        changes: dict[str, Any] = {name: not getattr(self.scene.chart_view, name)}
        self.scene.chart_view = replace(self.scene.chart_view, **changes)
        if name == "by_time" and (chart := self.scene.chart()) and not chart.seconds_per_step:
            self.scene.notice = "This log has no times, and its pace is not known yet."

    def action_zoom(self, levels: int) -> None:
        view = self.scene.chart_view
        self.scene.chart_view = replace(view, zoom=min(max(view.zoom + levels, 0), MOST_ZOOM))

    def _place_cursor(self, columns: float, from_left: bool) -> None:
        view, chart = self.scene.chart_view, self.scene.chart()
        if not (chart and chart.lines):
            return
        axis = step_axis(chart, view)
        whole = step_axis(chart, replace(view, zoom=0))
        if from_left:
            start = 0.0
        elif view.cursor is None:
            start = float(axis.share(chart.lines[0].step[-1]))
        else:
            start = float(axis.share(view.cursor))
        plot_width = max(self.size.width - LABEL_WIDTH - 1, 1)
        step = float(axis.value(start + columns / plot_width))
        self.scene.chart_view = replace(view, cursor=min(max(step, whole.low), whole.high))

    def action_cursor(self, direction: int) -> None:
        self._place_cursor(0 if self.scene.chart_view.cursor is None else direction, from_left=False)

    def action_reset(self) -> None:
        scene = self.scene
        scene.chart_view = ChartView(ascii_only=scene.chart_view.ascii_only)
        scene.shown_series, scene.overlaid = None, []
        if scene.table.selected:
            self.feed.suppose(scene.table.selected.key, None)

    def action_help(self) -> None:
        from aitkenwatch.tui.dialogs import Help

        self.push_screen(Help(self.scene.chart_view.ascii_only))

    def action_pick(self, purpose: str) -> None:
        from aitkenwatch.tui.dialogs import SeriesPicker

        if (status := self.scene.table.selected) is None:
            return
        self.scene.table.move_to(self.scene.table.cursor)

        def picked(name: str | None) -> None:
            if name is not None:
                self.scene.shown_series = name if purpose == "view" else None
                if purpose == "judge":
                    tried = self.feed.what_ifs.get(status.key, self.scene.settings)
                    self.feed.suppose(status.key, replace(tried, metric=name))
            self.redraw()

        title = "Judge this run by which series?" if purpose == "judge" else "Chart which series?"
        self.push_screen(SeriesPicker(title, list(status.run.series)), picked)

    async def action_ask(self, question: str) -> None:
        status = self.scene.table.selected
        if self._question is not None or (status is None and question != "filter"):
            return
        self.scene.table.move_to(self.scene.table.cursor)
        self._question = question
        self._before_asking = self.feed.what_ifs.get(status.key) if status else None
        typed = self.scene.table.filter if question == "filter" else ""
        answer = Input(typed, id="answer", compact=True, select_on_focus=False)
        answer.cursor_blink = False
        await self.mount(Horizontal(Label(_QUESTIONS[question], id="question"), answer, id="prompt"))
        self.screen.set_focus(answer)

    def _answer(self, text: str, cancelled: bool = False) -> None:
        table = self.scene.table
        if self._question == "filter":
            table.filter = text
            table.arrange(reorder=False)
        elif self._question and (status := table.selected):
            tried = self._before_asking
            if not cancelled:
                tried = supposed(tried or self.scene.settings, self._question, text.strip())
            self.feed.suppose(status.key, tried)

    async def _close_prompt(self) -> None:
        self._question = None
        await self.query("#prompt").remove()
        self.redraw()

    def on_input_changed(self, event: Input.Changed) -> None:
        # Half a number is not yet an error.
        with contextlib.suppress(ValueError):
            if event.input.id == "answer":
                self._answer(event.value)
        self.redraw()

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self._answer(event.value)
        except ValueError:
            self._answer("", cancelled=True)
            self.scene.notice = f"{event.value!r} is not a usable {self._question}."
        await self._close_prompt()

    async def on_panel_clicked(self, click: Panel.Clicked) -> None:
        if click.panel == "table":
            self.scene.table.click(click.x, click.y)
            if click.double and click.y:
                self.action_show("detail")
        elif click.panel == "body" and self.scene.view in ("overview", "detail"):
            self._place_cursor(click.x - LABEL_WIDTH - 0.5, from_left=True)
        elif click.panel == "banner":
            self.action_dismiss_banner()
        elif click.panel == "footer":
            edge = 0
            for action, (shown, word) in self.scene.footer_layout(self.size.width):
                edge += len(shown[0]) + len(word)
                if click.x < edge:
                    await self.run_action(action)
                    break
        self.redraw()

    def on_panel_wheeled(self, wheel: Panel.Wheeled) -> None:
        if wheel.panel == "body" and self.scene.view in ("overview", "detail"):
            self.action_zoom(-wheel.direction)
        else:
            self.action_move(wheel.direction)
        self.redraw()
