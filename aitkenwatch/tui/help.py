"""The list of keys and marks."""

import math
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from aitkenwatch.tui.keys import KEYS, LEGEND
from aitkenwatch.views.words import as_ascii

TWO_COLUMN_WIDTH = 76
"""Two entries of the help fit side by side from this width."""


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,question_mark,q,enter", "dismiss")]

    def __init__(self, ascii_only: bool) -> None:
        super().__init__()
        self._ascii_only = ascii_only

    def compose(self) -> ComposeResult:
        entries = [Text.assemble((f"{key.shown:>6} ", "bold cyan"), f"{key.description:<30}") for key in KEYS]
        columns = 2 if self.app.size.width >= TWO_COLUMN_WIDTH else 1
        rows = math.ceil(len(entries) / columns)
        lines = [Text.assemble(*entries[row::rows]) for row in range(rows)]
        text = Text("\n").join(
            [Text(" aitkenwatch keys (esc closes this; ↓ scrolls)\n", "bold"), *lines, Text(), *map(Text, LEGEND)]
        )
        if self._ascii_only:
            text.plain = as_ascii(text.plain)
        yield VerticalScroll(Static(text))
