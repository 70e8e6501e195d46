"""Decodes W&B's records: one by the book, or the history of a whole batch at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from aitkenwatch.logs.formats.protobuf import message_class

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
_END_STEP = -1
_END_RECORD = _Merged(
    history={"items": {"keys": [_END], "nested_keys": [_END], "json": [_END]}, "steps": {"numbers": [_END_STEP]}}
).SerializeToString()

Shape = tuple[bytes, bytes]
"""Equal for records whose history has the same keys."""
NO_HISTORY: Shape = (b"", b"")


class Batch(NamedTuple):
    """Each field has an entry for each record."""

    payloads: list[bytes]
    shapes: list[Shape]
    cells: list[bytes]
    """The values as JSON, each with a comma before it."""
    steps: list[int]
    """W&B's own `_step`."""


def parse_record(payload: bytes) -> Any:
    """A payload that is no record gives an empty one."""
    try:
        return _Record.FromString(payload)
    except DecodeError:
        return _Record()


def items_of(message: Any) -> dict[bytes, bytes]:
    """The keys of a history or a config, and their values as JSON."""
    return {item.key or b"/".join(item.nested_key): item.json for item in message.items}


def _by_record(merged: Sequence[bytes]) -> list[bytes]:
    return b",".join(merged[:]).removeprefix(_END).split(b"," + _END)[:-1]


def _all_decoded(payloads: list[bytes]) -> Batch | None:
    try:
        history = _Merged.FromString(_END_RECORD.join([b"", *payloads, b""])).history
    except DecodeError:
        return None
    keys = _by_record(history.items.keys)
    nested_keys = _by_record(history.items.nested_keys)
    cells = _by_record(history.items.json)
    numbers = np.array(history.steps.numbers[:])
    ends = np.flatnonzero(numbers == _END_STEP)[1:]
    # A step of 0 is not written, which leaves the mark before it.
    steps = np.maximum(numbers[ends - 1], 0)
    if not len(keys) == len(nested_keys) == len(cells) == len(steps) == len(payloads):
        return None
    return Batch(payloads=payloads, shapes=list(zip(keys, nested_keys, strict=True)), cells=cells, steps=steps.tolist())


def decode_batch(payloads: list[bytes]) -> Batch:
    """A record that cannot be decoded is found by halving, and left out."""
    batch = _all_decoded(payloads)
    if batch is not None:
        return batch
    if len(payloads) < 2:
        return Batch(payloads=[], shapes=[], cells=[], steps=[])
    middle = len(payloads) // 2
    first, second = decode_batch(payloads[:middle]), decode_batch(payloads[middle:])
    return Batch(
        payloads=first.payloads + second.payloads,
        shapes=first.shapes + second.shapes,
        cells=first.cells + second.cells,
        steps=first.steps + second.steps,
    )
