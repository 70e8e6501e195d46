"""Charts to take away, as SVG or PNG. Matplotlib is an extra, and is imported only when one is asked for."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.monitor import RunStatus, Snapshot
from aitkenwatch.views.charts.description import RIVAL_INKS, Chart, ChartView
from aitkenwatch.views.charts.of_rivals import overlay_of, race_of
from aitkenwatch.views.charts.of_run import stack_of
from aitkenwatch.views.table.section import sections_of
from aitkenwatch.views.words import plain

if TYPE_CHECKING:
    from aitkenwatch.views.charts.picture import ChartFigure

FORMATS = ("svg", "png")
MOST_CHARTS = 8
"""Chosen: a taller page cannot be read, and takes long to draw."""
_MOST_LINES = len(RIVAL_INKS) + 1
_LONGEST_STEM = 60
"""Chosen: a file name that fits a notice."""


class ChartError(Exception):
    """Its message is a sentence for the user."""


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise ChartError('a chart needs matplotlib: run pip install ".[plot]" in your clone')


def _format_of(path: str | Path) -> str:
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in FORMATS:
        raise ChartError(plain(f"cannot save a chart as {path}: its name must end in .svg or .png"))
    return file_format


def check_chart_path(path: str | Path) -> None:
    """Finds what would go wrong, before any log is read."""
    _format_of(path)
    require_matplotlib()


def _sweep_charts(snapshot: Snapshot) -> list[Chart]:
    charts = []
    for section in sections_of(snapshot):
        if (sweep := section.sweep) is None:
            continue
        chart = race_of(snapshot, sweep, leaders=_MOST_LINES, by_name=section.goes_by_names)
        settings = len(sweep.ranking.settings)
        noun = "run" if settings == len(sweep.keys) else "setting"
        if settings == 1:
            charts.append(replace(chart, title=f"{chart.title}: the best of {plural(len(sweep.keys), 'run')}"))
            continue
        leading = f"the leading {_MOST_LINES} of " if settings > _MOST_LINES else ""
        each = "" if noun == "run" else ", each by its best run"
        charts.append(replace(chart, title=f"{chart.title}: {leading}{plural(settings, noun)}{each}"))
    return charts


def _other_charts(snapshot: Snapshot) -> list[Chart]:
    """The runs that are in no sweep, by metric."""
    groups: dict[tuple[str | None, str | None], list[RunStatus]] = defaultdict(list)
    for status in snapshot.by_name():
        if status.place is None and status.metric:
            groups[status.metric, status.unit].append(status)
    charts = []
    for group in groups.values():
        for start in range(0, len(group), _MOST_LINES):
            first, *others = group[start : start + _MOST_LINES]
            chart = overlay_of(first, others)
            charts.append(replace(chart, title=plural(len(others) + 1, "run")) if others else chart)
    return charts


def figure_from(charts: Sequence[Chart], view: ChartView | None = None) -> "ChartFigure":
    require_matplotlib()
    from aitkenwatch.views.charts.picture import picture_of

    charts = [chart for chart in charts if chart.plots]
    if not charts:
        raise ChartError("there are no points to draw")
    shown = charts[:MOST_CHARTS]
    if left_out := len(charts) - len(shown):
        shown[-1] = replace(shown[-1], title=f"{shown[-1].title} ({plural(left_out, 'more chart')} left out)")
    return picture_of(shown, view or ChartView())


def figure_of(snapshot: Snapshot, status: RunStatus | None = None) -> "ChartFigure":
    """One run with its series stacked, or else the leaders of each sweep and then the other runs."""
    if status is None and len(snapshot.runs) == 1:
        (status,) = snapshot.runs.values()
    return figure_from([stack_of(status)] if status else _sweep_charts(snapshot) + _other_charts(snapshot))


def _cannot_write(path: str | Path, error: OSError) -> ChartError:
    return ChartError(plain(f"cannot write {path}: {error.strerror}"))


def save_figure(figure: "ChartFigure", path: str | Path) -> None:
    """It is drawn first, so a failure to draw leaves an older file whole."""
    content = figure.encoded(_format_of(path))
    try:
        Path(path).write_bytes(content)
    except OSError as error:
        raise _cannot_write(path, error) from None


def save_as_new(figure: "ChartFigure", name: str) -> Path:
    """As a PNG in the current folder, under a name that no file has yet."""
    content = figure.encoded("png")
    words = re.sub(r"[^\w.=]+", "-", name, flags=re.ASCII)[-_LONGEST_STEM:].strip("-.")
    stem = f"chart-{words}".rstrip("-")
    number = itertools.count(2)
    path = Path(f"{stem}.png")
    while True:
        try:
            with open(path, "xb") as file:
                file.write(content)
        except FileExistsError:
            path = Path(f"{stem}-{next(number)}.png")
        except OSError as error:
            raise _cannot_write(path, error) from None
        else:
            return path
