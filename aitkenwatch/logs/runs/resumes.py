"""Joins the launches of a job that logs to a new file or folder each time that it is resumed.

A launch resumes another if their paths differ only in a launch's number, it starts part-way at a step that the other
reached, after the other fell silent, and at the loss that the other had there. If two could be meant, neither is.
Their configs must not show another task, nor a branch that tries other settings.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.model.log import SeriesKey
from aitkenwatch.logs.model.names import Kind, meaning_of
from aitkenwatch.logs.model.points import Floats, Points, is_rising
from aitkenwatch.logs.runs.attempts import main_loss
from aitkenwatch.logs.runs.changes import Change, change_between
from aitkenwatch.logs.runs.locations import Layout, Location, RunLog

_LAUNCH_NUMBER = re.compile(
    r"""
    \d{4} -? \d\d -? \d\d (?: [-_T/] \d\d [-_:]? \d\d (?: [-_:]? \d\d )? )?                     # a date and a time
    | (?<![a-z]) (?: resumed? | restart(?:ed)? | cont(?:inued?)? | part | try | attempt ) (?![a-z]) [-_]? \d*
    | (?: (?<=slurm) | (?<=version) | (?<=job) | (?<=run) | (?<=log) | (?<=train) | (?<=exp) | (?<=out)
          | (?<=output) ) [-_]? \d+
    | (?<!\d) (?! (?: 1024 | 2048 | 4096 | 8192 | 16384 | 32768 ) (?!\d) ) \d{4,}                # a job's id
    """,
    re.VERBOSE | re.IGNORECASE,
)
"""Not the 3 of `seed3`, nor that of `slurm-12_3`, which is a task of an array, nor a size such as 2048."""
_RUN_NUMBER = re.compile(r"(?i)(?:run|exp|train)[-_]?\d{1,4}(?!\d)")
_MOST_NUMBERED_LAUNCHES = 10
"""Chosen: more names like `run7` than this count the runs of a sweep, and not the launches of a job."""
_SEPARATORS = re.compile(r"[-_]")
_NUMBER = re.compile(r"(\d+)")
_CACHED_PATHS = 1 << 14
"""Tuned: above the runs in a large sweep."""
_FRESH_START_GAPS = 1.5
"""Derived: a fresh start logs first after one interval at most, and a resume after two at least."""
_MOST_MISSING_GAPS = 3
_MOST_MISSING_SHARE = 0.2
"""Tuned: a job that is killed loses what it had not flushed: a few points, and up to this share of its steps."""
_MOST_ABANDONED_SHARE = 0.6
"""Tuned: a launch that goes back further than this share of the steps is a branch from an early checkpoint."""
_LEVEL_POINTS = 5
"""Tuned: the points on each side of a join whose median is the loss there."""
_NOISE_MARGIN = 3.0
_MOST_DROP_SHARE = 0.25
_MOST_RISE_SHARE = 0.1
"""Tuned: at a resume the loss may move by this many times its noise, and by these shares of its fall so far.

Lost points and a running mean that starts again both lower it. A rise is how fine-tuning on other data begins.
"""
_FEW_JOBS = 5
"""Chosen: among more jobs than this, one will end near any loss by chance, so those shares shrink in proportion."""
_CLEARLY_CLOSER = 4.0
"""Tuned: of several launches that one may resume, it fits the right one this many times better."""
_COPYING_SECONDS = 2.0
"""Tuned: files whose times are this close were copied together, so their times give no order."""


@lru_cache(maxsize=_CACHED_PATHS)
def _family(path: str) -> str:
    return _SEPARATORS.sub("", _LAUNCH_NUMBER.sub("", path))


def _in_order_of_numbers(location: Location) -> list[str | int]:
    pieces = _NUMBER.split(f"{location.folder}/{location.stem}")
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _gap(position: Floats) -> float | None:
    gaps = np.diff(position[: _LEVEL_POINTS + 1])
    return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else None


def _first_loss(run_logs: list[RunLog]) -> tuple[SeriesKey, Points] | None:
    for run_log in run_logs:
        if key := main_loss(run_log.log):
            return key, run_log.log.series[key].points()
    return None


def _may_start_part_way(loss: Points) -> bool:
    """A quick test, which nearly every run of a sweep fails."""
    step, epoch = loss.step, loss.epoch
    is_late = step[0] > 1 and (len(step) < 2 or step[0] > _FRESH_START_GAPS * (step[1] - step[0]))
    return bool(is_late or (epoch is not None and epoch[0] > 1))


def _opening(run_logs: list[RunLog]) -> tuple[float, float] | None:
    """The first step and the first epoch of any of a log's losses."""
    for run_log in run_logs:
        for (name, _), series in run_log.log.series.items():
            if meaning_of(name).kind is Kind.LOSS:
                loss = series.points()
                return loss.step.item(0), 0.0 if loss.epoch is None else loss.epoch.item(0)
    return None


@dataclass
class _Chain:
    """The launches of one job so far."""

    locations: list[Location] = field(default_factory=list)
    launches: list[list[RunLog]] = field(default_factory=list)

    def losses(self, key: SeriesKey) -> list[Points]:
        return [it.log.series[key].points() for launch in self.launches for it in launch if key in it.log.series]


class _Fit(NamedTuple):
    chain: _Chain
    jump: float
    """How far the loss moves at the join, or its noise if that is more."""


