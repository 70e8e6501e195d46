"""The reports that are printed once."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from aitkenwatch.monitor import RunStatus, Snapshot
from aitkenwatch.views.answers import answer_sentences
from aitkenwatch.views.charts.description import Chart, ChartView
from aitkenwatch.views.charts.terminal import draw
from aitkenwatch.views.rows import attention_order, badge_of, verdict_word
from aitkenwatch.views.summary import census, what_to_keep
from aitkenwatch.views.sweeps import influence_sentence, summary_of
from aitkenwatch.views.table.layout import Choices, Layout
from aitkenwatch.views.table.section import Section, sections_of
from aitkenwatch.views.words import as_ascii, plain

PIPED_WIDTH = 220
MOST_REASONS = 12
"""In a longer report only the leaders and the runs that need a look get their reason."""


class Printer:
    """Prints text as text: never as markup, and in ASCII where the terminal takes nothing else."""

    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False)
        self.ascii_only = self.console.options.ascii_only
        self.width = min(self.console.width, 120) if self.console.is_terminal else 100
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
        table = Table(box=None, pad_edge=False, padding=(0, 2 if self.console.width > 100 else 1, 0, 0))
        for index, heading in enumerate(titles):
            table.add_column(self.text(heading), no_wrap=index > 1, overflow="fold")
        for row in rows:
            table.add_row(*map(self.text, row))
        self.console.print(table)

    def chart(self, chart: Chart, height: int, log_y: bool = False) -> None:
        self.print()
        for line in draw(chart, ChartView(log_y=log_y, ascii_only=self.ascii_only), self.width, height + 1):
            self.print(line)


def _print_section(printer: Printer, section: Section, has_heading: bool, prune: bool) -> None:
    if has_heading:
        printer.print(Text.assemble((section.name, "bold"), f": {section.facts}"))
    # What is piped is searched, so no name is shortened and no column is left out for want of room.
    width = printer.console.width if printer.console.is_terminal else sys.maxsize
    layout = Layout(section, section.rows, width, Choices(columns={"shape": False}))
    for line in (layout.titles(), *map(layout.line, section.rows)):
        line.rstrip()
        printer.console.print(printer.text(line), soft_wrap=True)
    if section.sweep is None:
        return
    printer.print(
        f"{summary_of(section.sweep, prune, section.goes_by_names)} {influence_sentence(section.sweep)}".strip()
    )
    if doubt := next((it.place.doubt for it in section.statuses if it.place and it.place.doubt), None):
        printer.print(plain(f"Some runs are left alone: those ahead of them {doubt}."), "yellow")


def _print_sentences(printer: Printer, status: RunStatus, in_full: bool) -> None:
    """Unless `in_full`, only what needs a look."""
    name = plain(status.run.name)
    if status.curves and (in_full or badge_of(status).is_alarm):
        prefix = ("STOP " if status.should_stop else "", "bold red")
        is_time_to_choose = status.forecast.stop or status.state.over
        advice = what_to_keep(status) if is_time_to_choose else ""
        sentence = plain(f" {verdict_word(status)}: {status.forecast.reason} {advice}".rstrip())
        printer.print(Text.assemble(prefix, (name, "bold"), sentence))
    for answer in answer_sentences(status) if in_full else ():
        printer.print(f"{name}: {answer.text}", "yellow" if answer.is_warning else "")
    for problem in status.notes:
        printer.print(f"{name}: {plain(str(problem))}", "yellow")


def print_report(snapshot: Snapshot, prune: bool = False) -> None:
    printer, statuses = Printer(), sorted(snapshot.runs.values(), key=attention_order)
    sections = sections_of(snapshot)
    for section in sections:
        _print_section(printer, section, has_heading=len(statuses) > 1, prune=prune)
        printer.print()
    leaders = {section.favourite.lead.key for section in sections if section.sweep}
    for status in statuses:
        _print_sentences(printer, status, in_full=len(statuses) <= MOST_REASONS or status.key in leaders)
    printer.print(f"{census(statuses)}.", "dim")
