"""One event, decoded by the protobuf library. This is the reference that `layouts` learns from."""

import struct
from typing import Any

from google.protobuf.message import DecodeError

from aitkenwatch.logs import frameworks
from aitkenwatch.logs.formats.protobuf import message_class
from aitkenwatch.logs.model.facts import NO_FACTS, Facts
from aitkenwatch.logs.model.log import Log

Event = message_class(
    "Event",
    {
        "Event": "1 double wall_time, 2 int64 step, 3 bytes file_version, 5 Summary summary",
        "Summary": "1 Value[] values",
        "Value": "1 bytes tag, 2 float simple_value, 7 bytes node_name, 8 Tensor tensor, 9 Metadata metadata",
        "Metadata": "1 Plugin plugin",
        "Plugin": "1 bytes name, 2 bytes content",
        "Tensor": "1 int32 dtype, 2 Shape shape, 4 bytes content, 5 float[] floats, 6 double[] doubles, "
        "7 int32[] ints, 8 bytes[] strings, 10 int64[] longs, 13 int32[] halves",
        "Shape": "2 Dimension[] dimensions",
        "Dimension": "1 int64 size",
    },
)
_Hparams = message_class(
    "Hparams",
    {
        "Hparams": "3 Start start",
        "Start": "1 Entry[] entries",
        "Entry": "1 bytes key, 2 Setting value",
        "Setting": "2 double number, 3 bytes text",
    },
)
_HPARAMS_TAG = b"_hparams_/session_start_info"
_CONFIG_TAGS = frozenset(tag.encode() for tag in frameworks.CONFIG_TAGS)

_FLOAT, _DOUBLE, _INT32, _INT64, _BFLOAT16, _HALF = 1, 2, 3, 9, 14, 19
_DTYPES = {
    _FLOAT: ("<f", "floats"),
    _DOUBLE: ("<d", "doubles"),
    _INT32: ("<i", "ints"),
    _INT64: ("<q", "longs"),
    _BFLOAT16: ("<H", "halves"),
    _HALF: ("<H", "halves"),
}
"""For each type of tensor, the packing of its raw content and the field that may hold its numbers instead."""
_LOW_16_BITS = 0xFFFF


def parse_event(payload: bytes) -> Any:
    """The event, or None for a payload that is not one."""
    try:
        return Event.FromString(payload)
    except DecodeError:
        return None


def _tensor_number(tensor: Any) -> float | None:
    if tensor.dtype not in _DTYPES or any(dimension.size != 1 for dimension in tensor.shape.dimensions):
        return None
    packing, field = _DTYPES[tensor.dtype]
    if len(tensor.content) == struct.calcsize(packing):
        numbers = struct.unpack(packing, tensor.content)
    else:
        numbers = getattr(tensor, field)
    if len(numbers) != 1:
        return None
    # Sixteen-bit floats are stored as integers. A bfloat16 is the high half of a float.
    if tensor.dtype == _HALF:
        numbers = struct.unpack("<e", struct.pack("<H", numbers[0] & _LOW_16_BITS))
    elif tensor.dtype == _BFLOAT16:
        numbers = struct.unpack("<f", struct.pack("<HH", 0, numbers[0] & _LOW_16_BITS))
    return float(numbers[0])


def scalars_in(event: Any) -> list[tuple[bytes, float]]:
    scalars = []
    for value in event.summary.values:
        if value.HasField("simple_value"):
            scalars.append((value.tag or value.node_name, value.simple_value))
        elif value.HasField("tensor") and value.metadata.plugin.name in (b"", b"scalars"):
            number = _tensor_number(value.tensor)
            if number is not None:
                scalars.append((value.tag or value.node_name, number))
    return scalars


def _facts_in_hparams(content: bytes) -> Facts:
    try:
        entries = _Hparams.FromString(content).start.entries
    except DecodeError:
        return NO_FACTS
    settings = {}
    for entry in entries:
        key = entry.key.decode(errors="replace")
        settings[key] = entry.value.text.decode(errors="replace") or entry.value.number
    return frameworks.facts_of(settings)


def _facts_in(event: Any) -> Facts:
    """From a config that is logged as JSON text, or from the hparams plugin."""
    for value in event.summary.values:
        if value.tag in _CONFIG_TAGS and value.tensor.strings:
            # Few event files hold a config, and the others need not wait for a JSON library.
            from aitkenwatch.logs.formats.json_lines import parse_json

            return frameworks.facts_of(parse_json(value.tensor.strings[0]))
        if value.tag == _HPARAMS_TAG:
            return _facts_in_hparams(value.metadata.plugin.content)
    return NO_FACTS


def take_event(event: Any, log: Log) -> list[tuple[bytes, float]]:
    """Give the log any facts in an event, which may be None, and return its scalars."""
    if event is None:
        return []
    scalars = scalars_in(event)
    if not scalars:
        log.facts = log.facts.overlaid(_facts_in(event))
    return scalars
