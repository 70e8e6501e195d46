"""Several runs on one chart: a sweep's leaders, or the runs that someone has picked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from aitkenwatch.monitor import RunStatus, Snapshot, Sweep
from aitkenwatch.sweep import Setting
from aitkenwatch.views.charts.description import ON_THE_FINISH, RIVAL_INKS, Chart, Line
from aitkenwatch.views.charts.of_run import chart_from, line_of, main_series, plot_of
from aitkenwatch.views.sweeps import label_of
from aitkenwatch.views.words import plain

LEADERS = 3
"""Chosen by eye: more lines than these and the selected run's cannot be told apart in a terminal."""


class Rival(NamedTuple):
    status: RunStatus
    label: str
    tag: str


def _scale(status: RunStatus, name: str) -> float:
    """From a series' own steps to those of the run's metric."""
    return status.run.scale(status.run.series[name], status.series) if status.series else 1.0


def _rival_line(status: RunStatus, name: str, rival: RunStatus) -> Line | None:
    """A rival that lacks the selected run's metric is drawn by its own."""
    if name not in rival.run.series:
        return line_of(rival, rival.metric) if name == status.metric and rival.metric else None
    line = line_of(rival, name)
    # One run may be judged by steps of training loss while another already has epochs of validation.
    factor = _scale(status, name) / _scale(rival, name)
    if line is None or factor == 1:
        return line
    forecast = line.forecast and line.forecast._replace(step=line.forecast.step * factor)
    return replace(line, step=line.step * factor, forecast=forecast)


def _among(status: RunStatus, name: str, own: Rival, rivals: Sequence[Rival]) -> Chart:
    plot = plot_of(status, name)
    if plot is None:
        return chart_from(status, [])
    main, *references = plot.lines
    lines = [replace(main, label=own.label, tag=own.tag)]
    for rival, ink in zip(rivals, RIVAL_INKS, strict=False):
        if line := _rival_line(status, name, rival.status):
            lines.append(replace(line, label=rival.label, tag=rival.tag, ink=ink))
    chart = chart_from(status, [replace(plot, lines=[*lines, *references], series=plain(name))])
    ends = [float(line.forecast.step[-1]) for line in lines if line.forecast]
    return replace(chart, last_step=chart.last_step or max(ends, default=None))


def overlay_of(status: RunStatus, others: Sequence[RunStatus], shown: str | None = None) -> Chart:
    name = main_series(status, shown)
    rivals = [Rival(other, plain(other.run.name), tag) for other, tag in zip(others, "abcd", strict=False)]
    return _among(status, name, Rival(status, plain(status.run.name), ""), rivals)


@lru_cache(maxsize=2 * (LEADERS + 1))
def _label(sweep: Sweep, setting: Setting, by_name: bool) -> str:
    """Cached, because the screen asks at each key and the answer takes a pass over the whole sweep."""
    return label_of(sweep, setting, by_name)


def _what_differs(label: str, other: str) -> str:
    """Of a setting's params, those that another's label lacks."""
    shared = other.split()
    return " ".join(word for word in label.split() if "=" not in word or word not in shared) or label


def race_of(
    snapshot: Snapshot,
    sweep: Sweep,
    selected: RunStatus | None = None,
    *,
    leaders: int = LEADERS,
    by_name: bool = False,
    brief: bool = False,
) -> Chart:
    """The best run of each leading setting, on the series that ranks the sweep. Tags are the settings' ranks.

    The selected run, or else the favourite, is the main line. `brief` names the others by how they differ from it.
    """
    settings = list(sweep.ranking.settings)

    def best_run(setting: Setting) -> RunStatus:
        return snapshot.runs[sweep.keys[setting.trials[0].key]]

    status = selected or best_run(sweep.favourite)
    own = sweep.ranking.standings[status.run.name].setting
    own_label = _label(sweep, own, by_name)
    rivals = []
    for rank, setting in enumerate(settings[: max(leaders, 2)], start=1):
        if setting is not own:
            label = _label(sweep, setting, by_name)
            rivals.append(Rival(best_run(setting), _what_differs(label, own_label) if brief else label, str(rank)))
    chart = _among(status, sweep.metric, Rival(status, own_label, str(settings.index(own) + 1)), rivals)
    has_own_line = any(rival.status.key == snapshot.baseline_key for rival in rivals)
    plots = []
    for plot in chart.plots:
        lines = [line for line in plot.lines if not (has_own_line and line.is_reference)]
        plots.append(replace(plot, lines=lines, focus=ON_THE_FINISH))
    return replace(chart, plots=plots, title=plain(sweep.name))
