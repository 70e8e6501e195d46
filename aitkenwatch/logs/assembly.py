"""Builds a run from its files: attempts, ranks, roles, restarts and sums of parts."""

import os
from collections import defaultdict
from dataclasses import replace

import numpy as np

from aitkenwatch.logs import formats
from aitkenwatch.logs.discovery import CHECKPOINT
from aitkenwatch.logs.grouping import Group, Source
from aitkenwatch.logs.names import PART, WHOLE, Kind, meaning_of, words
from aitkenwatch.logs.restarts import Resolved, Restart, Splice, is_sawtooth, order_of
from aitkenwatch.logs.run import Run, Series
from aitkenwatch.logs.track import Facts, Points, Track, Unit

Splices = dict[tuple[object, ...], Splice]
_NO_FACTS = Facts()
_RUN_AVERAGES = ("train_loss", "train/train_loss")


def _main_loss(source: Source) -> tuple[tuple[str, Unit], Track] | None:
    losses = [
        (meaning.role == "validation", meaning.rank, -track.count.bit_length(), key)
        for key, track in source.log.tracks.items()
        if (meaning := meaning_of(key[0])).kind is Kind.LOSS and (track.count > 1 or key[0] not in _RUN_AVERAGES)
    ]
    return (min(losses)[3], source.log.tracks[min(losses)[3]]) if losses else None


def _wall_span(source: Source) -> tuple[float, float]:
    walls = [wall for track in list(source.log.tracks.values())[:20] if (wall := track.points().wall) is not None]
    if not walls:
        return -np.inf, np.inf
    return min(float(wall[0]) for wall in walls), max(float(wall[-1]) for wall in walls)


def _starts_over(later: Source, earlier: list[Source]) -> bool:
    """Whether a file begins a new attempt, where a resume would carry on from a checkpoint."""
    main = _main_loss(later)
    for key, track in later.log.tracks.items():
        before = [source.log.tracks[key].points() for source in earlier if key in source.log.tracks]
        if not before:
            continue
        new = track.points()
        if main and key == main[0] and meaning_of(key[0]).role != "validation" and new.step[0] <= before[0].step[0]:
            return bool(before[-1].step[-1] > before[0].step[0] or new.step[-1] > new.step[0])
        if key[0] == "train/epoch" and new.step[0] > before[-1].step[-1] and new.value[0] < before[-1].value[-1]:
            return True
    return False


def _current_files(sources: list[Source], notes: list[str]) -> list[Source]:
    """Of one stream's files, in order, those of the latest attempt and of one rank."""
    if len(sources) == 1 or sources[0].tail.format is formats.MLFLOW_METRIC:
        return sources
    if sources[0].tail.format is formats.TRAINER_STATE:
        newest = max(source.tail.modified for source in sources)
        return [max((source for source in sources if source.tail.modified > newest - 2), key=_checkpoint_number)]
    spans = {source: _wall_span(source) for source in sources}
    kept: list[Source] = []
    for source in sorted(sources, key=lambda source: (spans[source][0], source.tail.path)):
        main = _main_loss(source)
        rivals = [it for it in kept if main and main[0] in it.log.tracks and spans[source][0] < spans[it][1]]
        if rivals and main:
            # Ranks race each other, so the first keeps its place unless it has clearly fallen behind.
            if main[1].count > 1.1 * rivals[-1].log.tracks[main[0]].count + 20:
                kept[kept.index(rivals[-1])] = source
        elif kept and _starts_over(source, kept):
            notes[:] = ["was started afresh in the same folder; the earlier attempt's points are left out"]
            kept = [source]
        else:
            kept.append(source)
    return kept


def _checkpoint_number(source: Source) -> float:
    found = CHECKPOINT.fullmatch(os.path.basename(os.path.dirname(source.tail.path)))
    return int(found[1]) if found else np.inf


def _series(name: str, source: Source, resolved: Resolved, closed: bool) -> Series:
    kind, role, rank = meaning_of(name)
    points, unit = resolved.points, resolved.unit
    if source.stream:
        name, role = (f"{source.stream}/{name}", source.role) if role is None else (name, role)
    if kind is Kind.LOSS:
        if closed and name in _RUN_AVERAGES:
            kind, role = Kind.OTHER, None
        else:
            role = role or "train"
    elif kind is not Kind.SCORE:
        role = None
    if unit == "step" and source.tail.format is formats.TENSORBOARD and name.rpartition("/")[2].startswith("epoch_"):
        unit = "epoch" if source.stream else unit
    return Series(name, role, kind, unit, points.step, points.value, points.wall, points.epoch, rank)


def _abandoned(points: Points, restart: Restart) -> slice | None:
    order = order_of(points)
    if order is None:
        return None
    given_up = np.flatnonzero((order < restart.order) & (points.step >= restart.step))
    return slice(given_up[0], given_up[-1] + 1) if len(given_up) else None


