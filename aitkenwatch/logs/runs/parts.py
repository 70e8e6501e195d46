"""Joins the files that each hold some of a run's series and are named for them, like `a_loss.txt` and `a_acc.txt`."""

from collections import defaultdict
from dataclasses import replace

from aitkenwatch.logs.formats import Holds
from aitkenwatch.logs.formats.file_names import bare_name
from aitkenwatch.logs.model import vocabulary
from aitkenwatch.logs.model.names import Role, is_curve, role_of, without_role, words
from aitkenwatch.logs.runs.locations import Layout, Location, RunLog

_MEASURES = vocabulary.SCORES | vocabulary.STAND_INS
_PLAYERS = vocabulary.GENERATOR | vocabulary.OPPONENT


def _run_name(run_logs: list[RunLog]) -> tuple[str, ...]:
    """The words of a file's name that do not say what it holds."""
    first = run_logs[0]
    name = bare_name(first.file.name)
    held = {word for series_name, _ in first.log.series for word in words(series_name)}
    # In `dice_loss.csv` a measure may well name the run.
    names_a_loss = not vocabulary.LOSS.isdisjoint(words(name))
    said = vocabulary.LOSS | (_PLAYERS & held) if names_a_loss else _MEASURES & held
    # `a_test.csv` beside `a.csv` may be a trial run.
    is_trial = "test" in words(name) and said.isdisjoint(words(name)) and len(run_logs) == 1
    return tuple(word for word in (words(name) if is_trial else without_role(name)) if word not in said)


def _curves(run_logs: list[RunLog]) -> set[tuple[Role, tuple[str, ...]]]:
    return {
        (role_of(name) or run_log.role or "train", without_role(name))
        for run_log in run_logs
        for name, _ in run_log.log.series
        if is_curve(name)
    }


def _hold_different_curves(layout: Layout, locations: list[Location]) -> bool:
    curves = [_curves(layout[location]) for location in locations]
    return len(set().union(*curves)) == sum(map(len, curves))


def join_parts(layout: Layout) -> None:
    side_by_side = defaultdict(list)
    for location, run_logs in layout.items():
        if location.format.holds is Holds.RUN and not run_logs[0].file.is_root:
            side_by_side[run_logs[0].file.path.rpartition("/")[0], location.format].append(location)
    for locations in side_by_side.values():
        if len(locations) == 1:
            continue
        by_name = defaultdict(list)
        for location in locations:
            label = layout[location][0].log.label
            by_name[label or _run_name(layout[location])].append(location)
        for parts in by_name.values():
            if len(parts) > 1 and _hold_different_curves(layout, parts):
                layout[parts[0]] = [
                    replace(run_log, part=f"{place}{run_log.part}")
                    for place, part in enumerate(parts)
                    for run_log in layout.pop(part)
                ]
