"""The reports that are printed once."""

import sys

from rich.text import Text

from aitkenwatch.monitor import RunStatus, Snapshot
from aitkenwatch.views.answers import answer_sentences
from aitkenwatch.views.printer import Printer
from aitkenwatch.views.rows import attention_order, badge_of, verdict_word
from aitkenwatch.views.summary import census, what_to_keep
from aitkenwatch.views.sweeps import influence_sentence, summary_of
from aitkenwatch.views.table.layout import Choices, Layout
from aitkenwatch.views.table.section import Section, sections_of
from aitkenwatch.views.words import plain

MOST_REASONS = 12
"""In a longer report only the leaders and the runs that need a look get their reason."""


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
    news = summary_of(section.sweep, prune, section.goes_by_names)
    printer.print(f"{news} {influence_sentence(section.sweep)}".strip())
    if doubt := next((it.place.doubt for it in section.statuses if it.place and it.place.doubt), None):
        printer.print(plain(f"Some runs are left alone: those ahead of them {doubt}."), "yellow")


def _print_sentences(printer: Printer, status: RunStatus, in_full: bool) -> None:
    """Unless `in_full`, only what needs a look."""
    name = plain(status.run.name)
    if status.curves and (in_full or badge_of(status).is_alarm):
        prefix = ("STOP " if status.should_stop else "", "bold red")
        is_time_to_choose = status.forecast.stop or status.state.over
        advice = what_to_keep(status) if is_time_to_choose or status.checkpoint else ""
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
