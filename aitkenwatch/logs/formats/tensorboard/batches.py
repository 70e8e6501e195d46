"""Decodes a batch of checked records, from one file or several, into series."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aitkenwatch.logs.formats.tensorboard.events import parse_event, take_event
from aitkenwatch.logs.formats.tensorboard.layouts import Layouts, Scalars
from aitkenwatch.logs.formats.tensorboard.records import HEADER
from aitkenwatch.logs.formats.tensorboard.scanning import Records, items_at
from aitkenwatch.logs.model.limits import MAX_SERIES
from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.points import Floats, Indices, Mask, Points

PADDING = bytes(32)
"""Must follow the last record, since fields are fetched in fixed widths that may reach past a short one."""

_OPENING = np.dtype([("time_key", "u1"), ("time", "<f8"), ("step_key", "u1"), ("step", "<u8")])
"""An event's usual first bytes. The step is a varint of up to eight bytes."""
_TIME_FIELD_BYTES = 9
_TIME_KEY, _STEP_KEY = 0x09, 0x10
_CONTINUATION_BITS = np.uint64(0x8080808080808080)
_RADIX_KEYS = 1 << 16
"""numpy sorts keys of sixteen bits by radix, which is several times quicker."""

_per_thread = threading.local()


class _Openings(NamedTuple):
    wall: Floats
    step: Floats
    body_starts: Indices
    is_usual: Mask
    """For the other records, the rest means nothing."""


def _layouts() -> Layouts:
    """Layouts are facts about bytes, so files share them. They are dropped before they can grow without bound."""
    if not hasattr(_per_thread, "layouts") or len(_per_thread.layouts.tags) > MAX_SERIES:
        _per_thread.layouts = Layouts()
    layouts: Layouts = _per_thread.layouts
    return layouts


def _openings(data: bytes, starts: Indices) -> _Openings:
    opening = items_at(data, f"V{_OPENING.itemsize}")[starts + HEADER].view(_OPENING)
    # Step 0 is not written at all.
    has_step = opening["step_key"] == _STEP_KEY
    varint = opening["step"] * has_step
    # A varint ends at its first byte whose top bit is clear. That bit is isolated, and all above it is dropped.
    end_bit = ~varint & _CONTINUATION_BITS
    end_bit &= -end_bit
    varint &= (end_bit - np.uint64(1)) & ~_CONTINUATION_BITS

    step = varint & np.uint64(0x7F)
    # The key and the first byte.
    step_field_bytes = 2 * has_step.view(np.uint8)
    longest = (int(end_bit.max()).bit_length() + 7) // 8
    for place in range(1, longest):
        step |= (varint >> np.uint64(place)) & np.uint64(0x7F << (7 * place))
        step_field_bytes += (end_bit > np.uint64(1 << (8 * place))).view(np.uint8)
    return _Openings(
        wall=opening["time"].copy(),
        step=step.view(np.int64).astype(np.float64),
        body_starts=starts + (HEADER + _TIME_FIELD_BYTES) + step_field_bytes,
        is_usual=(opening["time_key"] == _TIME_KEY) & (end_bit != 0),
    )


def _series_order(key: Indices, record: Indices, key_count: int) -> Indices:
    """The order that puts values by series, and within a series by record."""
    order = (key.astype(np.uint16) if key_count <= _RADIX_KEYS else key).argsort(kind="stable")
    key, record = key[order], record[order]
    # A series is out of order only if its records had several layouts.
    if ((key[1:] == key[:-1]) & (record[1:] < record[:-1])).any():
        return order[np.lexsort((record, key))]
    return order


class Batch:
    """`data` ends in PADDING. Its records belong to `logs`, whose bytes end at `ends`."""

    def __init__(self, data: bytes, records: Records, *, logs: Sequence[Log], ends: list[int]) -> None:
        self._data = data
        self._records = records
        self._logs = logs
        record_counts = np.diff(records.starts.searchsorted(ends), prepend=0)
        self._log_of_record = np.repeat(np.arange(len(logs)), record_counts)
        self._openings = _openings(data, records.starts)
        self._layouts = _layouts()
        self._scalars = Scalars()

    def decode(self) -> None:
        """Add the records to their logs."""
        records, openings = self._records, self._openings
        body_lengths = (records.starts + HEADER + records.lengths - openings.body_starts) * openings.is_usual
        unmatched = self._layouts.decode(self._data, openings.body_starts, body_lengths, self._scalars)
        self._decode_singly(unmatched)
        if self._scalars.records:
            self._add_series()

    def _decode_singly(self, indices: Indices) -> None:
        starts = (self._records.starts[indices] + HEADER).tolist()
        lengths = self._records.lengths[indices].tolist()
        records, tags, values = [], [], []
        for index, start, length in zip(indices.tolist(), starts, lengths, strict=True):
            event = parse_event(self._data[start : start + length])
            for tag, value in take_event(event, self._logs[self._log_of_record[index]]):
                self._openings.wall[index] = event.wall_time
                self._openings.step[index] = event.step
                records.append(index)
                tags.append(self._layouts.number_of(tag))
                values.append(value)
        if records:
            self._scalars.add(records=np.array(records), tags=np.array(tags), values=np.array(values))

    def _add_series(self) -> None:
        scalars, tags = self._scalars, self._layouts.tags
        record = np.concatenate(scalars.records)
        # A series' key numbers both its log and its tag.
        key = np.concatenate(scalars.tags)
        if len(self._logs) > 1:
            key += self._log_of_record[record] * len(tags)
        # Widening a signalling NaN would warn.
        with np.errstate(invalid="ignore"):
            value = np.concatenate(scalars.values, dtype=np.float64)

        order = _series_order(key, record, key_count=len(tags) * len(self._logs))
        key, record, value = key[order], record[order], value[order]
        step, wall = self._openings.step[record], self._openings.wall[record]
        same_series = key[1:] == key[:-1]
        all_rise = not (same_series & (step[1:] <= step[:-1])).any()
        edges = [0, *(np.flatnonzero(~same_series) + 1).tolist(), len(key)]
        for (first, last), series_key in zip(pairwise(edges), key[edges[:-1]].tolist(), strict=True):
            log_number, tag_number = divmod(series_key, len(tags))
            points = Points(step[first:last], value[first:last], wall[first:last])
            self._logs[log_number].add(tags[tag_number], "step", points, rising=True if all_rise else None)
