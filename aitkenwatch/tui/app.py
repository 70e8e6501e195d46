"""The app: lays out the panels, and turns keys, clicks and news from the feed into changes of the scene."""

import asyncio
import signal
from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult, SystemCommand
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Input

from aitkenwatch.alerts.actions import Actions
from aitkenwatch.monitor import Settings
from aitkenwatch.tui.chart_panel import ChartPanel
from aitkenwatch.tui.feed import Feed
from aitkenwatch.tui.footer import footer_key_at, footer_lines
from aitkenwatch.tui.heading import banner_lines, sweep_lines, title_lines
from aitkenwatch.tui.keys import KEYS
from aitkenwatch.tui.layout import has_brief_notes, panel_heights
from aitkenwatch.tui.news import take_event
from aitkenwatch.tui.notes import brief_notes, full_notes
from aitkenwatch.tui.notify import notify_terminal
from aitkenwatch.tui.pages import alert_lines, waiting_lines
from aitkenwatch.tui.panel import Painter, Panel
from aitkenwatch.tui.prompt import Prompt
from aitkenwatch.tui.scene import Scene
from aitkenwatch.tui.table_panel import TablePanel
from aitkenwatch.tui.why_panel import WhyPanel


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
        self.table = TablePanel(scene)
        painters: dict[str, Painter] = {
            "title": partial(title_lines, scene),
            "banner": partial(banner_lines, scene),
            "sweep": partial(sweep_lines, scene),
            "table": self._table_lines,
            "body": self._body_lines,
            "notes": self._note_lines,
            "footer": partial(footer_lines, scene),
        }
        self.panels = {name: Panel(name, painter, ascii_only) for name, painter in painters.items()}
        self._prompt: Prompt | None = None
        self._view_chosen = False

    def _body_lines(self, width: int, height: int) -> list[Text]:
        scene = self.scene
        status = scene.table.selected
        if scene.view == "alerts":
            return scene.in_view(alert_lines(scene, width), height)
        if status is None:
            return waiting_lines(scene, width)
        if scene.view == "trust":
            return scene.in_view(self.why.lines(status, width, height), height)
        return self.chart.lines(status, width, height)

    def _table_lines(self, width: int, height: int) -> list[Text]:
        tags = {"+": self.chart.overlaid, "~": self.feed.what_ifs.by_run, "m": self.feed.muted}
        return self.table.lines(width, height, tags)

    def _note_lines(self, width: int, height: int) -> list[Text]:
        status = self.scene.table.selected
        if status is None:
            return []
        lines = self.chart.note_lines(width)
        if has_brief_notes(self.scene, self.size.height):
            return lines + brief_notes(self.scene, status, width, height - len(lines))
        return lines + full_notes(self.scene, status, width) + self.why.note_lines(status, width)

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
        heights, shows_body = panel_heights(
            scene, *self.size, table_lines=self.table.wanted_height, asking=self._prompt is not None
        )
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
        panels = {"table": self.table, "chart": self.chart, "why": self.why}
        handled = await super().run_action(action, default_namespace, panels)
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
        before, scene.picture = scene.picture, self.feed.picture
        snapshot = scene.picture.snapshot
        if snapshot is not before.snapshot:
            is_ranked_anew = scene.picture.what_ifs.for_all.get("metric") != before.what_ifs.for_all.get("metric")
            scene.table.update(
                snapshot, from_the_top=is_ranked_anew and scene.view == "overview", reorder=is_ranked_anew
            )
        may_be_one_of_many = len(snapshot.runs) <= 1 and snapshot.loading
        if not self._view_chosen and not may_be_one_of_many:
            scene.view = "detail" if len(snapshot.runs) == 1 else "overview"
        self.redraw()

    def action_move(self, rows: int) -> None:
        if self.scene.view in ("trust", "alerts"):
            self.scene.scrolled += rows
        else:
            self.scene.table.move_to(self.scene.table.cursor + rows)
            self.chart.drop_cursor()

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.table.page)

    def action_show(self, view: str) -> None:
        self.scene.table.hold()
        self.scene.view = view
        self.scene.scrolled = 0
        self._view_chosen = True

    def action_open(self) -> None:
        row = self.scene.table.row
        if self.scene.view == "overview" and row and row.setting:
            self.scene.table.fold()
        else:
            self.action_show("detail")

    async def action_back(self) -> None:
        scene = self.scene
        if self._prompt is not None:
            self._prompt.cancel()
            await self._close_prompt()
        elif self.chart.drop_cursor():
            return
        elif scene.view in ("trust", "alerts") and len(scene.picture.snapshot.runs) == 1:
            self.action_show("detail")
        elif scene.view != "overview":
            self.action_show("overview")
        elif scene.table.filter:
            scene.table.filter = ""
            scene.table.arrange()

    def action_dismiss_banner(self) -> None:
        if self.scene.banners:
            self.scene.banners.popitem()

    def action_mute(self) -> None:
        if (row := self.scene.table.row) is None:
            return
        keys = self.scene.selected_keys
        is_muting = not self.feed.muted.issuperset(keys)
        self.feed.muted = self.feed.muted.union(keys) if is_muting else self.feed.muted.difference(keys)
        for key in keys:
            self.scene.banners.pop(key, None)
        self.scene.table.hold()
        runs = row.lead.run.name if len(keys) == 1 else f"the {len(keys):,} runs of this setting"
        self.scene.notice = f"Alerts and actions for {runs} are {'muted' if is_muting else 'on again'}."

    def action_baseline(self) -> None:
        if status := self.scene.table.selected:
            self.scene.table.hold()
            baseline = None if self.scene.is_on_the_baseline else status.key
            self.feed.suppose(self.feed.what_ifs.with_changes({"baseline": baseline}))

    def action_reset(self) -> None:
        status = self.scene.table.selected
        self.chart.reset()
        self.feed.suppose(self.feed.what_ifs.after_reset(status.key if status else None))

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
                as_given = self.scene.picture.actual.runs.get(status.key, status)
                self.feed.suppose(self.feed.what_ifs.with_metric(name, self.scene.settings, as_given))

        self.push_screen(Picker("Judge and rank all runs by which series?", list(status.run.series)), picked)

    async def action_ask(self, question: str) -> None:
        if self._prompt is not None or (self.scene.table.selected is None and question != "filter"):
            return
        self.scene.table.hold()
        self._prompt = Prompt(self.scene, question)
        await self.mount(self._prompt)
        self.screen.set_focus(self._prompt.query_one(Input))

    async def _close_prompt(self) -> None:
        self._prompt = None
        await self.query(Prompt).remove()
        self.redraw()

    def on_input_changed(self) -> None:
        self.redraw()

    async def on_input_submitted(self) -> None:
        await self._close_prompt()

    async def on_panel_clicked(self, click: Panel.Clicked) -> None:
        if click.panel == "table":
            if self.table.click(click.x, click.y) and click.double:
                self.action_open()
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
