"""Reads an event file: in batches where it is sound, record by record where it is short or damaged."""

import os
import threading
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.formats.tensorboard import records
from aitkenwatch.logs.formats.tensorboard.events import facts_in_event, parse_event, scalars_in
from aitkenwatch.logs.formats.tensorboard.layouts import Layouts, Scalars, times_and_steps
from aitkenwatch.logs.formats.tensorboard.records import HEADER, OVERHEAD
from aitkenwatch.logs.model.options import MAX_RECORD_BYTES, MAX_SERIES, LogError, ReadOptions
from aitkenwatch.logs.model.track import Indices, Points

SMALLEST_BATCH = 4096
"""For fewer new bytes than this, a plain loop is quicker than numpy."""
_PADDING = bytes(32)
_shared = threading.local()


def _layouts() -> Layouts:
    if not hasattr(_shared, "layouts") or len(_shared.layouts.names) > MAX_SERIES:
        _shared.layouts = Layouts()
    layouts: Layouts = _shared.layouts
    return layouts


class EventFile(Reader):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._mostly_bulk = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        if self._mostly_bulk:
            data, reached, passed = records.gather_around_bulk(descriptor, offset, end, BATCH_BYTES)
            self._mostly_bulk = passed > 4 * len(data)
            if reached > offset and (not data or self.read_together([self], [data])):
                return reached
        # Each series costs a little in every batch, so a file with many of them is read in larger ones.
        batch = BATCH_BYTES * min(1 + len(self.log.tracks) // 100, 8)
        data = os.pread(descriptor, min(batch, end - offset), offset)
        if len(data) >= SMALLEST_BATCH:
            starts, lengths, used = records.find_records(data)
            if used and records.all_intact(data, starts, lengths):
                self._mostly_bulk = 2 * lengths[lengths >= records.LARGE].sum() > used
                _decode(data + _PADDING, starts, lengths, [self], [used])
                return offset + used
        return offset + self._read_singly(descriptor, data, offset, end)

    @classmethod
    def read_together(cls, readers: Sequence[Reader], contents: Sequence[bytes]) -> bool:
        data, ends = b"".join([*contents, _PADDING]), list(accumulate(map(len, contents)))
        starts, lengths, used = records.find_records(data)
        if not used or used != ends[-1] or not records.all_intact(data, starts, lengths):
            return False
        if len(ends) > 1 and (np.append(starts, used)[starts.searchsorted(ends)] != ends).any():
            return False
        _decode(data, starts, lengths, readers, ends)
        return True

    def _read_singly(self, descriptor: int, data: bytes, offset: int, end: int) -> int:
        found: dict[bytes, list[tuple[float, float, float]]] = {}
        position = 0
        while position + OVERHEAD <= len(data):
            length = records.length_in(data[position : position + HEADER])
            if length >= 0 and position + length + OVERHEAD > len(data):
                if position:
                    break
                bulk = records.is_bulk(data, 0, length)
                if length > MAX_RECORD_BYTES and not bulk and len(data) >= SMALLEST_BATCH:
                    raise LogError(f"has a record of more than {MAX_RECORD_BYTES >> 20} MiB, which is the limit")
                if offset + length + OVERHEAD > end:
                    break
                if bulk:
                    return length + OVERHEAD
                data = os.pread(descriptor, length + OVERHEAD, offset)
            if records.is_bulk(data, position, length):
                # Unchecked, as it is when seeked past, so that the result does not depend on where a batch ends.
                position += length + OVERHEAD
            elif (payload := records.payload_at(data, position)) is not None:
                event = parse_event(payload)
                for tag, number in _scalars(event, self):
                    found.setdefault(tag, []).append((event.step, number, event.wall_time))
                position += length + OVERHEAD
            elif (resumed := self._skip_damage(data, position, offset, end)) is None:
                break
            else:
                position = resumed
        for tag, points in found.items():
            rising = True if len(points) == 1 else None
            self.log.add(tag.decode(errors="replace"), "step", Points(*np.array(points, np.float64).T), rising)
        return position

    def _skip_damage(self, data: bytes, position: int, offset: int, end: int) -> int | None:
        """Where to go on after a bad record. None at the tail, where it may only be that data has yet to land."""
        length = records.length_in(data[position : position + HEADER])
        after = position + length + OVERHEAD
        # Where only the payload is bad its length still holds, and whatever looks like a record inside it is none.
        sound = length >= 0 and records.length_in(data[after : after + HEADER]) >= 0
        resumed = after if sound else records.next_header(data, position)
        if resumed is None and offset + len(data) < end:
            resumed = max(len(data) - HEADER, position + 1)
        if offset + position in self.damage[-1:]:
            self.damage.pop()
        if resumed is not None or not data.endswith(b"\0"):
            self.damage.append(offset + position)
        return resumed


def _scalars(event: Any, reader: Reader) -> list[tuple[bytes, float]]:
    if event is None:
        return []
    scalars = scalars_in(event)
    if not scalars and (facts := facts_in_event(event)):
        reader.log.facts = reader.log.facts.overlaid(facts)
    return scalars


def _decode(data: bytes, starts: Indices, lengths: Indices, readers: Sequence[Reader], ends: list[int]) -> None:
    """Add checked records to their readers' logs. `ends` says where each reader's bytes end."""
    layouts, out = _layouts(), Scalars()
    wall, step, begins, usual = times_and_steps(data, starts)
    owner = np.repeat(np.arange(len(ends)), np.diff(starts.searchsorted(ends), prepend=0))
    left = layouts.decode(data, begins, (starts + HEADER + lengths - begins) * usual, out)
    singles = []
    for index, start, length in zip(
        left.tolist(), (starts[left] + HEADER).tolist(), lengths[left].tolist(), strict=True
    ):
        event = parse_event(data[start : start + length])
        for tag, number in _scalars(event, readers[owner[index]]):
            wall[index], step[index] = event.wall_time, event.step
            singles.append((index, layouts.number_of(tag), number))
    if singles:
        indices, numbers, values = map(np.array, zip(*singles, strict=True))
        out.records.append(indices)
        out.tags.append(numbers)
        out.values.append(values)
    if not out.records:
        return
    record, key = np.concatenate(out.records), np.concatenate(out.tags)
    with np.errstate(invalid="ignore"):
        value = np.concatenate(out.values, dtype=np.float64)
    tags = len(layouts.names)
    if len(ends) > 1:
        key += owner[record] * tags
    # Sixteen-bit keys get a radix sort.
    order = (key.astype(np.uint16) if tags * len(ends) <= 1 << 16 else key).argsort(kind="stable")
    key, record = key[order], record[order]
    same = key[1:] == key[:-1]
    if (same & (record[1:] < record[:-1])).any():
        by_record = np.lexsort((record, key))
        order, record = order[by_record], record[by_record]
    step, value, wall = step[record], value[order], wall[record]
    edges = [0, *(np.flatnonzero(~same) + 1).tolist(), len(key)]
    rising = None if (same & (step[1:] <= step[:-1])).any() else True
    for first, last, number in zip(edges, edges[1:], key[edges[:-1]].tolist(), strict=False):
        points = Points(step[first:last], value[first:last], wall[first:last])
        readers[number // tags].log.add(layouts.names[number % tags], "step", points, rising)
