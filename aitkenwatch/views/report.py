"""The reports that are printed once."""

import time
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.monitor import RunStatus, Snapshot, Sweep
from aitkenwatch.monitor.track_record import track_record_of
from aitkenwatch.views.chart import Chart, ChartView, draw, legend
from aitkenwatch.views.reading import Choice, sentence_for
from aitkenwatch.views.rows import COLUMNS, attention_order, badge_of, verdict_word
from aitkenwatch.views.run_chart import chart_of
from aitkenwatch.views.summary import census, facts_about, what_to_keep
from aitkenwatch.views.sweeps import influence_sentence, settings_table, summary_of
from aitkenwatch.views.trust import estimator_table, track_record_sentence, trust_charts
from aitkenwatch.views.words import as_ascii, plain

PIPED_WIDTH = 220
MEDIUM, WIDE, ROOMY = 100, 130, 170
"""Widths from which there is room for more columns, and then for whole intervals."""
MOST_REASONS = 12
"""In a longer report only the runs that need a look get their reason."""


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

    def chart(self, chart: Chart, title: str, height: int, log_y: bool = False) -> None:
        self.print(Text.assemble("\n", (title, "bold"), " ", legend(chart, self.ascii_only) if chart.smooth else ""))
        for line in draw(chart, ChartView(log_y=log_y, ascii_only=self.ascii_only), self.width, height):
            self.print(line)


def _columns(statuses: list[RunStatus], width: int) -> list[str]:
    """Those that have something to show, as far as they fit."""
    is_shown = {
        "best": width >= WIDE,
        "score": width >= MEDIUM and any(status.forecast.score for status in statuses),
        "chance": width >= MEDIUM and any(status.place for status in statuses),
        "limit": width >= MEDIUM and any(status.forecast.limit for status in statuses),
    }
    names = ("name", "metric", "step", "now", "final", "best", "score", "chance", "limit", "left")
    return [name for name in names if is_shown.get(name, True)]


def _print_sweep(printer: Printer, sweep: Sweep, snapshot: Snapshot, prune: bool) -> None:
    size = plural(len(sweep.keys), "run")
    if len(sweep.ranking.settings) < len(sweep.keys):
        size = f"{plural(len(sweep.ranking.settings), 'setting')} in {size}"
    printer.print(plain(f"{sweep.name}: {size}, ranked by {sweep.metric}"), "bold")
    titles, rows = settings_table(sweep)
    if rows:
        printer.table(titles, rows)
    printer.print(f"{summary_of(sweep, prune)} {influence_sentence(sweep)}".strip())
    places = (snapshot.runs[key].place for key in sweep.keys.values())
    if doubted := next((place for place in places if place and place.doubt), None):
        printer.print(plain(f"Some runs are left alone: those ahead of them {doubted.doubt}."), "yellow")


def print_report(snapshot: Snapshot, prune: bool = False) -> None:
    printer, statuses = Printer(), sorted(snapshot.runs.values(), key=attention_order)
    names = _columns(statuses, printer.console.width)
    room = 36 if printer.console.width >= ROOMY else 18
    rows: list[list[str | Text]] = []
    for status in statuses:
        badge = badge_of(status)
        rows.append([*(COLUMNS[name].cell(status, room) for name in names), Text(badge.text, badge.style)])
    printer.table([COLUMNS[name].title for name in (*names, "verdict")], rows)
    printer.print()
    for status in statuses:
        name, badge = plain(status.run.name), badge_of(status)
        if status.curves and (badge.urgency < 2 or len(statuses) <= MOST_REASONS):
            prefix = ("STOP " if status.should_stop else "", "bold red")
            is_time_to_choose = status.forecast.stop or status.state.over
            advice = what_to_keep(status) if is_time_to_choose else ""
            sentence = plain(f" {verdict_word(status)}: {status.forecast.reason} {advice}".rstrip())
            printer.print(Text.assemble(prefix, (name, "bold"), sentence))
        for problem in status.problems:
            printer.print(f"{name}: {plain(str(problem))}", "yellow")
    printer.print(f"{census(statuses)}.", "dim")
    largest_first = sorted(snapshot.sweeps.values(), key=lambda sweep: (-len(sweep.keys), sweep.name))
    for sweep in largest_first:
        printer.print()
        _print_sweep(printer, sweep, snapshot, prune)


def print_explanation(status: RunStatus, choices: list[Choice]) -> None:
    printer, record = Printer(), track_record_of(status)
    printer.chart(chart_of(status), plain(status.run.name), 16)
    printer.print()
    for label, value in facts_about(status, time.time()):
        printer.print(Text.assemble((f"{label:<10}", "dim"), value))
    verdict = f"{verdict_word(status)}{' (stop)' * status.forecast.stop}"
    printer.print(Text.assemble((f"{'Verdict':<10}", "dim"), (verdict, "bold"), f": {plain(status.forecast.reason)}"))
    if status.forecast.tolerance is not None:
        tolerance = f"{status.policy.tolerance}, which is {status.forecast.tolerance:.3g} here"
        printer.print(Text.assemble((f"{'Tolerance':<10}", "dim"), tolerance))
    for problem in status.problems:
        printer.print(f"Note: {plain(problem.sentence)}", "yellow")
    printer.print("\nHow it was read", "bold")
    for choice in choices:
        words = plain(sentence_for(choice)), "yellow" if choice.known is False else ""
        printer.print(Text.assemble((f"{choice.topic:<10}", "dim"), words))
    if record is None:
        return
    prediction = status.forecast.prediction
    paper = (
        "the invariant estimator itself"
        if prediction and prediction.trust == 1
        else "a learned model, which is fed fits of the paper's family"
    )
    printer.print(f"\nThe forecast comes from {paper}. {track_record_sentence(status, record)}\n")
    for line in estimator_table(record, printer.width):
        printer.print(line)
    for title, chart in trust_charts(status, record).items():
        printer.chart(chart, title, 8)
