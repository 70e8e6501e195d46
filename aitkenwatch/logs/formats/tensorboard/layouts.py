"""Decodes thousands of events at once, by comparing them with layouts learnt from the protobuf library.

After its time and step, an event's bytes are the same at every step but for its numbers. A record counts as
decoded only if it equals a layout in every other byte, so no guess can give a wrong value.
"""

import struct
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from aitkenwatch.logs.formats.tensorboard.events import parse_event, scalars_in
from aitkenwatch.logs.formats.tensorboard.records import HEADER, items_at
from aitkenwatch.logs.model.track import Floats, Indices

Words = NDArray[np.uint64]
Slot = tuple[int, str]
"""Where a number lies in a body, and its `struct` format."""

MAX_BODY = 4096
MIN_ALIKE = 4
"""With fewer bodies of one length than this, the library is quicker."""
_MULTIPLIERS = np.cumprod(np.full(MAX_BODY // 8 + 1, 0x9E3779B97F4A7C15, np.uint64))
_PROBE = 1.2345678912345e-7


def _hashes(rows: Words) -> Words:
    # Folding the high half down keeps tags that differ only in a word's last bytes apart.
    return np.asarray((rows ^ (rows >> np.uint64(32))) @ _MULTIPLIERS[: rows.shape[1]], np.uint64)


def _slots(body: bytes) -> tuple[tuple[Slot, ...], list[bytes]] | None:
    """Where the scalars of a body lie, and their tags. A place is proven by writing a probe there and parsing."""
    event = parse_event(body)
    if event is None or event.HasField("step") or event.HasField("wall_time"):
        return None
    scalars = scalars_in(event)
    tags, slots, start = [tag for tag, _ in scalars], [], 0
    probed, expected = bytearray(body), []
    for index, (tag, number) in enumerate(scalars):
        start = max(body.find(tag, start), 0) + len(tag)
        for packing, marks in (("<f", (b"\x15", b"\x04", b"\x2d")), ("<d", (b"\x08", b"\x31"))):
            if packing == "<f" and 3.4e38 < abs(number) < np.inf:
                continue
            packed = struct.pack(packing, number)
            if places := [place + 1 for mark in marks if (place := body.find(mark + packed, start)) >= 0]:
                slots.append((min(places), packing))
                struct.pack_into(packing, probed, min(places), _PROBE * (index + 1))
                expected.append((tag, struct.unpack_from(packing, probed, min(places))[0]))
                break
    event = parse_event(bytes(probed))
    proven = scalars and len(expected) == len(scalars) and event is not None and scalars_in(event) == expected
    return (tuple(slots), tags) if proven else None


@dataclass
class Shape:
    """The layouts of one length that keep their numbers in the same places, sorted by hash."""

    slots: tuple[Slot, ...]
    mask: Words
    patterns: Words
    hashes: Words = field(default_factory=lambda: np.empty(0, np.uint64))
    tags: Indices = field(default_factory=lambda: np.empty(0, np.intp))

    def learn(self, patterns: Words, tags: list[list[int]]) -> None:
        patterns = np.concatenate((self.patterns, patterns))
        hashes = _hashes(patterns)
        order = hashes.argsort()
        self.patterns, self.hashes = patterns[order], hashes[order]
        self.tags = np.concatenate((self.tags.reshape(-1, len(self.slots)), tags))[order]

    def match(self, bodies: Words) -> tuple[NDArray[np.bool_] | None, Indices | None]:
        """Which bodies equal a layout (None: all), and which layout (None: the only one)."""
        masked = bodies & self.mask
        if len(self.hashes) == 1:
            layout, masked = None, masked ^ self.patterns
        else:
            layout = np.minimum(self.hashes.searchsorted(_hashes(masked)), len(self.hashes) - 1)
            masked ^= self.patterns.take(layout, axis=0)
        return np.count_nonzero(masked, axis=1) == 0 if masked.any() else None, layout


@dataclass
class Scalars:
    """Decoded values, each with its record's index and its tag's number, in pieces."""

    records: list[Indices] = field(default_factory=list)
    tags: list[Indices] = field(default_factory=list)
    values: list[NDArray[np.floating]] = field(default_factory=list)


def times_and_steps(data: bytes, starts: Indices) -> tuple[Floats, Floats, Indices, NDArray[np.bool_]]:
    """Each record's wall time and step, where its body begins, and whether it opens in the usual way."""
    opening = items_at(data, "V18")[starts + HEADER].view([("", "u1"), ("", "<f8"), ("", "u1"), ("", "<u8")])
    # Step 0 is not written at all.
    word = opening["f3"] * (opening["f2"] == 0x10)
    last_bit = ~word & np.uint64(0x8080808080808080)
    last_bit &= -last_bit
    word &= (last_bit - np.uint64(1)) & np.uint64(0x7F7F7F7F7F7F7F7F)
    step, size = word & np.uint64(0x7F), 2 * (opening["f2"] == 0x10).view(np.uint8)
    for place in range(1, (int(last_bit.max()).bit_length() + 7) // 8):
        step |= (word >> np.uint64(place)) & np.uint64(0x7F << (7 * place))
        size += (last_bit > np.uint64(1 << (8 * place))).view(np.uint8)
    usual = (opening["f0"] == 0x09) & (last_bit != 0)
    return opening["f1"].copy(), step.view(np.int64).astype(np.float64), starts + (HEADER + 9) + size, usual


def lone_blobs(data: bytes, begins: Indices, lengths: Indices) -> NDArray[np.bool_]:
    """Which bodies are one tag and one image, histogram or sound clip that fills the rest, all under 16 KiB."""

    def opens(places: Indices, keys: tuple[int, ...]) -> NDArray[np.bool_]:
        """Whether a field with one of these keys and a two-byte length starts there and runs to the body's end."""
        key, low, high = items_at(data, "V3")[places].view(np.uint8).reshape(-1, 3).T.astype(np.intp)
        return np.asarray(
            (key[:, None] == keys).any(axis=1)
            & (low > 127)
            & (high < 128)
            & (places + 3 + low - 128 + (high << 7) == begins + lengths)
        )

    tag_key, tag_length = items_at(data, "V2")[begins + 6].view(np.uint8).reshape(-1, 2).T
    after_tag = np.minimum(begins + 8 + tag_length, begins + lengths)
    tagged = opens(begins, (0x2A,)) & opens(begins + 3, (0x0A,)) & (tag_key == 0x0A) & (tag_length < 128)
    return np.asarray(tagged & opens(after_tag, (0x22, 0x2A, 0x32)))


class Layouts:
    """The layouts met so far. They are facts about bytes, so all files can share them."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._numbers: dict[bytes, int] = {}
        self._shapes: dict[int, dict[tuple[Slot, ...], Shape]] = {}

    def number_of(self, tag: bytes) -> int:
        if tag not in self._numbers:
            self._numbers[tag] = len(self.names)
            self.names.append(tag.decode(errors="replace"))
        return self._numbers[tag]

    def _learn(self, bodies: Words, length: int) -> Shape | None:
        """Learn the first body's layout, and that of every other body that keeps its numbers in the same places."""
        first = _slots(bodies[0].tobytes()[:length])
        if first is None:
            return None
        slots, shapes = first[0], self._shapes.setdefault(length, {})
        if slots not in shapes:
            mask = (np.arange(bodies.shape[1] * 8) < length) * np.uint8(0xFF)
            for place, packing in slots:
                mask[place : place + struct.calcsize(packing)] = 0
            shapes[slots] = Shape(slots, mask.view(np.uint64), np.empty((0, bodies.shape[1]), np.uint64))
        masked = bodies & shapes[slots].mask
        learnt, tags, strangers = [], [], 0
        for index in np.sort(np.unique(_hashes(masked), return_index=True)[1]).tolist():
            found = _slots(bodies[index].tobytes()[:length]) if index else first
            if found and found[0] == slots:
                learnt.append(index)
                tags.append([self.number_of(tag) for tag in found[1]])
            elif (strangers := strangers + 1) > 20:
                break
        shapes[slots].learn(masked[learnt], tags)
        return shapes[slots]

    def _decode_alike(self, bodies: Words, records: Indices, length: int, out: Scalars) -> Indices:
        known = list(self._shapes.get(length, {}).values())
        left = []
        while len(records):
            learning = not known
            shape = self._learn(bodies, length) if learning else known.pop()
            if shape is None:
                left.append(records[:1])
                bodies, records = bodies[1:], records[1:]
                if len(left) > 2:
                    break
                continue
            matched, layout = shape.match(bodies)
            if learning and matched is not None and not matched[0]:
                # Its hash collides with another layout's, so learning it again would not help.
                break
            hits, hit_records = (bodies, records) if matched is None else (bodies[matched], records[matched])
            layout = layout if layout is None or matched is None else layout[matched]
            for index, (place, packing) in enumerate(shape.slots if len(hits) else ()):
                out.records.append(hit_records)
                out.tags.append(
                    np.full(len(hits), shape.tags[0, index]) if layout is None else shape.tags[layout, index]
                )
                out.values.append(np.ndarray(len(hits), packing, hits, place, hits.strides[:1]))
            bodies, records = (bodies[:0], records[:0]) if matched is None else (bodies[~matched], records[~matched])
        return np.concatenate([*left, records])

    def decode(self, data: bytes, begins: Indices, lengths: Indices, out: Scalars) -> Indices:
        """Decode the bodies that match a layout, and return the others' indices. A length of 0 matches none.

        `data` must go on for 8 bytes past the last body.
        """
        keys = np.where((lengths > 0) & (lengths < MAX_BODY), lengths, 0).astype(np.uint16)
        if len(long := np.flatnonzero(lengths > 140)):
            keys[long[lone_blobs(data, begins[long], lengths[long])]] = MAX_BODY
        order, counts = keys.argsort(kind="stable"), np.bincount(keys)
        present = np.flatnonzero(counts)
        left, start = [order[:0]], 0
        for length, count in zip(present.tolist(), counts[present].tolist(), strict=True):
            records, start = order[start : start + count], start + count
            if length == MAX_BODY:
                continue
            if length and count >= MIN_ALIKE:
                bodies = items_at(data, f"V{(length + 7) // 8 * 8}")[begins[records]].view(np.uint64)
                records = self._decode_alike(bodies.reshape(count, -1), records, length, out)
            left.append(records)
        return np.sort(np.concatenate(left))
