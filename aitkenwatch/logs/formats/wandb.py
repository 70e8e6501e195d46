"""W&B's local `run-<id>.wandb`: records cut into checksummed fragments that never cross a 32 KiB block."""

import os
import re
import struct
import zlib
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from operator import add
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from aitkenwatch.logs.config.settings import facts_of
from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.formats.rows import Column, Rows
from aitkenwatch.logs.formats.schema import message_class
from aitkenwatch.logs.model.names import axis_of
from aitkenwatch.logs.model.options import MAX_RECORD_BYTES, LogError, ReadOptions

_BLOCK = 32768
_FRAGMENT = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_KINDS = re.compile(rb"[\x01\x02]")
"""The types of a fragment that begins a record."""
_Record = message_class(
    "Record",
    {
        "Record": "2 History history, 5 Config config, 17 Run run, 18 bytes exit",
        "History": "1 Item[] items, 2 Step step",
        "Step": "1 int64 number",
        "Config": "1 Item[] items",
        "Run": "4 Config config",
        "Item": "1 bytes key, 2 bytes[] nested_key, 16 bytes json",
    },
)
# Protobuf merges messages that are laid end to end. Declared as single messages, the items of a whole batch of
# records therefore merge into a few flat lists, which are far quicker to fetch.
_Merged = message_class(
    "Record",
    {
        "Record": "2 History history",
        "History": "1 Items items, 2 Steps steps",
        "Steps": "1 int64[] numbers",
        "Items": "1 bytes[] keys, 2 bytes[] nested_keys, 16 bytes[] json",
    },
)
_END = b"\xff\0\xff"
"""In no text, since it is not UTF-8."""
_END_RECORD = _Merged(
    history={"items": {"keys": [_END], "nested_keys": [_END], "json": [_END]}, "steps": {"numbers": [-1]}}
).SerializeToString()


class _Batch(NamedTuple):
    """Each field has an entry for each record."""

    payloads: list[bytes]
    shapes: list[tuple[bytes, bytes]]
    """Equal for records with the same keys."""
    cells: list[bytes]
    """The values as JSON, each with a comma before it."""
    calls: list[int]


