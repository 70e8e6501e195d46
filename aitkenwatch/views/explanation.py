"""What `explain` prints, as text or as JSON."""

import time

from rich.text import Text

from aitkenwatch.monitor import RunStatus
from aitkenwatch.monitor.track_record import Diagnostics, TrackRecord, track_record_of
from aitkenwatch.views.charts.of_run import chart_of
from aitkenwatch.views.document import dumps, run_document
from aitkenwatch.views.grounds import grounds_of
from aitkenwatch.views.labels import labelled
from aitkenwatch.views.printer import Printer
from aitkenwatch.views.reading import Choice, sentence_for
from aitkenwatch.views.rows import verdict_word
from aitkenwatch.views.summary import facts_about
from aitkenwatch.views.trust import (
    diagnostic_charts,
    diagnostics_document,
    estimator_table,
    limit_sentence,
    series_record_document,
    track_record_charts,
    track_record_sentences,
)
from aitkenwatch.views.words import plain

# Sizes in cells, chosen by eye.
_CHART_HEIGHT = 16
_SMALL_CHART_HEIGHT = 8


def ground_lines(status: RunStatus, record: TrackRecord | None, width: int) -> list[Text]:
    """What the forecast rests on and then, once there is a record, how it has fared."""
    lines = []
    for ground in grounds_of(status):
        lines += labelled(ground.topic.capitalize(), ground.sentence, width, "yellow" if ground.is_weak else "")
    if status.forecast.prediction is not None:
        sentences = track_record_sentences(status, record) if record else ["Replaying the run…"]
        for index, sentence in enumerate(sentences):
            lines += labelled("" if index else "Record", sentence, width)
    return lines or labelled("Points", status.forecast.reason, width, "yellow")


def _print_lines(printer: Printer, lines: list[Text], title: str | None = None) -> None:
    if title:
        printer.print(f"\n{title}", "bold")
    for line in lines:
        printer.print(line)


def _print_figures(printer: Printer, status: RunStatus) -> None:
    forecast = status.forecast
    facts = facts_about(status, time.time())
    facts.append(("Verdict", f"{verdict_word(status)}{' (stop)' * forecast.stop}: {forecast.reason}"))
    if forecast.tolerance is not None:
        facts.append(("Tolerance", f"{status.policy.tolerance}, which is {forecast.tolerance:.3g} here"))
    printer.print()
    for label, value in facts:
        _print_lines(printer, labelled(label, value, printer.console.width))
    for problem in status.notes:
        printer.print(f"Note: {plain(problem.sentence)}", "yellow")


def _print_diagnostics(printer: Printer, status: RunStatus, diagnostics: Diagnostics | None) -> None:
    if diagnostics is None:
        printer.print("\nThe paper's estimators have too little to work on.")
        return
    _print_lines(printer, estimator_table(diagnostics, printer.width), "The paper's diagnostics")
    if sentence := limit_sentence(status):
        printer.print(sentence)
    for chart in diagnostic_charts(status, diagnostics):
        printer.chart(chart, _SMALL_CHART_HEIGHT)


def print_explanation(status: RunStatus, choices: list[Choice], with_diagnostics: bool = False) -> None:
    printer, record = Printer(), track_record_of(status)
    width, diagnostics = printer.console.width, record.diagnostics
    is_clean = diagnostics is not None and diagnostics.apply
    printer.chart(chart_of(status), _CHART_HEIGHT)
    _print_figures(printer, status)
    if is_clean:
        _print_diagnostics(printer, status, diagnostics)
    _print_lines(printer, ground_lines(status, record, width), "What the forecast rests on")
    for chart in track_record_charts(status, record):
        printer.chart(chart, _SMALL_CHART_HEIGHT)
    printer.print("\nHow it was read", "bold")
    for choice in choices:
        style = "yellow" if choice.known is False else ""
        _print_lines(printer, labelled(choice.topic, sentence_for(choice), width, style))
    if with_diagnostics and not is_clean:
        _print_diagnostics(printer, status, diagnostics)
    elif diagnostics is not None and not is_clean:
        printer.print("\nThe paper's diagnostics do not bear on this forecast; --diagnostics shows them.", "dim")


def explanation_json(status: RunStatus, choices: list[Choice]) -> str:
    record = track_record_of(status)
    grounds = {it.topic: {**it.facts, "caution": it.is_weak, "text": it.sentence} for it in grounds_of(status)}
    reading = [it._asdict() | {"topic": it.topic.lower(), "flag": it.flag or None} for it in choices]
    return dumps(
        {
            **run_document(status),
            "rests_on": grounds,
            "track_record": list(map(series_record_document, record.series)),
            "diagnostics": record.diagnostics and diagnostics_document(record.diagnostics),
            "reading": reading,
        }
    )
