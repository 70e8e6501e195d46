"""The lines under the chart: why the selected run has its verdict, and its figures."""

import sys
import time

from rich.text import Text

from aitkenwatch.engine.stopping.words import chance_of
from aitkenwatch.monitor import RunStatus
from aitkenwatch.tui.lines import indented, wrapped
from aitkenwatch.tui.scene import Scene
from aitkenwatch.views.answers import baseline_words, plan_assumption
from aitkenwatch.views.labels import labelled
from aitkenwatch.views.params import short_names
from aitkenwatch.views.rows import badge_of
from aitkenwatch.views.summary import facts_about
from aitkenwatch.views.table.cells import checkpoint
from aitkenwatch.views.table.section import FEW_PARAMS
from aitkenwatch.views.words import plain

# Sizes in cells, chosen by eye with 80x24 as the design.
REASON_LINES = 2
_LONG_ANSWER_LINES = 2
_BRIEF_FACTS = ("Keep", "Baseline", "Target", "Deadline")
"""The day's decisions, which even a short overview answers."""


def _what_if_lines(scene: Scene, status: RunStatus, width: int) -> list[Text]:
    what_ifs = scene.picture.what_ifs
    sentences = [what_ifs.described(scene.settings, status.key), scene.picture.snapshot.baseline_problem or ""]
    return [line for sentence in sentences for line in wrapped(sentence, width, "yellow")]


def _reason_lines(scene: Scene, status: RunStatus, width: int) -> list[Text]:
    """A setting's alarm may be about another run than the one on the chart, and is then the reason to give."""
    row = scene.table.row
    if scene.view == "overview" and row and row.setting and row.badge.is_alarm:
        status, lead = row.most_urgent, plain(row.most_urgent.run.name)
    else:
        lead = badge_of(status).text.strip() if scene.view != "overview" else ""
    # A run that has yet to validate is not judged by the series in the table. One with a score names its metric itself.
    sweep = row.sweep if row and scene.view == "overview" else None
    subject = status.metric if sweep and sweep.metric != status.metric and status.forecast.score is None else ""
    opening = " ".join(filter(None, (lead, subject)))
    lines = wrapped(f"{opening}: {status.forecast.reason}" if opening else status.forecast.reason, width)
    for line in lines[:1]:
        line.stylize(badge_of(status).style, 1, len(lead) + 1)
    return lines


def _as_the_baseline(scene: Scene, selected: RunStatus) -> str:
    """Whoever has just chosen the baseline wants to know how the run that matters stands against it."""
    section = scene.table.section
    baseline = scene.picture.snapshot.runs.get(scene.picture.snapshot.baseline_key or "", selected)
    which = "this run" if baseline.key == selected.key else f"{plain(baseline.run.name)}, of this setting"
    # The baseline may be the favourite or the first row, which leaves the second.
    rows = (section.favourite, *section.rows[:2]) if section else ()
    others = [row.lead for row in rows if row.lead.baseline and baseline.key not in row.run_keys]
    other = min(others, key=lambda status: status.state.over, default=None)
    if other is None:
        return f"{which}; the others are held against it"
    return f"{which}. {plain(other.run.name)}: {baseline_words(other)}"


def _facts(scene: Scene, status: RunStatus) -> dict[str, str]:
    facts = dict(facts_about(status, time.time()))
    if status.checkpoint and "Keep" in facts:
        facts["Keep"] = facts["Keep"].replace(plain(status.checkpoint), checkpoint(status))
    if scene.is_on_the_baseline:
        facts["Baseline"] = _as_the_baseline(scene, status)
    row = scene.table.row
    if scene.view == "overview" and row and row.setting and row.chance is not None and "Chance" in facts:
        facts["Chance"] = f"{chance_of(row.chance)} for its setting; this run: {facts['Chance']}"
    if "total_steps" in scene.picture.what_ifs.by_run.get(status.key, {}) and (assumed := plan_assumption(status)):
        facts = {"Plan": assumed} | facts
    return facts


def _fact_lines(status: RunStatus, facts: dict[str, str], width: int) -> list[Text]:
    lines = []
    for label, value in facts.items():
        is_warning = label == "Deadline" and status.deadline is not None and status.deadline.fits is False
        lines += indented(labelled(label, value, width - 1, "yellow" if is_warning else ""))
    return lines


def _params_lines(scene: Scene, status: RunStatus) -> list[Text]:
    """Where there are too many for the table to be sure of showing."""
    section = scene.table.section
    if section is None or len(section.params) <= FEW_PARAMS:
        return []
    names = short_names(section.params)
    words = " ".join(f"{short}={section.param_text(status, name)}" for name, short in names.items())
    # It keeps to one line, which the panel cuts.
    return indented(labelled("Params", words, sys.maxsize))


def brief_height(scene: Scene, status: RunStatus, width: int) -> int:
    """It depends on what was asked and not on the run, so that the chart keeps still as the cursor moves."""
    settings = scene.picture.what_ifs.settings(scene.settings, status.key)
    short_answers = scene.picture.has_checkpoints + (settings.target is not None)
    long_answers = (settings.baseline is not None) + (settings.deadline is not None)
    answer_lines = short_answers + _LONG_ANSWER_LINES * long_answers
    tried = {label: text for label, text in _facts(scene, status).items() if label == "Plan"}
    what_if_lines = len(_what_if_lines(scene, status, width)) + len(_fact_lines(status, tried, width))
    return REASON_LINES + answer_lines + what_if_lines + len(_params_lines(scene, status))


def brief_notes(scene: Scene, status: RunStatus, width: int, height: int) -> list[Text]:
    """The reason gives up its last lines before any answer is lost."""
    facts = {label: text for label, text in _facts(scene, status).items() if label in (*_BRIEF_FACTS, "Plan")}
    before = _what_if_lines(scene, status, width)
    after = _fact_lines(status, facts, width) + _params_lines(scene, status)
    reason = _reason_lines(scene, status, width)
    shown = reason[: max(height - len(before) - len(after), 1)]
    if len(shown) < len(reason):
        shown[-1].append("…")
    return [*before, *shown, *after]


def full_notes(scene: Scene, status: RunStatus, width: int) -> list[Text]:
    return [
        *_what_if_lines(scene, status, width),
        *_reason_lines(scene, status, width),
        *_fact_lines(status, _facts(scene, status), width),
        *(line for problem in status.notes for line in wrapped(f"Note: {problem}", width, "yellow")),
    ]