def _decoded(payloads: list[bytes]) -> _Batch:
    """A record that cannot be decoded is found by halving, and left out."""
    with suppress(DecodeError):
        history = _Merged.FromString(_END_RECORD.join([b"", *payloads, b""])).history
        items, numbers = history.items, np.array(history.steps.numbers[:])
        keys, nested, cells = (
            b",".join(part[:]).removeprefix(_END).split(b"," + _END)[:-1]
            for part in (items.keys, items.nested_keys, items.json)
        )
        # A step of 0 is not written.
        calls = np.maximum(numbers[np.flatnonzero(numbers == -1)[1:] - 1], 0)
        if len(keys) == len(nested) == len(cells) == len(calls) == len(payloads):
            return _Batch(payloads, list(zip(keys, nested, strict=True)), cells, calls.tolist())
    if len(payloads) < 2:
        return _Batch([], [], [], [])
    halves = _decoded(payloads[: len(payloads) // 2]), _decoded(payloads[len(payloads) // 2 :])
    return _Batch(*map(add, *halves))


def _items(message: Any) -> dict[bytes, bytes]:
    return {item.key or b"/".join(item.nested_key): item.json for item in message.items}


def _history_of(payload: bytes) -> dict[bytes, bytes]:
    try:
        return _items(_Record.FromString(payload).history)
    except DecodeError:
        return {}


def _next_fragment(data: bytes, start: int, end: int) -> int | None:
    for kind in islice(_KINDS.finditer(data, start + 6, end), _BLOCK // 16):
        position = kind.start() - 6
        checksum, length, _ = _FRAGMENT.unpack_from(data, position)
        if kind.end() + length <= end and zlib.crc32(data[kind.start() : kind.end() + length]) == checksum:
            return position
    return None


class RunFile(Reader):
    def __init__(self, path: str, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._partial: bytearray | None = None
        self._config: dict[str, object] = {}
        self._rows_read = 0
        self._config_changed = self._exited = False

    def read(self, descriptor: int, offset: int, end: int) -> int:
        data = os.pread(descriptor, min(BATCH_BYTES, end - offset), offset)
        if not offset and not b":W&B".startswith(data[:4].rstrip(b"\0")):
            raise LogError("is not a W&B run file")
        if len(data) < _FRAGMENT.size or not (offset or data.startswith(b":W&B")):
            return offset
        records, position = self._records(data, 0 if offset else 7, offset, end)
        self._add(records)
        if self._config_changed:
            self.log.facts, self._config_changed = facts_of(self._config), False
        self.log.facts.finished = self._exited
        return offset + position

    def _records(self, data: bytes, position: int, offset: int, end: int) -> tuple[list[bytes], int]:
        records = []
        while position + _FRAGMENT.size <= len(data):
            room = _BLOCK - (offset + position) % _BLOCK
            if room < _FRAGMENT.size:
                position += room
                continue
            checksum, length, kind = _FRAGMENT.unpack_from(data, position)
            after = position + _FRAGMENT.size + length
            fits = after <= position + room
            if fits and after > len(data):
                break
            if not (kind and fits) or zlib.crc32(data[position + 6 : after]) != checksum:
                resumed = self._skip_damage(data, position, room, offset, end)
                if resumed is None:
                    break
                position = resumed
                continue
            fragment, position = data[position + _FRAGMENT.size : after], after
            if kind == _WHOLE:
                records.append(fragment)
            elif kind == _FIRST:
                self._partial = bytearray(fragment)
            elif self._partial is not None:
                self._partial += fragment
                if len(self._partial) > MAX_RECORD_BYTES:
                    raise LogError(f"has a record of more than {MAX_RECORD_BYTES >> 20} MiB, which is the limit")
                if kind == _LAST:
                    records.append(bytes(self._partial))
                    self._partial = None
        return records, position

    def _skip_damage(self, data: bytes, position: int, room: int, offset: int, end: int) -> int | None:
        """Where to go on after a bad fragment: the next sound one, else the next block. None while that is to come."""
        block_end = position + room
        if block_end > len(data) and offset + len(data) < end:
            return None
        resumed = _next_fragment(data, position + 1, block_end)
        at_tail = offset + len(data) >= end
        if resumed is None and at_tail and data.endswith(b"\0") and not data[block_end:].strip(b"\0"):
            return None
        if offset + position not in self.damage[-1:]:
            self.damage.append(offset + position)
        self._partial = None
        return resumed or (block_end if block_end <= len(data) else None)

    def _add(self, payloads: list[bytes]) -> None:
        payloads, shapes, cells, calls = _decoded(payloads)
        alike: defaultdict[tuple[bytes, bytes], list[int]] = defaultdict(list)
        for index, shape in enumerate(shapes):
            alike[shape].append(index)
        is_row = np.ones(len(calls), dtype=bool)
        for index in alike.pop((b"", b""), ()):
            is_row[index] = False
            with suppress(DecodeError):
                self._note(_Record.FromString(payloads[index]))
        row_of, rows, uncounted = is_row.cumsum() - 1, Rows(), np.zeros(len(calls), dtype=bool)
        for members in alike.values():
            keys = list(_history_of(payloads[members[0]]))
            values = parse_json(b"[" + b"".join(map(cells.__getitem__, members))[1:] + b"]")
            if values is None or len(values) != len(keys) * len(members):
                histories = (_history_of(payloads[index]) for index in members)
                values = [parse_json(history.get(key, b"")) for history in histories for key in keys]
            names = [key.decode(errors="replace") for key in keys]
            wanted = {name: at for at, name in enumerate(names) if name == "_timestamp" or not name.startswith("_")}
            rows.put_cells(row_of[members], {name: values[at :: len(keys)] for name, at in wanted.items()})
            uncounted[members] = not any((axis := axis_of(name)) and axis.what != "wall" for name in wanted)
        # W&B's own step counts calls to `log`, so it serves only where the job logs no step of its own.
        fallback = np.flatnonzero(is_row & (uncounted | (self.options.step == "_step")))
        rows.put("_step", Column(row_of[fallback], np.array(calls, dtype=np.float64)[fallback]))
        rows.add_to(self.log, self._rows_read, count := int(is_row.sum()), self.options.step)
        self._rows_read += count

    def _note(self, record: Any) -> None:
        if settings := _items(record.config) | _items(record.run.config):
            for key, value in settings.items():
                self._config[key.decode(errors="replace").rpartition("/")[2]] = value.decode(errors="replace")
            self._config_changed = True
        self._exited |= record.HasField("exit")
