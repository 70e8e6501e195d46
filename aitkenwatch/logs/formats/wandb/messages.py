"""Decodes W&B's records: one by the book, or the history of a whole batch at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from aitkenwatch.logs.formats.grouping import first_places, picked
from aitkenwatch.logs.formats.json_lines import parse_json
from aitkenwatch.logs.formats.plain_numbers import numbers_in
from aitkenwatch.logs.formats.protobuf import message_class
from aitkenwatch.logs.model.points import Floats, Indices

_Record = message_class(
    "Record",
    {
        "Record": "2 History history, 5 Config config, 11 Telemetry telemetry, 12 Metric metric, 17 Run run, "
        "18 Exit exit",
        "Exit": "1 int64 code",
        "Telemetry": "3 Features feature",
        "Features": "61 bool passed_a_step",
        "Metric": "1 bytes name, 2 bytes glob, 4 bytes step_metric",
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
"""Marks the end of a record in the merged lists. It is in no text, since it is not UTF-8."""
_END_VALUE = b"-7.7e-299"
"""The mark among the values is a number, so that they can all be converted at once. No measurement is exactly this."""
_END_STEP = -1
_END_RECORD = _Merged(
    history={"items": {"keys": [_END], "nested_keys": [_END], "json": [_END_VALUE]}, "steps": {"numbers": [_END_STEP]}}
).SerializeToString()
_END_KEY, _END_NESTED_KEY, _END_JSON = (
    _Merged(history={"items": {field: [mark]}}).history.items.SerializeToString()
    for field, mark in (("keys", _END), ("nested_keys", _END), ("json", _END_VALUE))
)
"""The marks as protobuf writes them. It writes the lists one after another, in the order of their fields' numbers."""
_LARGEST_ASCII = 127
_JSON_HEADER_BYTES = len(_END_JSON) - len(_END_VALUE)
"""Two of a tag and one of a length, if the value is short."""


def parse_record(payload: bytes) -> Any:
    """A payload that is no record gives an empty one."""
    try:
        return _Record.FromString(payload)
    except DecodeError:
        return _Record()


def items_of(message: Any) -> dict[bytes, bytes]:
    """The keys of a history or a config, and their values as JSON."""
    return {item.key or b"/".join(item.nested_key): item.json for item in message.items}


def _array_of(values: bytes) -> bytes:
    return b"[" + values.replace(b",", b"", 1) + b"]"


def _joined_values(values: Sequence[bytes], written: memoryview) -> bytes:
    """The values with a comma before each. Making an object of each is slow, so their headers are overwritten."""
    text = np.array(written, dtype=np.uint8)
    headers = np.flatnonzero(text > _LARGEST_ASCII)
    if len(headers) != len(values):
        # There is a long value, or one that is not ASCII.
        return b",".join([b"", *values[:]])
    for place, character in enumerate(b",".rjust(_JSON_HEADER_BYTES)):
        text[headers + place] = character
    return text.tobytes()


class Batch:
    """The history in some records. Raises DecodeError if any of them is no record."""

    def __init__(self, payloads: list[bytes]) -> None:
        self.payloads = payloads
        history = _Merged.FromString(_END_RECORD.join([b"", *payloads, b""])).history
        history.DiscardUnknownFields()
        written = history.items.SerializeToString()
        first_value = written.find(_END_JSON)
        self._values = _joined_values(history.items.json, memoryview(written)[first_value:])
        shapes = self._shapes_in(history.items, written[:first_value])
        self.steps = self._steps_in(history.steps.numbers)
        """W&B's own `_step`, for each record."""
        if not len(payloads) == len(shapes) == len(self.steps) == self._count_values():
            raise DecodeError("a record holds the mark of an end")
        firsts, self.first_alike = first_places(shapes)
        """For each record, the first one whose history has the same keys."""
        self.has_history = self.first_alike != firsts.get(b"", -1)

    def _count_values(self) -> int:
        """How many records the values fall into."""
        return len(self._values_by_record) if self._numbers is None else len(self._numbers[1]) - 1

    def _shapes_in(self, items: Any, written: bytes) -> list[bytes]:
        """Each record's keys. They are left as protobuf writes them, which spares making an object of each."""
        counts = {_END_KEY: len(items.keys), _END_NESTED_KEY: len(items.nested_keys)}
        in_use = [written.split(end)[1:-1] for end, count in counts.items() if count > len(self.payloads) + 1]
        if not in_use:
            return [b""] * len(self.payloads)
        return in_use[0] if len(in_use) == 1 else list(map(b"".join, zip(*in_use, strict=False)))

    def _steps_in(self, merged: Any) -> Floats:
        if len(merged) == len(self.payloads) + 1:
            return np.zeros(len(self.payloads))
        numbers = np.fromiter(merged[:], np.float64, len(merged))
        ends = np.flatnonzero(numbers == _END_STEP)[1:]
        # A step of 0 is not written, which leaves the mark before it.
        return np.maximum(numbers[ends - 1], 0)

    @cached_property
    def _numbers(self) -> tuple[Floats, Indices] | None:
        """If every value is a plain number: all of them, and the places of the marks among them."""
        numbers = None if b"[" in self._values else numbers_in(_array_of(self._values))
        return None if numbers is None else (numbers, np.flatnonzero(numbers == float(_END_VALUE)))

    @cached_property
    def _values_by_record(self) -> list[bytes]:
        """As JSON, each with a comma before it."""
        return self._values.split(b"," + _END_VALUE)[1:-1]

    def cells_of(self, alike: Indices) -> dict[bytes, Any]:
        """By key, the values in these records, which have the same keys."""
        keys = list(self._history_of(alike[0]))
        if self._numbers is not None:
            numbers, ends = self._numbers
            if (np.diff(ends)[alike] == len(keys) + 1).all():
                return {key: numbers[ends[alike] + place] for place, key in enumerate(keys, start=1)}
        values = parse_json(_array_of(b"".join(picked(self._values_by_record, alike))))
        if values is None or len(values) != len(keys) * len(alike):
            values = [parse_json(history.get(key, b"")) for history in map(self._history_of, alike) for key in keys]
        return {key: values[place :: len(keys)] for place, key in enumerate(keys)}

    def _history_of(self, index: int) -> dict[bytes, bytes]:
        return items_of(parse_record(self.payloads[index]).history)


def decode_batch(payloads: list[bytes]) -> Batch:
    """A record that cannot be decoded is found by halving, and left out."""
    try:
        return Batch(payloads)
    except DecodeError:
        middle = len(payloads) // 2
        halves = (payloads[:middle], payloads[middle:]) if middle else ()
        return Batch([payload for half in halves for payload in decode_batch(half).payloads])
