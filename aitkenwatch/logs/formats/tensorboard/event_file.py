"""Reads an event file: in batches where it is sound, record by record where it is short or damaged."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from aitkenwatch.logs.formats.reader import EVENT_BATCH_BYTES, Reader
from aitkenwatch.logs.formats.tensorboard import records
from aitkenwatch.logs.formats.tensorboard.batches import Batch
from aitkenwatch.logs.formats.tensorboard.events import parse_event, take_event
from aitkenwatch.logs.formats.tensorboard.records import HEADER, NO_LENGTH, OVERHEAD
from aitkenwatch.logs.formats.tensorboard.scanning import all_intact, find_records, joined_buffer, read_buffer
from aitkenwatch.logs.model.limits import MAX_RECORD_BYTES
from aitkenwatch.logs.model.options import ReadOptions
from aitkenwatch.logs.model.points import Points
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

SMALLEST_BATCH = 4096
"""Tuned: for fewer new bytes than this, a plain loop is quicker than numpy."""
_SMALL_BATCH_BYTES = 1 << 19
"""Tuned: for a file's first batch, which may turn out to be all images, and for the few scalars among images."""
_SERIES_PER_BATCH = 200
_MOST_BATCHES_AT_ONCE = 4
"""Tuned: each series costs a little in every batch, so a file with many of them is read in larger ones."""
_BULK_SHARE_TO_SEEK = 0.5
_BULK_RATIO_TO_KEEP_SEEKING = 4
"""Tuned: seeking past large records pays once they are most of a batch, and while they far outweigh the rest."""


class EventFile(Reader):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._mostly_bulk = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        if self._mostly_bulk:
            small, reached, passed = records.gather_around_bulk(descriptor, offset, end, budget=_SMALL_BATCH_BYTES)
            self._mostly_bulk = passed > _BULK_RATIO_TO_KEEP_SEEKING * len(small)
            if reached > offset and (not small or self.read_together([self], [small])):
                return reached
        batches = min(1 + len(self.log.series) // _SERIES_PER_BATCH, _MOST_BATCHES_AT_ONCE)
        size = min(batches * EVENT_BATCH_BYTES, end - offset)
        if not offset:
            size = min(size, _SMALL_BATCH_BYTES)
        return offset + (self._read_batch(descriptor, offset, size) or self._read_singly(descriptor, offset, size, end))

    @classmethod
    def read_together(cls, readers: Sequence[Reader], contents: Sequence[bytes]) -> bool:
        data = joined_buffer(contents)
        ends = list(accumulate(map(len, contents)))
        found = find_records(data)
        if not found.end or found.end != ends[-1] or not all_intact(data, found):
            return False
        if len(ends) > 1:
            # No record may run from one file into the next.
            boundaries = np.append(found.starts, found.end)
            if (boundaries[found.starts.searchsorted(ends)] != ends).any():
                return False
        Batch(data, found, logs=[reader.log for reader in readers], ends=ends).decode()
        return True

    def _read_batch(self, descriptor: int, offset: int, size: int) -> int:
        """The bytes used, which are none if they are few or damaged."""
        if size < SMALLEST_BATCH:
            return 0
        data = read_buffer(descriptor, offset, size)
        found = find_records(data)
        if not found.end or not all_intact(data, found):
            return 0
        bulk = found.lengths[found.lengths >= records.LARGE].sum()
        self._mostly_bulk = bulk > _BULK_SHARE_TO_SEEK * found.end
        Batch(data, found, logs=[self.log], ends=[found.end]).decode()
        return found.end

    def _read_singly(self, descriptor: int, offset: int, most: int, end: int) -> int:
        """The bytes used. Only a first record that is longer than `most` takes more."""
        data = os.pread(descriptor, most, offset)
        length = records.length_at(data, 0)
        size = length + OVERHEAD
        if length != NO_LENGTH and size > len(data) >= OVERHEAD:
            is_bulk = records.is_bulk(data, 0, length)
            if length > MAX_RECORD_BYTES and not is_bulk and len(data) >= SMALLEST_BATCH:
                raise LogError(Problem.of(ProblemKind.RECORD_TOO_LARGE, mebibytes=MAX_RECORD_BYTES >> 20))
            if offset + size > end:
                return 0
            if is_bulk:
                return size
            data = os.pread(descriptor, size, offset)
        payloads, used = self._payloads_in(data, offset, end)
        self._add_events(payloads)
        return used

    def _payloads_in(self, data: bytes, offset: int, end: int) -> tuple[list[bytes], int]:
        payloads = []
        position = 0
        while position + OVERHEAD <= len(data):
            length = records.length_at(data, position)
            after = position + length + OVERHEAD
            if length != NO_LENGTH and after > len(data):
                break
            if records.is_bulk(data, position, length):
                # Unchecked, as it is when seeked past, so that the result does not depend on where a batch ends.
                position = after
                continue
            payload = records.payload_at(data, position)
            if payload is not None:
                payloads.append(payload)
                position = after
                continue
            resumed = self._skip_damage(data, position, offset, end)
            if resumed is None:
                break
            position = resumed
        return payloads, position

    def _add_events(self, payloads: list[bytes]) -> None:
        by_tag = defaultdict(list)
        for event in map(parse_event, payloads):
            for tag, value in take_event(event, self.log):
                by_tag[tag].append((event.step, value, event.wall_time))
        for tag, rows in by_tag.items():
            step, value, wall = np.array(rows, np.float64).T
            rising = True if len(rows) == 1 else None
            self.log.add(tag.decode(errors="replace"), "step", Points(step, value, wall), rising)

    def _skip_damage(self, data: bytes, position: int, offset: int, end: int) -> int | None:
        """Where to go on after a bad record. None at the tail, where it may only be that data has yet to land."""
        length = records.length_at(data, position)
        after = position + length + OVERHEAD
        # Where only the payload is bad its length still holds, and whatever looks like a record inside it is none.
        length_holds = length != NO_LENGTH and records.length_at(data, after) != NO_LENGTH
        resumed = after if length_holds else records.next_header(data, position)
        if resumed is None and offset + len(data) < end:
            # A header may straddle the end of this batch.
            resumed = max(len(data) - HEADER, position + 1)
        if offset + position in self.damage[-1:]:
            self.damage.pop()
        if resumed is not None or not data.endswith(b"\0"):
            self.damage.append(offset + position)
        return resumed
