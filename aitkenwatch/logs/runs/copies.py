"""Turns the files of one format into series, with roles given and restarts applied."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from aitkenwatch.logs import formats
from aitkenwatch.logs.model.names import Kind, meaning_of, roles_in
from aitkenwatch.logs.model.run import Run, Series
from aitkenwatch.logs.model.track import Facts, Floats, Points, Unit
from aitkenwatch.logs.runs.attempts import RUN_AVERAGES, Key, current_attempt, main_loss
from aitkenwatch.logs.runs.places import Source
from aitkenwatch.logs.runs.restarts import Resolved, Restart, Splice, is_sawtooth, order_of

Splices = dict[tuple[object, ...], Splice]
_NO_FACTS = Facts()
_CLOSING: tuple[Key, ...] = (("train/train_runtime", "step"), ("train_runtime", "step"), ("train_runtime", "epoch"))


def _is_closed(source: Source) -> bool:
    """Whether Hugging Face's Trainer has logged its closing figures."""
    return any(key in source.log.tracks for key in _CLOSING)


def _has_sawtooth(source: Source) -> bool:
    main = main_loss(source)
    return main is not None and not source.log.tracks[main].rising and is_sawtooth(source.log.tracks[main].points())


def _if_known(values: Floats | None) -> Floats | None:
    """A column that a file has for other series may be empty for this one."""
    return None if values is None or (math.isnan(values[0]) and np.isnan(values).all()) else values


def _series(name: str, unit: Unit, points: Points, source: Source) -> Series:
    kind, role, rank = meaning_of(name)
    if source.stream:
        by_keras = source.tail.format is formats.TENSORBOARD and name.rpartition("/")[2].startswith("epoch_")
        unit = "epoch" if by_keras and unit == "step" else unit
        # A tag like `Training vs. Validation Loss` leaves the role to the stream.
        if len(set(roles_in(name))) != 1:
            name, role = f"{source.stream}/{name}", source.role
            if kind is Kind.OTHER or role is None:
                kind, _, rank = meaning_of(name)
    if kind is Kind.LOSS:
        role = role or "train"
    elif kind is not Kind.SCORE:
        role = None
    return Series(
        name, role, kind, unit, points.step, points.value, _if_known(points.wall), _if_known(points.epoch), rank
    )


def _abandoned(points: Points, restart: Restart) -> slice | None:
    order = order_of(points)
    if order is None:
        return None
    given_up = np.flatnonzero((order < restart.order) & (points.step >= restart.step))
    return slice(given_up[0], given_up[-1] + 1) if len(given_up) else None


class Copy:
    """A run as one format has it."""

    def __init__(self, sources: list[Source], splices: Splices) -> None:
        self.sources = sources
        self.run = Run("", "", "", {})
        """It has no name or folder yet."""
        self.notes: list[str] = []
        self._splices = splices
        self._points: dict[Series, Points] = {}
        self._restarts: dict[Series, Restart] = {}
        self._sawtooth: dict[Source, bool] = {}
        streams: defaultdict[str, list[Source]] = defaultdict(list)
        for source in sources:
            streams[source.stream].append(source)
        attempts = [current_attempt(files) for files in streams.values()]
        for attempt in attempts:
            self._add_stream(attempt.files)
        if fresh := [attempt for attempt in attempts if attempt.began is not None]:
            self.notes.append("was started afresh in the same folder; the earlier attempt's points are left out")
            self._forget_before([it.began for it in fresh if it.began and it.files[0].role != "validation"])
        if self._restarts:
            self._note_restart()

    @property
    def modified(self) -> float:
        return max(source.tail.modified for source in self.sources)

    @property
    def progress(self) -> int:
        return max((len(series) for series in self.run.series.values() if series.kind is Kind.LOSS), default=0)

    def _add_stream(self, files: list[Source]) -> None:
        last, settled = files[-1], files[-1].log.settled
        ever_closed = any(map(_is_closed, files))
        for key in last.log.tracks if len(files) == 1 else {key: None for it in files for key in it.log.tracks}:
            if len(files) == 1 and (track := last.log.tracks[key]).rising:
                points, unit, restart = track.points(), key[1], None
            else:
                resolved = self._spliced(files, key)
                points, unit, restart = resolved.points, resolved.unit, resolved.restart
            series = _series(key[0], unit, points, last)
            if ever_closed and key[0] in RUN_AVERAGES:
                series.kind, series.role = Kind.OTHER, None
            if settled is not None and key in last.log.tracks:
                series.provisional = last.log.tracks[key].count - settled.get(key, 0)
            if series.name in self.run.series:
                self._tell_apart(series, last.stream)
            self.run.series[series.name], self._points[series] = series, points
            if restart:
                self._restarts[series] = restart
        self._add_facts(files)

    def _spliced(self, files: list[Source], key: Key) -> Resolved:
        tracks = [source.log.tracks[key] for source in files if key in source.log.tracks]
        if len(tracks) == 1 and tracks[0].rising:
            return Resolved(tracks[0].points(), key[1])
        last = files[-1]
        if last not in self._sawtooth:
            self._sawtooth[last] = _has_sawtooth(last)
        splice = self._splices.setdefault((last.tail.format, last.stream, key), Splice())
        return splice.update(tracks, key[1], self._sawtooth[last])

    def _tell_apart(self, series: Series, stream: str) -> None:
        """Of two series with one name, the longer keeps it."""
        rival = self.run.series.pop(series.name)
        minor = min(rival, series, key=lambda it: (len(it), it.unit != "row", it.unit))
        minor.name += f" (by {minor.unit})" if rival.unit != series.unit else f" ({stream})"
        self.run.series[rival.name] = rival

    def _add_facts(self, files: list[Source]) -> None:
        """Only the last file can say that the run is over: any before it has been resumed."""
        facts = self.run.facts
        finished = facts.finished or files[-1].log.facts.finished or _is_closed(files[-1])
        for source in files:
            if source.log.facts != _NO_FACTS:
                facts = facts.overlaid(source.log.facts)
        self.run.facts = facts if facts.finished == finished else replace(facts, finished=finished)

    def _forget_before(self, beginnings: list[float]) -> None:
        """Validation has a file of its own only once it has run, so until then its files are an earlier attempt's."""
        for name, series in list(self.run.series.items()) if beginnings else ():
            if series.role == "validation" and series.wall is not None and series.wall[-1] < min(beginnings):
                del self.run.series[name]

    def _note_restart(self) -> None:
        """The training loss speaks for the run. Other series may still hold points from the stretch that it gave up."""
        training = self.run.training_loss
        if training is None or (restart := self._restarts.get(training)) is None:
            return
        self.run.resumed_at = restart.step
        if not restart.dropped:
            return
        if not self.notes:
            place = f"{training.unit} {restart.step:.10g}"
            self.notes.append(f"went back to {place}; {restart.dropped:,} earlier points are superseded")
        for series, points in self._points.items():
            if series is not training and self.run.scale(series, training) == 1:
                series.abandoned = _abandoned(points, restart)
