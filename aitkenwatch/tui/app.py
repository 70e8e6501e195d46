"""The app: lays out the panels, and turns keys, clicks and news from the feed into changes of the scene."""

import asyncio
import contextlib
import signal
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult, SystemCommand
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Input, Label

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.monitor import Settings
from aitkenwatch.tui.chart_panel import ChartPanel
from aitkenwatch.tui.feed import Feed
from aitkenwatch.tui.footer import footer_key_at, footer_lines
from aitkenwatch.tui.keys import KEYS
from aitkenwatch.tui.layout import panel_heights
from aitkenwatch.tui.news import take_event
from aitkenwatch.tui.notify import notify_terminal
from aitkenwatch.tui.panel import Painter, Panel
from aitkenwatch.tui.scene import Scene
from aitkenwatch.tui.what_if import supposed
from aitkenwatch.tui.why_panel import WhyPanel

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
    AUTO_FOCUS = "Picker Input, Help VerticalScroll, CommandPalette Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key.keys, key.action, key.description, show=False) for key in KEYS]

    def __init__(self, paths: list[str], settings: Settings, actions: Actions, ascii_only: bool = False) -> None:
        super().__init__()
        # The terminal's own colours suit a light background, a dark one and sixteen colours alike.
        self.theme = "ansi-dark"
        self.feed = Feed(paths, settings, actions)
        self.scene = scene = Scene(self.feed, paths, settings, ascii_only)
        self.chart = ChartPanel(scene)
        self.why = WhyPanel(scene)
        painters: dict[str, Painter] = {
            "title": scene.title_lines,
            "banner": scene.banner_lines,
            "sweep": scene.sweep_lines,
            "table": lambda width, height: scene.table_lines(width, height, self.chart.overlaid),
            "body": self._body_lines,
            "notes": self._note_lines,
            "footer": partial(footer_lines, scene),
        }
        self.panels = {name: Panel(name, painter, ascii_only) for name, painter in painters.items()}
        self._question: str | None = None
        self._before_asking: Settings | None = None
        self._view_chosen = False

    def _body_lines(self, width: int, height: int) -> list[Text]:
        scene = self.scene
        status = scene.table.selected
        if scene.view == "alerts":
            return scene.in_view(scene.alert_lines(width), height)
        if status is None:
            return scene.waiting_lines(width)
        if scene.view == "trust":
            return scene.in_view(self.why.lines(status, width, height), height)
        return self.chart.lines(status, width, height)

    def _note_lines(self, width: int, height: int) -> list[Text]:
        status = self.scene.table.selected
        if status is None:
            return []
        return self.scene.note_lines(width, height, self.chart.note_lines(width)) + self.why.note_lines(status, width)

    def compose(self) -> ComposeResult:
        yield from self.panels.values()

    def on_mount(self) -> None:
        self.feed.start(lambda: self.post_message(News()))
        self.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.redraw))
        if not self.is_headless:
            for number in (signal.SIGTERM, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.redraw()

    def pop_screen(self) -> AwaitComplete:
        """A dialog's answer may have changed the scene."""
        self.call_after_refresh(self.redraw)
        return super().pop_screen()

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
        handled = await super().run_action(action, default_namespace, {"chart": self.chart, "why": self.why})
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
            self.chart.drop_cursor()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.scene.table.page)

    def action_show(self, view: str) -> None:
        self.scene.table.hold()
        self.scene.view = view
        self.scene.scrolled = 0
        self._view_chosen = True

    async def action_back(self) -> None:
        scene = self.scene
        if self._question is not None:
            self._answer("", cancelled=True)
            await self._close_prompt()
        elif self.chart.drop_cursor():
            return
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

    def action_reset(self) -> None:
        scene = self.scene
        self.chart.reset()
        if scene.table.selected:
            self.feed.suppose(scene.table.selected.key, None)

    def action_help(self) -> None:
        from aitkenwatch.tui.help import Help

        self.push_screen(Help(self.scene.ascii_only))

    def action_pick_metric(self) -> None:
        from aitkenwatch.tui.picker import Picker

        if (status := self.scene.table.selected) is None:
            return
        self.scene.table.hold()

        def picked(name: str | None) -> None:
            if name is not None:
                self.chart.shown_series = None
                tried = self.feed.what_ifs.get(status.key, self.scene.settings)
                self.feed.suppose(status.key, replace(tried, metric=name))

        self.push_screen(Picker("Judge this run by which series?", list(status.run.series)), picked)

    async def action_ask(self, question: str) -> None:
        status = self.scene.table.selected
        if self._question is not None or (status is None and question != "filter"):
            return
        self.scene.table.hold()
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
            self.chart.click(click.x, click.y)
        elif click.panel == "banner":
            self.action_dismiss_banner()
        elif click.panel == "footer" and (key := footer_key_at(self.scene, self.size.width, click.x)):
            await self.run_action(key.action)
        self.redraw()

    def on_panel_wheeled(self, wheel: Panel.Wheeled) -> None:
        if wheel.panel == "body" and self.scene.view in ("overview", "detail"):
            self.chart.wheel(wheel.direction)
        else:
            self.action_move(wheel.direction)
        self.redraw()
