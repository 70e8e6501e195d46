"""W&B's local `run-<id>.wandb`: records cut into checksummed fragments that never cross a 32 KiB block."""

import os
import re
import struct
import zlib
from itertools import islice
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.reader import BATCH_BYTES, Reader
from aitkenwatch.logs.formats.rows import Column, Rows
from aitkenwatch.logs.formats.schema import message_class
from aitkenwatch.logs.names import axis_of
from aitkenwatch.logs.options import MAX_RECORD_BYTES, LogError, ReadOptions
from aitkenwatch.logs.settings import facts_of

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
# Declared as a single message, a record's items merge into three flat lists, which are far quicker to fetch.
_FlatRecord = message_class(
    "Record",
    {
        "Record": "2 History history",
        "History": "1 Items items, 2 Step step",
        "Step": "1 int64 number",
        "Items": "1 bytes[] keys, 2 bytes[] nested_keys, 16 bytes[] json",
    },
)


def _items(message: Any) -> dict[bytes, bytes]:
    return {item.key or b"/".join(item.nested_key): item.json for item in message.items}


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
        alike: dict[tuple[bytes, ...], tuple[list[int], list[bytes]]] = {}
        calls: list[int] = []
        for payload in payloads:
            try:
                history = _FlatRecord.FromString(payload).history
                flat = history.items
                row, keys = flat.json[:], tuple(flat.nested_keys[:] or flat.keys[:])
                if len(keys) != len(row) or (flat.keys and flat.nested_keys):
                    items = _items(_Record.FromString(payload).history)
                    row, keys = list(items.values()), tuple(items)
                elif not row:
                    self._note(_Record.FromString(payload))
                    continue
            except DecodeError:
                continue
            members, cells = alike.setdefault(keys, ([], []))
            members.append(len(calls))
            cells += row
            calls.append(history.step.number)
        rows, uncounted = Rows(), np.zeros(len(calls), dtype=bool)
        for keys, (members, cells) in alike.items():
            names = [key.decode(errors="replace") for key in keys]
            values = parse_json(b"[" + b",".join(cells) + b"]")
            if values is None or len(values) != len(cells):
                values = list(map(parse_json, cells))
            wanted = {name: at for at, name in enumerate(names) if name == "_timestamp" or not name.startswith("_")}
            rows.put_cells(np.array(members), {name: values[at :: len(keys)] for name, at in wanted.items()})
            uncounted[members] = not any((axis := axis_of(name)) and axis.what != "wall" for name in wanted)
        # W&B's own step counts calls to `log`, so it serves only where the job logs no step of its own.
        fallback = np.flatnonzero(uncounted | (self.options.step == "_step"))
        rows.put("_step", Column(fallback, np.array(calls, dtype=np.float64)[fallback]))
        rows.add_to(self.log, self._rows_read, len(calls), self.options.step)
        self._rows_read += len(calls)

    def _note(self, record: Any) -> None:
        if settings := _items(record.config) | _items(record.run.config):
            for key, value in settings.items():
                self._config[key.decode(errors="replace").rpartition("/")[2]] = value.decode(errors="replace")
            self._config_changed = True
        self._exited |= record.HasField("exit")
