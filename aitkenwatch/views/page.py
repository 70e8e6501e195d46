"""A report for people to read away from the terminal: the same tables as Markdown, as HTML and as plain text."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from aitkenwatch.monitor import RunStatus, Snapshot, Sweep
from aitkenwatch.views import answers
from aitkenwatch.views.names import natural
from aitkenwatch.views.params import params_text
from aitkenwatch.views.rows import verdict_word
from aitkenwatch.views.sweeps import chance_cell, influence_sentence, summary_of
from aitkenwatch.views.table import cells
from aitkenwatch.views.table.row import Row
from aitkenwatch.views.words import interval, number, plain

_MARKUP = re.compile(r"[\\`*\[\]|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
"""What may begin emphasis, code, a link, a cell, a formula or a mention. An underscore inside a word begins nothing."""


class Table(NamedTuple):
    """Its cells are plain text, on one line."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    """It begins with our own words, so that a name cannot make it a heading or a list."""


def _final(status: RunStatus) -> str:
    final = status.forecast.final
    if final is None:
        return ""
    return interval(final) + ("" if final.step == status.total_steps else f" {answers.by_step(status, final.step)}")


def _score(status: RunStatus) -> str:
    score = status.forecast.score
    if score is None or score.best is None or not answers.metric_beside_score(status):
        return ""
    ahead = f", by the end {interval(score.final_best)}" if score.final_best and not status.state.over else ""
    return f"{score.name} {number(score.best)}{ahead}"


def _number(value: float | None) -> str:
    return "" if value is None else number(value)


_COLUMNS: dict[str, Callable[[RunStatus], str]] = {
    "Run": lambda it: it.run.name,
    "Params": lambda it: params_text(it.place.params) if it.place else "",
    "State": lambda it: it.state,
    "Metric": lambda it: it.metric or "",
    "At": answers.progress_words,
    "Now": lambda it: _number(it.forecast.current),
    "Final (90%)": _final,
    "Best": lambda it: _number(it.forecast.best),
    "Best score": _score,
    "Chance": lambda it: chance_cell(it.place.chance) if it.place else "",
    "Keep": lambda it: it.checkpoint or "",
    "Target": answers.target_words,
    "Baseline": answers.named_baseline_words,
    "Deadline": answers.deadline_words,
    "Plan": lambda it: answers.plan_assumption(it) if it.overrides_its_plan else "",
    "Stopped": answers.stopped_words,
    "Verdict": lambda it: verdict_word(it) + " (stop)" * it.should_stop,
    "Reason": lambda it: it.forecast.reason,
}
_WORDY = ("Params", "Keep", "Best score", "Reason")
"""Left out of a brief table, which has to fit a console."""
_BRIEF_COLUMNS = {heading: cell for heading, cell in _COLUMNS.items() if heading not in _WORDY} | {
    "Target": lambda it: answers.target_cell(it) if it.forecast.target else "",
    "Baseline": lambda it: answers.baseline_cell(it.baseline) if it.baseline else "",
    "Deadline": lambda it: cells.deadline(Row([it])) if it.deadline else "",
}


def _table_of(columns: Mapping[str, list[str]], caption: str) -> Table:
    """With the columns that have something to show."""
    shown = {heading: map(plain, texts) for heading, texts in columns.items() if any(texts)}
    return Table(list(shown), list(zip(*shown.values(), strict=True)), caption=plain(caption))


def _runs_table(statuses: Sequence[RunStatus], brief: bool) -> Table:
    chosen = _BRIEF_COLUMNS if brief else _COLUMNS
    columns = {heading: list(map(cell, statuses)) for heading, cell in chosen.items()}
    return _table_of(columns, caption="" if statuses else "No runs.")


def _sweep_table(sweep: Sweep, prune: bool) -> Table:
    settings = sweep.ranking.settings
    columns = {
        "Setting": [params_text(sweep.params_of(it)) for it in settings],
        "Runs": [", ".join(trial.key for trial in it.trials) for it in settings],
        "Final best (90%)": [interval(it.final_best) if it.final_best else "" for it in settings],
        "Spread": ["" if it.spread is None else number(it.spread, 2) for it in settings],
        "Chance": [chance_cell(sweep.ranking.chance_of(it)) for it in settings],
    }
    caption = f"Sweep {sweep.name}, ranked by {sweep.metric}: {summary_of(sweep, prune)} {influence_sentence(sweep)}"
    return _table_of(columns, caption.strip())


def tables_of(snapshot: Snapshot, prune: bool, brief: bool = False) -> list[Table]:
    statuses = sorted(snapshot.runs.values(), key=lambda status: natural(status.run.name))
    tables = [_runs_table(statuses, brief)]
    tables += [_sweep_table(snapshot.sweeps[name], prune) for name in sorted(snapshot.sweeps)]
    problems = [f"{status.run.name}: {problem}" for status in statuses for problem in status.notes]
    problems += map(str, snapshot.problems)
    return [*tables, Table(["Problems"], [[plain(it)] for it in problems])] if problems else tables


def _markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.replace("&", "&amp;").replace("<", "&lt;"))


def as_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        if table.caption:
            blocks.append(_markdown_text(table.caption))
        if table.rows:
            lines = [table.headings, ["---"] * len(table.headings), *table.rows]
            blocks.append("\n".join(f"| {' | '.join(map(_markdown_text, line))} |" for line in lines))
    return "\n\n".join(blocks) + "\n"


def _html_row(texts: Sequence[str], tag: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{html.escape(text)}</{tag}>' for text in texts) + "</tr>"


def as_html(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        if table.caption:
            blocks.append(f"<p>{html.escape(table.caption)}</p>")
        if table.rows:
            body = "".join(_html_row(row, "td") for row in table.rows)
            blocks.append(f"<table><thead>{_html_row(table.headings, 'th')}</thead><tbody>{body}</tbody></table>")
    # The classes keep MathJax, in its third and second versions, from setting a name between dollar signs.
    return f'<div class="mathjax_ignore tex2jax_ignore">{"".join(blocks)}</div>'


def as_text(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        lines = [table.headings, *table.rows] if table.rows else []
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        blocks.append("\n".join(filter(None, (table.caption, *aligned))))
    return "\n\n".join(blocks)
