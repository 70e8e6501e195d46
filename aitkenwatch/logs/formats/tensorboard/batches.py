"""Decodes a batch of checked records, from one file or several, into series."""

import threading
from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.formats.tensorboard.events import parse_event, take_event
from aitkenwatch.logs.formats.tensorboard.layouts import Layouts, Scalars
from aitkenwatch.logs.formats.tensorboard.records import CONTINUES, HEADER
from aitkenwatch.logs.formats.tensorboard.scanning import Buffer, Records, items_at
from aitkenwatch.logs.model.limits import MAX_SERIES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.points import Floats, Indices, Mask, Points

_OPENING = np.dtype([("header", "V7"), ("time_key", "u1"), ("time", "<f8"), ("step_key", "u1"), ("step", "u1", 7)])
"""An event's usual first bytes, after enough of its header to align the time. The step is a varint."""
_OPENING_OFFSET = HEADER - _OPENING["header"].itemsize
_TIME_FIELD_BYTES = 9
_TIME_KEY, _STEP_KEY = 0x09, 0x10
_RADIX_KEYS = 1 << 16
"""numpy sorts keys of sixteen bits by radix, which is several times quicker."""

_per_thread = threading.local()


class _Openings(NamedTuple):
    wall: Floats
    step: Floats
    size: NDArray[np.uint8]
    """The bytes of those two fields, after which the body begins."""
    is_usual: Mask
    """For the other records, the rest means nothing."""


def _layouts() -> Layouts:
    """Layouts are facts about bytes, so files share them. They are dropped before they can grow without bound."""
    if not hasattr(_per_thread, "layouts") or len(_per_thread.layouts.tags) > MAX_SERIES:
        _per_thread.layouts = Layouts()
    layouts: Layouts = _per_thread.layouts
    return layouts


def _openings(data: Buffer, starts: Indices) -> _Openings:
    opening = items_at(data, _OPENING.itemsize, offset=_OPENING_OFFSET)[starts].view(_OPENING)
    # Step 0 is not written at all.
    continues = opening["step_key"] == _STEP_KEY
    size = continues.view(np.uint8) + _TIME_FIELD_BYTES
    step = np.zeros(len(starts))
    # Each byte of a varint gives seven bits, the lowest first.
    for place, column in enumerate(opening["step"].T):
        size += continues.view(np.uint8)
        byte = column.copy() * continues.view(np.uint8)
        step += (byte & (CONTINUES - 1)).astype(np.float64) * float(CONTINUES**place)
        continues = byte >= CONTINUES
        if not continues.any():
            break
    is_usual = (opening["time_key"] == _TIME_KEY) & ~continues
    return _Openings(wall=opening["time"], step=step, size=size, is_usual=is_usual)


def _within_series(is_marked: Mask, firsts: Indices) -> Mask:
    """Which series have a marked pair of neighbours. The mask has one less than the values."""
    is_marked[firsts[1:] - 1] = False
    found = np.zeros(len(firsts), bool)
    found[firsts.searchsorted(is_marked.nonzero()[0], side="right") - 1] = True
    return found


class Batch:
    """Its records belong to `logs`, whose bytes end at `ends`."""

    def __init__(self, data: Buffer, records: Records, *, logs: Sequence[Log], ends: list[int]) -> None:
        self._data = data
        self._records = records
        self._logs = logs
        self._record_edges = records.starts.searchsorted([0, *ends])
        """The index of each log's first record, and then the count."""
        self._openings = _openings(data, records.starts)
        self._layouts = _layouts()
        self._scalars = Scalars()

    def decode(self) -> None:
        """Add the records to their logs."""
        records, openings = self._records, self._openings
        body_starts = records.starts + (openings.size + HEADER)
        body_lengths = records.lengths - openings.size
        body_lengths[~openings.is_usual] = 0
        unmatched = self._layouts.decode(self._data, body_starts, body_lengths, self._scalars)
        if len(unmatched):
            self._decode_singly(unmatched)
        if self._scalars.records:
            self._add_series()

    def _decode_singly(self, indices: Indices) -> None:
        starts = (self._records.starts[indices] + HEADER).tolist()
        lengths = self._records.lengths[indices].tolist()
        log_numbers = (self._record_edges.searchsorted(indices, side="right") - 1).tolist()
        records, tags, values = [], [], []
        for index, start, length, log_number in zip(indices.tolist(), starts, lengths, log_numbers, strict=True):
            event = parse_event(self._data[start : start + length].tobytes())
            for tag, value in take_event(event, self._logs[log_number]):
                self._openings.wall[index] = event.wall_time
                self._openings.step[index] = event.step
                records.append(index)
                tags.append(self._layouts.number_of(tag))
                values.append(value)
        if records:
            self._scalars.add(records=np.array(records), tags=np.array(tags), values=np.array(values))

    def _keys(self, record: Indices) -> NDArray[np.integer]:
        """For each value, a number for both its log and its tag."""
        tag_count = len(self._layouts.tags)
        key_count = tag_count * len(self._logs)
        kind = np.uint16 if key_count < _RADIX_KEYS else np.intp
        key: NDArray[np.integer] = np.concatenate(self._scalars.tags, dtype=kind, casting="unsafe")
        if len(self._logs) > 1:
            first_keys = np.arange(0, key_count, tag_count).astype(key.dtype)
            key += first_keys.repeat(np.diff(self._record_edges)).take(record)
        return key

    def _add_series(self) -> None:
        unsorted_record = np.concatenate(self._scalars.records)
        unsorted_key = self._keys(unsorted_record)
        order = unsorted_key.argsort(kind="stable")
        key, record = unsorted_key.take(order), unsorted_record.take(order)
        firsts = np.concatenate(([0], (key[1:] != key[:-1]).nonzero()[0] + 1))
        # A series is out of order only if its records had several layouts.
        if _within_series(record[1:] < record[:-1], firsts).any():
            order = order.take(np.lexsort((record, key)))
            record = unsorted_record.take(order)
        # Widening a signalling NaN would warn.
        with np.errstate(invalid="ignore"):
            value = np.concatenate(self._scalars.values, dtype=np.float64).take(order)
        step = self._openings.step.take(record)
        points = Points(step, value, wall=self._openings.wall[record])

        logs, tags = self._logs, self._layouts.tags
        log_numbers, tag_numbers = np.divmod(key[firsts], len(tags))
        are_rising = ~_within_series(step[1:] <= step[:-1], firsts)
        parts = starmap(slice, pairwise([*firsts.tolist(), len(key)]))
        series = zip(log_numbers.tolist(), tag_numbers.tolist(), are_rising.tolist(), parts, strict=True)
        for log_number, tag_number, rising, part in series:
            logs[log_number].add(tags[tag_number], "step", points, rising, part)