def _read_copy(sources: list[Source], splices: Splices, notes: list[str]) -> tuple[Run, list[Source]]:
    """The series of one format's files, as a run that has yet to be named."""
    streams: defaultdict[str, list[Source]] = defaultdict(list)
    for source in sources:
        streams[source.stream].append(source)
    run, used, irregular = Run("", "", "", {}), [], {}
    every_points = {}
    for files in streams.values():
        files = _current_files(files, notes)
        used += files
        last = files[-1]
        closed = any(name.endswith("train_runtime") for name, _ in last.log.tracks)
        ever_closed = closed or any(name.endswith("train_runtime") for it in files[:-1] for name, _ in it.log.tracks)
        run.facts.finished |= closed
        sawtooth = None
        for key in last.log.tracks if len(files) == 1 else {key: None for it in files for key in it.log.tracks}:
            tracks = [it.log.tracks[key] for it in files if key in it.log.tracks]
            if len(tracks) == 1 and tracks[0].rising:
                resolved = Resolved(tracks[0].points(), key[1])
            else:
                if sawtooth is None:
                    main = _main_loss(last)
                    sawtooth = main is not None and not main[1].rising and is_sawtooth(main[1].points())
                splice = splices.setdefault((last.tail.format, last.stream, key), Splice())
                resolved = splice.update(tracks, key[1], sawtooth)
            series = _series(key[0], last, resolved, ever_closed)
            if last.log.settled is not None and key in last.log.tracks:
                series.provisional = last.log.tracks[key].count - last.log.settled.get(key, 0)
            if rival := run.series.get(series.name):
                minor = min(rival, series, key=len)
                minor.name += f" (by {minor.unit})" if rival.unit != series.unit else f" ({last.stream})"
                run.series[rival.name] = run.series.pop(series.name if minor is rival else rival.name)
            run.series[series.name], every_points[series] = series, resolved.points
            if resolved.restart:
                irregular[series] = resolved.restart
    if irregular and (training := run.training_loss) in irregular and training is not None:
        restart = irregular[training]
        run.resumed_at = restart.step
        if restart.dropped and not notes:
            notes.append(
                f"went back to {training.unit} {restart.step:.10g}; {restart.dropped:,} earlier points are superseded"
            )
        for series, points in every_points.items():
            if restart.dropped and series is not training and run.scale(series, training) == 1:
                series.abandoned = _abandoned(points, restart)
    return run, used


def _add_sums(run: Run) -> None:
    """Where a role has parts of a loss and no total, their sum is the loss."""
    losses = [series for series in run.series.values() if series.kind is Kind.LOSS]
    for role, prefix in (("train", "train"), ("validation", "val")):
        own = [series for series in losses if series.role == role]
        if len(own) < 2 or any(series.rank == WHOLE for series in own):
            continue
        parts = [series for series in own if series.rank == PART]
        # Lightning logs each part twice, as `_step` and as `_epoch`.
        forms = [[it for it in parts if (words(it.name)[-1] == "epoch") == by_epoch] for by_epoch in (False, True)]
        parts = max(forms, key=len)
        count = min(map(len, parts), default=0)
        if len(parts) > 1 and max(map(len, parts)) <= count + 1 and len({it.step[count - 1] for it in parts}) == 1:
            first = min(parts, key=len)
            with np.errstate(all="ignore"):
                total = np.sum([series.value[:count] for series in parts], axis=0)
            name = f"{prefix}/loss (sum)"
            run.series[name] = replace(first, name=name, value=total, rank=WHOLE)


def _mark_validation_scores(run: Run) -> None:
    """A score with no role is from validation if it is filed under `metrics/` or logged apart from training."""
    scores = [series for series in run.series.values() if series.kind is Kind.SCORE and series.role is None]
    training = (
        {(len(it), it.step[0]) for it in run.series.values() if it.kind is Kind.LOSS and it.role == "train"}
        if scores
        else ()
    )
    for series in scores:
        beside_training = any(abs(count - len(series)) <= 1 and first == series.step[0] for count, first in training)
        if training and (series.name.startswith("metrics/") or not beside_training):
            series.role = "validation"


def _progress(run: Run) -> int:
    return max((len(series) for series in run.series.values() if series.kind is Kind.LOSS), default=0)


def assemble(group: Group, name: str, config: Facts, splices: Splices) -> Run:
    copies = []
    for sources in sorted(group.copies, key=lambda sources: formats.PREFERENCE.index(sources[0].tail.format)):
        notes: list[str] = []
        copies.append((*_read_copy(sources, splices, notes), notes))
    furthest = max(_progress(copy[0]) for copy in copies) if len(copies) > 1 else 0
    run, _, notes = next(copy for copy in copies if not furthest or _progress(copy[0]) >= 0.9 * furthest - 2)
    for other, used, _ in copies:
        if other is not run:
            have = {(series.kind, series.role) for series in run.series.values()}
            run.series |= {
                n: it for n, it in other.series.items() if (it.kind, it.role) not in have and n not in run.series
            }
        for source in used:
            config = (
                config if source.log.facts == _NO_FACTS else config.overlaid(replace(source.log.facts, finished=False))
            )
        if other.facts.finished or used[-1].log.facts.finished:
            config = replace(config, finished=True)
    _add_sums(run)
    _mark_validation_scores(run)
    tails = [source.tail for sources in group.copies for source in sources]
    for tail in tails:
        if tail.reader.damage:
            notes.append(
                f"{os.path.basename(tail.path)} is damaged near byte {tail.reader.damage[0]:,}; that part is skipped"
            )
    run.name, run.path, run.folder, run.facts = name, group.path, group.folder, config
    run.modified, run.shares_folder = max(tail.modified for tail in tails), group.shares_folder
    run.problems = tuple(notes)
    return run
