"""Lists that are narrowed by typing: one from which a name is picked, and one in which names are ticked."""

from collections.abc import Callable, Collection, Mapping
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
    HINT = "type to narrow; enter chooses, esc cancels"

    def __init__(self, title: str, names: list[str]) -> None:
        super().__init__()
        self._title, self._listed = title, names
        self._labels: Mapping[str, str] = {name: plain(name) for name in names}

    def compose(self) -> ComposeResult:
        yield Static(Text(f" {self._title}", "bold"))
        yield Input(placeholder=self.HINT, compact=True)
        yield OptionList(compact=True)

    def on_mount(self) -> None:
        self._narrow("")

    def _narrow(self, typed: str) -> None:
        """What starts with the typed text comes before what only holds it."""
        typed = typed.casefold()
        found = [name for name, label in self._labels.items() if typed in label.casefold()]
        self._listed = sorted(found, key=lambda it: not self._labels[it].casefold().startswith(typed))[:MOST_OPTIONS]
        self._list(highlighted=0)

    def _lines(self) -> list[str]:
        return [self._labels[name] for name in self._listed]

    def _list(self, highlighted: int) -> None:
        options = self.query_one(OptionList).set_options([Option(Text(line)) for line in self._lines()])
        options.highlighted = highlighted if self._listed else None

    def _choose(self, place: int | None) -> None:
        self.dismiss(None if place is None else self._listed[place])

    def action_step(self, direction: int) -> None:
        options = self.query_one(OptionList)
        if direction > 0:
            options.action_cursor_down()
        else:
            options.action_cursor_up()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._narrow(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._choose(self.query_one(OptionList).highlighted)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choose(event.option_index)


class Checklist(Picker):
    HINT = "type to narrow; enter shows or hides, esc closes"

    def __init__(
        self,
        title: str,
        labels: Mapping[str, str],
        *,
        checked: Callable[[], Collection[str]],
        toggle: Callable[[str], None],
    ) -> None:
        """`checked` is asked after each change, since ticking one name may untick another."""
        super().__init__(title, list(labels))
        self._labels, self._checked, self._toggle = labels, checked, toggle

    def _lines(self) -> list[str]:
        checked = self._checked()
        return [f"[{'x' if name in checked else ' '}] {self._labels[name]}" for name in self._listed]

    def _choose(self, place: int | None) -> None:
        if place is not None:
            self._toggle(self._listed[place])
            self._list(highlighted=place)
