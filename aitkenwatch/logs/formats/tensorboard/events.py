"""One event, decoded by the protobuf library. This is the reference that `layouts` learns from."""

import struct
from typing import Any

from google.protobuf.message import DecodeError

from aitkenwatch.logs.config.settings import facts_in, facts_of
from aitkenwatch.logs.formats.schema import message_class
from aitkenwatch.logs.model.track import Facts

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
_BFLOAT16, _HALF = 14, 19
_DTYPES = {1: ("<f", "floats"), 2: ("<d", "doubles"), 3: ("<i", "ints"), 9: ("<q", "longs")}
_DTYPES |= {_BFLOAT16: ("<H", "halves"), _HALF: ("<H", "halves")}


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
    content = tensor.content
    numbers = struct.unpack(packing, content) if len(content) == struct.calcsize(packing) else getattr(tensor, field)
    if len(numbers) != 1:
        return None
    if tensor.dtype == _HALF:
        numbers = struct.unpack("<e", struct.pack("<H", numbers[0] & 0xFFFF))
    elif tensor.dtype == _BFLOAT16:
        numbers = struct.unpack("<f", struct.pack("<HH", 0, numbers[0] & 0xFFFF))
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


def facts_in_event(event: Any) -> Facts | None:
    """The plan, from Hugging Face's arguments or the hparams plugin."""
    for value in event.summary.values:
        tag = value.tag
        if tag == b"args/text_summary" and value.tensor.strings:
            return facts_in(value.tensor.strings[0].decode(errors="replace"))
        if tag == b"_hparams_/session_start_info":
            try:
                entries = _Hparams.FromString(value.metadata.plugin.content).start.entries
            except DecodeError:
                return None
            settings = {entry.key: entry.value.text.decode(errors="replace") or entry.value.number for entry in entries}
            return facts_of({key.decode(errors="replace").rpartition("/")[2]: it for key, it in settings.items()})
    return None
