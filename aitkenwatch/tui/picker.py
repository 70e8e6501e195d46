"""A list from which one name is picked."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from aitkenwatch.views.words import plain

MOST_OPTIONS = 200
"""A log may hold thousands of series; typing narrows the list."""


class Picker(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss"), ("down", "step(1)"), ("up", "step(-1)")]

    def __init__(self, title: str, names: list[str]) -> None:
        super().__init__()
        self._title, self._names, self._listed = title, names, names

    def compose(self) -> ComposeResult:
        yield Static(Text(f" {self._title}", "bold"))
        yield Input(placeholder="type to narrow; enter chooses, esc cancels", compact=True)
        yield OptionList(compact=True)

    def on_mount(self) -> None:
        self._list("")

    def _list(self, typed: str) -> None:
        self._listed = [name for name in self._names if typed.casefold() in name.casefold()][:MOST_OPTIONS]
        options = self.query_one(OptionList).set_options([Option(Text(plain(name))) for name in self._listed])
        options.highlighted = 0 if self._listed else None

    def action_step(self, direction: int) -> None:
        options = self.query_one(OptionList)
        if direction > 0:
            options.action_cursor_down()
        else:
            options.action_cursor_up()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._list(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        chosen = self.query_one(OptionList).highlighted
        self.dismiss(None if chosen is None else self._listed[chosen])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._listed[event.option_index])
