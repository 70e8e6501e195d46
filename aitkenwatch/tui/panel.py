"""A widget that draws lines of text, and sends the terminal only the cells that changed."""

from collections.abc import Callable
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from aitkenwatch.views.words import as_ascii

Painter = Callable[[int, int], list[Text]]
Cells = list[tuple[str, Style | None]]
_MERGED_GAP = 12
"""Changes this close together are cheaper to send as one stretch."""


@lru_cache(maxsize=512)
def _combined(base: Style, style: Style | None) -> Style:
    return base + style


def _cells(strip: Strip) -> Cells:
    return [(letter, segment.style) for segment in strip for letter in segment.text]


def _changed_spans(old: Strip, new: Strip, width: int) -> list[tuple[int, int]]:
    letters_are_cells = all(len(strip.text) == cell_len(strip.text) == width for strip in (old, new))
    if not letters_are_cells:
        return [(0, width)]
    spans: list[tuple[int, int]] = []
    for column, (before, after) in enumerate(zip(_cells(old), _cells(new), strict=True)):
        if before == after:
            continue
        start = column
        if spans and column - spans[-1][1] < _MERGED_GAP:
            start, _ = spans.pop()
        spans.append((start, column + 1))
    return spans


class Panel(Widget):
    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, panel: str, x: int, y: int, double: bool) -> None:
            super().__init__()
            self.panel, self.x, self.y, self.double = panel, x, y, double

    class Wheeled(Message):
        def __init__(self, panel: str, direction: int) -> None:
            super().__init__()
            self.panel, self.direction = panel, direction

    def __init__(self, name: str, painter: Painter, ascii_only: bool) -> None:
        super().__init__(id=name)
        self._painter, self._ascii_only = painter, ascii_only
        self._strips: list[Strip] = []

    @property
    def text(self) -> str:
        return "\n".join(strip.text for strip in self._strips)

    def _strip(self, line: Text, width: int, base: Style) -> Strip:
        line.truncate(width, overflow="ellipsis", pad=True)
        if self._ascii_only:
            line.plain = as_ascii(line.plain).ljust(width)
        # Text.render leaves out the line's own style unless it has spans.
        line.stylize_before(line.style)
        return Strip([Segment(it.text, _combined(base, it.style)) for it in line.render(self.app.console)], width)

    def redraw(self) -> None:
        width, height = self.size
        if not (self.display and width and height):
            return
        lines, base = self._painter(width, height)[:height], self.rich_style
        lines += [Text() for _ in range(height - len(lines))]
        before, self._strips = self._strips, [self._strip(line, width, base) for line in lines]
        if len(before) != height or before[0].cell_length != width:
            self.refresh()
            return
        regions = []
        for row, (old, new) in enumerate(zip(before, self._strips, strict=True)):
            if old != new:
                regions += [Region(start, row, end - start, 1) for start, end in _changed_spans(old, new, width)]
        if regions:
            self.refresh(*regions)

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width, self.rich_style)

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        self.post_message(self.Clicked(self.id or "", event.x, event.y, double=event.chain > 1))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Wheeled(self.id or "", 1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Wheeled(self.id or "", -1))
