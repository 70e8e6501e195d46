"""Decodes thousands of events at once, by comparing them with layouts learnt from the protobuf library.

After its time and step, an event's bytes (its body) are the same at every step but for its numbers. A record counts
as decoded only if it equals a layout in every other byte, so no guess can give a wrong value.
"""

import math
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.formats.tensorboard.blobs import SHORTEST_BLOB, lone_blobs
from aitkenwatch.logs.formats.tensorboard.events import parse_event, scalars_in
from aitkenwatch.logs.formats.tensorboard.scanning import Buffer, items_at
from aitkenwatch.logs.model.points import Indices

Words = NDArray[np.uint64]
"""Bodies of one length, filled up to whole words with the bytes that follow them. They come one to a row.

Their patterns, which are the bytes that never change, lie one to a column: numpy is slow along a short last axis.
"""
_WORD_BYTES = 8

MAX_BODY = 4096
"""Tuned: a longer body holds over a hundred scalars, which the library decodes as quickly."""
MIN_ALIKE = 4
"""Tuned: with fewer bodies of one length than this, the library is quicker."""
_MOST_WITHOUT_SCALARS = 2
_MOST_OF_OTHER_SHAPES = 20
"""Tuned: learning is slow, so it stops after this many bodies that taught nothing."""
_GOLDEN_RATIO = 0x9E3779B97F4A7C15
"""The usual odd multiplier for a hash of 64 bits."""
_MULTIPLIERS = np.cumprod(np.full(MAX_BODY // _WORD_BYTES + 1, _GOLDEN_RATIO, np.uint64))
_NO_INDICES = np.empty(0, np.intp)
_PROBE = 1.2345678912345e-7
"""Any number that no log is likely to hold."""
_LARGEST_SINGLE = float(np.finfo(np.float32).max)
_BYTES_BEFORE = {"<f": (b"\x15", b"\x04", b"\x2d"), "<d": (b"\x08", b"\x31")}
"""For each packing, what may come just before a number: its field's key, or its size in a packed field."""


class Slot(NamedTuple):
    """Where a number lies in a body."""

    place: int
    packing: str


class _Layout(NamedTuple):
    slots: tuple[Slot, ...]
    tags: list[bytes]


@dataclass
class Scalars:
    """Decoded values, each with its record's index and its tag's number, in pieces."""

    records: list[Indices] = field(default_factory=list)
    tags: list[Indices] = field(default_factory=list)
    values: list[NDArray[np.floating]] = field(default_factory=list)

    def add(self, *, records: Indices, tags: Indices, values: NDArray[np.floating]) -> None:
        self.records.append(records)
        self.tags.append(tags)
        self.values.append(values)


def _hashes(patterns: Words) -> Words:
    # Folding the high half down keeps tags that differ only in a word's last bytes apart.
    folded = patterns >> np.uint64(32)
    folded ^= patterns
    return np.asarray(np.einsum("w,wb->b", _MULTIPLIERS[: len(patterns)], folded))


def _slot_of(number: float, body: bytes, start: int) -> Slot | None:
    for packing, marks in _BYTES_BEFORE.items():
        if packing == "<f" and _LARGEST_SINGLE < abs(number) < math.inf:
            continue
        packed = struct.pack(packing, number)
        places = [body.find(mark + packed, start) for mark in marks]
        found = [place + 1 for place in places if place >= 0]
        if found:
            return Slot(min(found), packing)
    return None


def _layout_of(body: bytes) -> _Layout | None:
    """Where the scalars of a body lie, and their tags. A place is proven by writing a probe there and parsing."""
    event = parse_event(body)
    if event is None or event.HasField("step") or event.HasField("wall_time"):
        return None
    probed = bytearray(body)
    slots, expected = [], []
    after_tag = 0
    for count, (tag, number) in enumerate(scalars_in(event), start=1):
        after_tag = max(body.find(tag, after_tag), 0) + len(tag)
        slot = _slot_of(number, body, after_tag)
        if slot is None:
            return None
        struct.pack_into(slot.packing, probed, slot.place, _PROBE * count)
        (probe,) = struct.unpack_from(slot.packing, probed, slot.place)
        slots.append(slot)
        expected.append((tag, probe))
    event = parse_event(bytes(probed))
    if event is None or scalars_in(event) != expected:
        return None
    # Any other event without scalars may hold facts, or differ at each step.
    opens_a_file = event.HasField("file_version") and not event.HasField("summary")
    if not slots and not opens_a_file:
        return None
    return _Layout(slots=tuple(slots), tags=[tag for tag, _ in expected])


class _Shape:
    """The layouts of one length that keep their numbers in the same places, sorted by hash."""

    def __init__(self, slots: tuple[Slot, ...], length: int, width: int) -> None:
        self.slots = slots
        mask = np.zeros(width * _WORD_BYTES, np.uint8)
        mask[:length] = 0xFF
        for place, packing in slots:
            mask[place : place + struct.calcsize(packing)] = 0
        self._mask = mask.view(np.uint64)[:, None]
        self._patterns: Words = np.empty((width, 0), np.uint64)
        self._hashes: Words = np.empty(0, np.uint64)
        self._tags: Indices = np.empty((len(slots), 0), np.intp)

    def patterns_of(self, bodies: Words) -> Words:
        return np.bitwise_and(bodies.T, self._mask, order="C")

    def learn(self, patterns: Words, tags: list[list[int]]) -> None:
        patterns = np.hstack((self._patterns, patterns))
        hashes = _hashes(patterns)
        order = hashes.argsort()
        self._patterns = patterns.take(order, axis=1)
        self._hashes = hashes[order]
        self._tags = np.hstack((self._tags, np.array(tags, np.intp).T)).take(order, axis=1)

    def decode(self, bodies: Words, records: Indices, out: Scalars) -> Indices:
        """Decode the bodies that equal a layout, and return the places of the others."""
        patterns = self.patterns_of(bodies)
        if len(self._hashes) == 1:
            differences = patterns != self._patterns
            tags = np.broadcast_to(self._tags, (len(self.slots), len(bodies)))
        else:
            # A hash past the last but one can only be the last.
            layouts = self._hashes[:-1].searchsorted(_hashes(patterns))
            differences = patterns != self._patterns.take(layouts, axis=1)
            tags = self._tags.take(layouts, axis=1)
        others = _NO_INDICES
        if differences.any():
            differs = differences.any(axis=0)
            (others,), (matched,) = differs.nonzero(), (~differs).nonzero()
            bodies, records, tags = bodies.take(matched, axis=0), records.take(matched), tags.take(matched, axis=1)
        if len(bodies):
            for (place, packing), tags_there in zip(self.slots, tags, strict=True):
                values = np.ndarray(len(bodies), dtype=packing, buffer=bodies, offset=place, strides=bodies.strides[:1])
                out.add(records=records, tags=tags_there, values=values)
        return others


class Layouts:
    """The layouts met so far."""

    def __init__(self) -> None:
        self.tags: list[str] = []
        """By number."""
        self._tag_numbers: dict[bytes, int] = {}
        self._shapes_by_length: defaultdict[int, dict[tuple[Slot, ...], _Shape]] = defaultdict(dict)

    def number_of(self, tag: bytes) -> int:
        if tag not in self._tag_numbers:
            self._tag_numbers[tag] = len(self.tags)
            self.tags.append(tag.decode(errors="replace"))
        return self._tag_numbers[tag]

    def decode(self, data: Buffer, starts: Indices, lengths: Indices, out: Scalars) -> Indices:
        """Decode the bodies that match a layout, and return the others' indices. A length of 0 or less matches none."""
        # Bodies are sorted by length. Lengths that no layout has stand for those that are not to be matched.
        without_scalars = MAX_BODY + 1
        keys = lengths.clip(0, MAX_BODY).astype(np.uint16)
        (long,) = (keys >= SHORTEST_BLOB).nonzero()
        if len(long):
            keys[long[lone_blobs(data, starts[long], lengths[long])]] = without_scalars
        order = keys.argsort(kind="stable")
        keys, starts = keys.take(order), starts.take(order)
        edges = [0, *((keys[1:] != keys[:-1]).nonzero()[0] + 1).tolist(), len(keys)]

        unmatched = [_NO_INDICES]
        for (first, last), length in zip(pairwise(edges), keys[edges[:-1]].tolist(), strict=True):
            if length == without_scalars:
                continue
            records = order[first:last]
            if 0 < length < MAX_BODY and len(records) >= MIN_ALIKE:
                width = math.ceil(length / _WORD_BYTES)
                bodies = items_at(data, width * _WORD_BYTES)[starts[first:last]].view(np.uint64)
                records = self._decode_alike(bodies.reshape(-1, width), records, length, out)
            unmatched.append(records)
        return np.sort(np.concatenate(unmatched))

    def _decode_alike(self, bodies: Words, records: Indices, length: int, out: Scalars) -> Indices:
        """Try the known shapes of this length, then learn from what is left. Returns the records not decoded."""
        for known in reversed(self._shapes_by_length[length].values()):
            others = known.decode(bodies, records, out)
            if not len(others):
                return others
            bodies, records = bodies[others], records[others]
        unlearnt: list[Indices] = []
        while len(records) and len(unlearnt) <= _MOST_WITHOUT_SCALARS:
            shape = self._learn(bodies, length)
            if shape is None:
                unlearnt.append(records[:1])
                bodies, records = bodies[1:], records[1:]
                continue
            others = shape.decode(bodies, records, out)
            bodies, records = bodies[others], records[others]
            if len(others) and others[0] == 0:
                # The first body's hash collides with another layout's, so learning it again would not help.
                break
        return np.concatenate([*unlearnt, records])

    def _learn(self, bodies: Words, length: int) -> _Shape | None:
        """Learn the first body's layout, and that of every other body that keeps its numbers in the same places."""
        first = _layout_of(bodies[0].tobytes()[:length])
        if first is None:
            return None
        shapes = self._shapes_by_length[length]
        if first.slots not in shapes:
            shapes[first.slots] = _Shape(first.slots, length, width=bodies.shape[1])
        shape = shapes[first.slots]
        patterns = shape.patterns_of(bodies)
        _, distinct = np.unique(_hashes(patterns), return_index=True)
        learnt, tags = [], []
        of_other_shapes = 0
        for index in np.sort(distinct).tolist():
            layout = _layout_of(bodies[index].tobytes()[:length]) if index else first
            if layout and layout.slots == first.slots:
                learnt.append(index)
                tags.append([self.number_of(tag) for tag in layout.tags])
            else:
                of_other_shapes += 1
                if of_other_shapes > _MOST_OF_OTHER_SHAPES:
                    break
        shape.learn(patterns[:, learnt], tags)
        return shape
