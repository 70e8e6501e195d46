"""The columns that a section can have: what each says, and how it sorts."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from aitkenwatch.engine import Estimate
from aitkenwatch.monitor.comparison import Comparison
from aitkenwatch.views.answers import baseline_cell, target_cell
from aitkenwatch.views.names import natural
from aitkenwatch.views.params import short_names, shortest_names
from aitkenwatch.views.rows import level_now
from aitkenwatch.views.sweeps import chance_cell
from aitkenwatch.views.table import cells
from aitkenwatch.views.table.row import Row
from aitkenwatch.views.table.section import Section
from aitkenwatch.views.words import NOTHING, number, plain

PARAM, SERIES = "param ", "series "
"""What the names of such columns start with."""


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str
    about: str
    """For the list from which columns are chosen."""
    title: str
    wide_title: str = ""
    cell: Callable[[Row, bool], str]
    """Given whether the column has its wide form. It has one form in all its rows."""
    order: Callable[[Row], Any]
    """Best first."""
    least_width: int = 0
    """So that the table keeps still while its cells change."""


def _or_last(value: float | None, rises: bool = False) -> float:
    return math.inf if value is None or math.isnan(value) else -value if rises else value


def _by_metric(row: Row, figure: float | Estimate | None) -> float:
    value = figure.value if isinstance(figure, Estimate) else figure
    return _or_last(value, row.lead.forecast.direction.rises)


def _by_score(row: Row) -> float:
    score = row.lead.forecast.score
    if score is None:
        return math.inf
    return _or_last(score.final_best.value if score.final_best else score.best, score.direction.rises)


def _by_left(row: Row) -> float:
    return _or_last(row.last_to_finish.forecast.stages_remaining if row.last_to_finish else None)


def _spread(row: Row) -> float | None:
    return row.setting.spread if row.setting else None


def _best(row: Row) -> str:
    return number(row.best) if row.sweep else cells.best_and_final_best(row.lead, row.lead.forecast)


NAME = Column(
    name="name",
    about="The run; of a setting, its best",
    title="RUN",
    cell=lambda row, _: plain(row.lead.run.name),
    order=lambda row: natural(row.lead.run.name),
)
_FIGURES = (
    Column(
        name="metric",
        about="The series of NOW, FINAL and LIMIT",
        title="METRIC",
        cell=cells.metric,
        order=lambda row: row.lead.metric or "",
    ),
    Column(
        name="step",
        about="The last step, and the plan",
        title="STEP",
        cell=cells.step,
        order=lambda row: -(row.lead.step or 0),
    ),
    Column(
        name="now",
        about="The metric's level now",
        title="NOW",
        cell=lambda row, _: number(level_now(row.lead)),
        order=lambda row: _by_metric(row, row.lead.forecast.current),
        least_width=len("0.1234"),
    ),
    Column(
        name="final",
        about="Where the metric will end",
        title="FINAL (90%)",
        cell=cells.final,
        order=lambda row: _by_metric(row, row.lead.forecast.final),
    ),
    Column(
        name="best",
        about="The best value so far",
        title="BEST",
        cell=lambda row, _: _best(row),
        order=lambda row: _or_last(row.best, row.rises),
        least_width=len("0.1234"),
    ),
    Column(
        name="final best",
        about="What the best will be by the end",
        title="FINAL BEST",
        wide_title="FINAL BEST (90%)",
        cell=cells.final_best,
        order=lambda row: _or_last(row.final_best.value if row.final_best else row.best, row.rises),
        least_width=len("0.123 ±0.012"),
    ),
    Column(
        name="spread",
        about="The standard deviation over seeds",
        title="SPREAD",
        cell=lambda row, _: number(_spread(row), 2),
        order=lambda row: _or_last(_spread(row)),
    ),
    Column(
        name="score", about="The best score, now and by the end", title="BEST SCORE", cell=cells.score, order=_by_score
    ),
    Column(
        name="chance",
        about="The chance of ending best",
        title="CHANCE",
        cell=lambda row, _: NOTHING if row.chance is None else chance_cell(row.chance),
        order=lambda row: _or_last(row.chance, rises=True),
    ),
    Column(
        name="limit",
        about="Where the metric would end with no plan",
        title="LIMIT",
        cell=lambda row, _: number(limit.value if (limit := row.lead.forecast.limit) else None),
        order=lambda row: _by_metric(row, row.lead.forecast.limit),
    ),
)
_TRAILING = (
    Column(
        name="left",
        about="The stages remaining, and their time",
        title="LEFT",
        wide_title="STAGES LEFT",
        cell=lambda row, _: cells.left(row),
        order=_by_left,
    ),
    Column(
        name="keep",
        about="The checkpoint to keep",
        title="KEEP",
        cell=cells.keep,
        order=lambda row: natural(cells.checkpoint(row.lead)),
    ),
    Column(
        name="shape",
        about="Its course",
        title="SO FAR",
        cell=lambda row, _: cells.shape(row),
        order=lambda row: _by_metric(row, row.lead.forecast.current),
    ),
)
VERDICT = Column(
    name="verdict",
    about="What to do about it",
    title="VERDICT",
    cell=lambda row, _: row.badge.text,
    order=lambda row: row.badge.urgency,
    least_width=len("↓ improving"),
)


def _param_column(section: Section, name: str, title: str, wide_title: str) -> Column:
    def order(row: Row) -> tuple[float, list[str]]:
        value = row.lead.place.params.get(name) if row.lead.place else None
        return (_or_last(value), []) if isinstance(value, int | float) else (math.inf, natural(str(value)))

    return Column(
        name=PARAM + name,
        about=f"The param {plain(name)}",
        title=title.upper(),
        wide_title=wide_title.upper(),
        cell=lambda row, _: section.param_text(row.lead, name),
        order=order,
        least_width=section.param_width(name),
    )


def _titles(section: Section, title: str, series: str | None) -> tuple[str, str]:
    """The narrow and the wide one. Among the figures of a score, an answer about the loss must say so."""
    if section.sweep is None or series is None or series == section.sweep.metric:
        return title, title
    return f"LOSS {title}", f"{title} ({plain(series)})"


def _answer_columns(section: Section) -> list[Column]:
    """A setting gives the answers of its best run."""

    def comparison_of(row: Row) -> Comparison | None:
        comparison = row.lead.baseline
        is_in_the_loss = section.compares_scores and row.lead.metric != section.shared_metric
        return comparison.score if comparison and is_in_the_loss else comparison

    def against_baseline(row: Row, _: bool) -> str:
        return "baseline" if section.baseline_key in row.run_keys else baseline_cell(comparison_of(row))

    def by_baseline(row: Row) -> float:
        return _or_last(comparison.lead if (comparison := comparison_of(row)) else None, rises=True)

    def by_target(row: Row) -> float:
        return _or_last(target.chance if (target := row.lead.forecast.target) else None, rises=True)

    compared = None if section.compares_scores else section.statuses[0].metric
    baseline_title, wide_baseline_title = _titles(section, "VS BASELINE", compared)
    target_title, wide_target_title = _titles(section, "TARGET", section.targeted_metric)
    return [
        Column(
            name="baseline",
            about="Its lead, and its chance of ending better",
            title=baseline_title,
            wide_title=wide_baseline_title,
            cell=against_baseline,
            order=by_baseline,
        ),
        Column(
            name="target",
            about="The chance of meeting the target",
            title=target_title,
            wide_title=wide_target_title,
            cell=lambda row, _: target_cell(row.lead),
            order=by_target,
        ),
        Column(
            name="deadline",
            about="Whether the plan fits the deadline",
            title="DEADLINE",
            cell=lambda row, _: cells.deadline(row),
            order=lambda row: _or_last(cells.seconds_over(row)),
        ),
    ]


def _series_column(name: str) -> Column:
    return Column(
        name=SERIES + name,
        about="Its last value",
        title=plain(name),
        cell=lambda row, _: number(cells.last_value(row, name)),
        order=lambda row: _or_last(cells.last_value(row, name)),
    )


def columns_of(section: Section, series: Iterable[str] = ()) -> dict[str, Column]:
    """By name, from left to right, with a column for each of these logged series."""
    titles = shortest_names(section.params, {name: section.param_width(name) for name in section.params})
    params = [_param_column(section, name, titles[name], wide) for name, wide in short_names(section.params).items()]
    leading = [NAME, *params] if section.goes_by_names else [*params, NAME]
    columns = (*leading, *_FIGURES, *_answer_columns(section), *_TRAILING, *map(_series_column, series), VERDICT)
    return {column.name: column for column in columns}
