"""Prints text, tables and charts to a terminal or a pipe."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from aitkenwatch.views.charts.description import Chart, ChartView
from aitkenwatch.views.charts.terminal import draw
from aitkenwatch.views.words import as_ascii

# Sizes in cells, chosen by eye.
PIPED_WIDTH = 220
_PIPED_CHART_WIDTH = 100
_WIDEST_CHART = 120
_ROOMY_WIDTH = 100


class Printer:
    """Prints text as text: never as markup, and in ASCII where the terminal takes nothing else."""

    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False)
        self.ascii_only = self.console.options.ascii_only
        self.width = min(self.console.width, _WIDEST_CHART) if self.console.is_terminal else _PIPED_CHART_WIDTH
        if not self.console.is_terminal:
            self.console.width = PIPED_WIDTH

    def text(self, content: str | Text, style: str = "") -> Text:
        text = Text(content, style) if isinstance(content, str) else content
        if self.ascii_only:
            text.plain = as_ascii(text.plain)
        return text

    def print(self, content: str | Text = "", style: str = "") -> None:
        self.console.print(self.text(content, style))

    def table(self, titles: list[str], rows: Sequence[Sequence[str | Text]], title: str | None = None) -> None:
        if title:
            self.print(f"\n{title}", "bold")
        gap = 2 if self.console.width > _ROOMY_WIDTH else 1
        table = Table(box=None, pad_edge=False, padding=(0, gap, 0, 0))
        for index, heading in enumerate(titles):
            table.add_column(self.text(heading), no_wrap=index > 1, overflow="fold")
        for row in rows:
            table.add_row(*map(self.text, row))
        self.console.print(table)

    def chart(self, chart: Chart, height: int, log_y: bool = False) -> None:
        self.print()
        for line in draw(chart, ChartView(log_y=log_y, ascii_only=self.ascii_only), self.width, height + 1):
            self.print(line)
