"""Which of a run's files are current, where reruns, ranks and checkpoints have left several."""

import math
from itertools import islice
from typing import NamedTuple

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.files.repeated_logs import checkpoint_number
from aitkenwatch.logs.formats import Holds
from aitkenwatch.logs.model.log import Log, SeriesKey
from aitkenwatch.logs.model.names import Kind, meaning_of
from aitkenwatch.logs.model.points import Points
from aitkenwatch.logs.runs.locations import RunLog

_SAME_SAVE_SECONDS = 2.0
"""Tuned: checkpoints whose times are this close were copied together, so their times give no order."""
_TIMED_SERIES = 20
"""Tuned: this many series show when a file was written, and it may have thousands."""
_RANK_LEAD_SHARE = 1.1
_RANK_LEAD_POINTS = 20
"""Tuned: ranks flush at different moments, so one may be ahead of another by this share and these points."""


class Attempt(NamedTuple):
    logs: list[RunLog]
    began: float | None = None
    """The wall time at which it replaced an earlier attempt, if it did."""


class _Span(NamedTuple):
    start: float
    end: float


def main_loss(log: Log) -> SeriesKey | None:
    """The loss that best shows how far a file's training has got."""
    ranked = []
    loss = Kind.LOSS
    for key, series in log.series.items():
        meaning = meaning_of(key[0])
        # A closing average is one point, under a name that may also be a curve's.
        if meaning.kind is loss and not (series.count == 1 and key[0] in frameworks.CLOSING_AVERAGES):
            ranked.append((meaning.role == "validation", meaning.rank, -series.count.bit_length(), key))
    return min(ranked)[-1] if ranked else None


def _wall_span(log: Log) -> _Span:
    """A log with no times may have been written at any moment."""
    columns = (series.points().wall for series in islice(log.series.values(), _TIMED_SERIES))
    walls = [wall for wall in columns if wall is not None]
    if not walls:
        return _Span(start=-math.inf, end=math.inf)
    return _Span(start=min(float(wall[0]) for wall in walls), end=max(float(wall[-1]) for wall in walls))


def _is_in_later_epoch(later: Points, earlier: Points) -> bool:
    """Steps may start again each epoch."""
    return later.epoch is not None and earlier.epoch is not None and bool(later.epoch[0] >= earlier.epoch[0] + 1)


def _starts_over(later: Log, earlier: list[Log]) -> bool:
    """Whether a file begins a new attempt, where a resume would carry on from a checkpoint."""
    main = main_loss(later)
    if main is not None and meaning_of(main[0]).role != "validation":
        loss = later.series[main].points()
        losses = [log.series[main].points() for log in earlier if main in log.series]
        steps, before = loss.step, [points.step for points in losses]
        if before and steps[0] <= before[0][0] and not _is_in_later_epoch(loss, losses[0]):
            # Where steps never rise, going back to the first says nothing.
            return bool(before[-1][-1] > before[0][0] or steps[-1] > steps[0])
    return frameworks.starts_over(later, earlier)


def _newest_checkpoint(run_logs: list[RunLog]) -> RunLog:
    """Time decides first, since an earlier attempt may have left a checkpoint with a higher number."""

    def number(run_log: RunLog) -> float:
        # A copy outside any checkpoint is saved when training ends.
        found = checkpoint_number(run_log.file.path)
        return math.inf if found is None else found

    newest = max(run_log.file.modified for run_log in run_logs)
    return max((it for it in run_logs if it.file.modified > newest - _SAME_SAVE_SECONDS), key=number)


def _is_clearly_ahead(log: Log, rival: Log, loss: SeriesKey) -> bool:
    return log.series[loss].count > _RANK_LEAD_SHARE * rival.series[loss].count + _RANK_LEAD_POINTS


def current_attempt(run_logs: list[RunLog]) -> Attempt:
    """Of one stream's files, in order, those of the latest attempt and of one rank."""
    holds = run_logs[0].file.format.holds
    if len(run_logs) == 1 or (holds is Holds.SERIES and not run_logs[-1].launch):
        return Attempt(run_logs)
    if holds is Holds.HISTORY:
        return Attempt([_newest_checkpoint(run_logs)])
    spans = {run_log: _wall_span(run_log.log) for run_log in run_logs}
    kept: list[RunLog] = []
    began = None
    for run_log in sorted(run_logs, key=lambda it: (it.launch, spans[it].start, it.file.path)):
        loss = main_loss(run_log.log)
        start = spans[run_log].start
        same_launch = [it for it in kept if it.launch == run_log.launch]
        other_ranks = [it for it in same_launch if loss in it.log.series and start < spans[it].end]
        if loss and other_ranks:
            # Ranks race each other, so the first keeps its place unless it has clearly fallen behind.
            rival = other_ranks[-1]
            if _is_clearly_ahead(run_log.log, rival.log, loss):
                kept[kept.index(rival)] = run_log
        elif kept and _starts_over(run_log.log, [it.log for it in kept]):
            kept = [run_log]
            began = start
        else:
            kept.append(run_log)
    return Attempt(kept, began)