def _has_fallen_silent(earlier: list[RunLog], later: list[RunLog], last: Points, first: Points) -> bool:
    """Whether the earlier launch had stopped before the later began."""
    if last.wall is not None and first.wall is not None and first.wall[0] > last.wall[-1]:
        return True
    last_written = max(run_log.file.modified for run_log in earlier)
    return last_written <= min(run_log.file.first_modified for run_log in later) + _COPYING_SECONDS


def _positions(losses: list[Points]) -> list[Floats]:
    """Steps, unless they start again each epoch."""
    epochs = [loss.epoch for loss in losses if loss.epoch is not None and np.isfinite(loss.epoch).all()]
    if len(epochs) == len(losses) and not all(is_rising(loss.step) for loss in losses):
        return epochs
    return [loss.step for loss in losses]


def _fit(chain: _Chain, later: list[RunLog], key: SeriesKey, loss: Points, jobs: int) -> _Fit | None:
    before = chain.losses(key)
    latest = chain.launches[-1]
    if not before:
        return None
    *earlier, position = _positions([*before, loss])
    start, end = position[0], earlier[-1][-1]
    gap = _gap(position) or _gap(earlier[-1]) or 1.0
    starts_part_way = start > max(earlier[0][0], _FRESH_START_GAPS * gap)
    furthest = (1 + _MOST_MISSING_SHARE) * end + _MOST_MISSING_GAPS * gap
    if not (starts_part_way and (1 - _MOST_ABANDONED_SHARE) * end <= start <= furthest):
        return None
    # Unless the other died, a launch from its own checkpoint, or from a step that it trains on past, is a branch.
    has_died = any(run_log.log.facts.crash for run_log in latest)
    if start <= end and not has_died:
        is_sibling = start <= earlier[-1][0]
        if is_sibling or not _has_fallen_silent(latest, later, before[-1], loss):
            return None
    values = np.concatenate([points.value[place < start] for points, place in zip(before, earlier, strict=True)])
    old, new = values[-_LEVEL_POINTS:], loss.value[:_LEVEL_POINTS]
    if not (np.isfinite(old).all() and np.isfinite(new).all() and np.isfinite(values[0])):
        return None
    noise = float(np.median(np.abs(np.diff(old)))) if len(old) > 1 else 0.0
    jump = min(abs(np.median(new) - np.median(old)), abs(new[0] - old[-1]))
    most_share = _MOST_RISE_SHARE if np.median(new) > np.median(old) else _MOST_DROP_SHARE
    most_share *= min(1.0, _FEW_JOBS / jobs)
    if jump > _NOISE_MARGIN * noise + most_share * abs(values[0] - np.median(old)):
        return None
    change = change_between(latest, later)
    # Joining would drop what the other launch logged under its own settings.
    goes_back = start < end - _MOST_MISSING_GAPS * gap and not has_died
    if change is Change.TASK or (change is Change.TUNING and goes_back):
        return None
    return _Fit(chain, max(float(jump), noise))


def _resumed_by(later: list[RunLog], chains: list[_Chain]) -> _Chain | None:
    found = _first_loss(later)
    if found is None:
        return None
    key, loss = found
    if key[1] == "row" or not _may_start_part_way(loss):
        return None
    with np.errstate(all="ignore"):
        found_fits = (_fit(chain, later, key, loss, jobs=len(chains)) for chain in chains)
        fits = sorted(filter(None, found_fits), key=lambda fit: fit.jump)
    is_ambiguous = len(fits) > 1 and fits[1].jump <= _CLEARLY_CLOSER * fits[0].jump
    return fits[0].chain if fits and not is_ambiguous else None


def as_one_job(launches: list[tuple[str, list[RunLog]]]) -> list[RunLog]:
    """The logs of successive launches, each given with its folder."""
    joined: list[RunLog] = []
    for folder, run_logs in launches:
        first = max((run_log.launch for run_log in joined), default=-1) + 1
        joined += [replace(run_log, launch=first + run_log.launch, folder=folder) for run_log in run_logs]
    return joined


def _join_family(layout: Layout, locations: list[Location]) -> None:
    chains: list[_Chain] = []
    for location in sorted(locations, key=_in_order_of_numbers):
        chain = _resumed_by(layout[location], chains)
        if chain is None:
            chain = _Chain()
            chains.append(chain)
        chain.launches.append(layout[location])
        chain.locations.append(location)
    for chain in chains:
        if len(chain.locations) > 1:
            layout[chain.locations[0]] = as_one_job([(it.folder, layout.pop(it)) for it in chain.locations])


def _without_sweeps(family: list[Location]) -> list[list[Location]]:
    """In a sweep, a log that has been rotated starts part-way too, and some other run will have ended near there."""
    by_number = defaultdict(list)
    for location in family:
        by_number[tuple(_RUN_NUMBER.findall(f"{location.folder}/{location.stem}"))].append(location)
    return list(by_number.values()) if len(by_number) > _MOST_NUMBERED_LAUNCHES else [family]


def join_resumes(layout: Layout) -> None:
    """A job keeps the location of its first launch."""
    # Where all start at one step, as in most sweeps, none resumes another.
    if len(set(map(_opening, layout.values()))) < 2:
        return
    families = defaultdict(list)
    for location, run_logs in layout.items():
        if not run_logs[0].log.label:
            families[_family(f"{location.folder}/{location.stem}"), location.format].append(location)
    for locations in [part for family in families.values() for part in _without_sweeps(family)]:
        if len(locations) > 1:
            _join_family(layout, locations)
