"""The numpy fast path, held to TensorBoard's own protobuf classes."""

import math
import random
import struct

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.summary.writer.record_writer import masked_crc32c
from tensorboard.util.tensor_util import make_ndarray

from aitkenwatch.logs import ReadOptions, load
from aitkenwatch.logs.files.log_file import LogFile
from aitkenwatch.logs.formats import TENSORBOARD
from aitkenwatch.logs.formats.tensorboard import batches, event_file
from aitkenwatch.logs.formats.tensorboard.records import frame
from tests.logs.writers import START, events, loss_at, points, poll, scalar, watch, why_not, write

NAME = "events.out.tfevents.1"
FLOAT, DOUBLE, INT32, STRING, INT64, BFLOAT16, HALF = 1, 2, 3, 7, 9, 14, 19
SCALARS = {"plugin_data": {"plugin_name": "scalars"}, "data_class": 1}


def half(number):
    return struct.pack("<e", math.fmod(number, 6e4) if math.isfinite(number) else number)


def whole(number):
    return int(number % 2e9 - 1e9) if math.isfinite(number) else 0


def tensor(dtype, metadata=None, **fields):
    return {"tensor": TensorProto(dtype=dtype, **fields), "metadata": metadata}


ENCODINGS = {
    "simple_value": lambda x: {"simple_value": x},
    "float_val": lambda x: tensor(FLOAT, SCALARS, float_val=[x]),
    "double_val": lambda x: tensor(DOUBLE, SCALARS, double_val=[x]),
    "float bytes": lambda x: tensor(FLOAT, SCALARS, tensor_shape={}, tensor_content=struct.pack("<f", x)),
    "double bytes": lambda x: tensor(DOUBLE, tensor_content=struct.pack("<d", x)),
    "no metadata": lambda x: tensor(FLOAT, tensor_content=struct.pack("<f", x)),
    "shape [1]": lambda x: tensor(FLOAT, tensor_shape={"dim": [{"size": 1}]}, float_val=[x]),
    "half_val": lambda x: tensor(HALF, half_val=struct.unpack("<H", half(x))),
    "half bytes": lambda x: tensor(HALF, tensor_content=half(x)),
    "bfloat16": lambda x: tensor(BFLOAT16, half_val=struct.unpack("<HH", struct.pack("<f", x))[1:]),
    "int_val": lambda x: tensor(INT32, int_val=[whole(x)]),
    "int64_val": lambda x: tensor(INT64, int64_val=[whole(x)]),
    "int32 bytes": lambda x: tensor(INT32, tensor_content=struct.pack("<i", whole(x))),
    "int64 bytes": lambda x: tensor(INT64, tensor_content=struct.pack("<q", whole(x))),
}
TAGS = ["loss", "lose", "lr", "train/loss", "Verlust/größe", "x" * 130, "y" * 300, *(f"layer {n}" for n in range(12))]
AWKWARD = [0.0, -0.0, math.nan, math.inf, -math.inf, 1e-45, 1.2345678912345e-7, *struct.unpack("<f", b"\x15\x04\x08-")]


def no_scalar(rng):
    """An image that holds what looks like a record, a histogram, text or an array."""
    size = rng.choice([0, 30, 200, 3000, 9000, 70_000])
    return rng.choice(
        [
            {"image": {"height": 1, "encoded_image_string": scalar(1, "decoy", 1) + rng.randbytes(size) + bytes(9)}},
            {"histo": HistogramProto(num=1, bucket=[0.0] * (size // 80))},
            tensor(STRING, {"plugin_data": {"plugin_name": "text"}}, string_val=[b"a" * size]),
            tensor(FLOAT, tensor_shape={"dim": [{"size": 2}]}, float_val=[1, 2]),
        ]
    )


def random_payloads(rng, count):
    encodings = {tag: rng.choice(list(ENCODINGS.values())) for tag in rng.sample(TAGS, rng.choice([1, 3, len(TAGS)]))}
    groups = [rng.sample(list(encodings), min(rng.choice([1, 1, 1, 3, 9]), len(encodings))) for _ in range(8)]
    step, oddness = rng.choice([0, 0, -50, 16_300, 2**31, 2**55, 2**62]), rng.choice([0, 0.02, 0.3])
    for _ in range(count):
        step += rng.randrange(3)
        numbers = (rng.choice(AWKWARD) if rng.random() < 0.1 else rng.gauss(0, 9) for _ in TAGS)
        values = [
            Summary.Value(tag=tag, **encodings[tag](x)) for tag, x in zip(rng.choice(groups), numbers, strict=False)
        ]
        opening = Event(wall_time=START + rng.random(), step=step).SerializeToString()
        body = Event(summary=Summary(value=values)).SerializeToString()
        if rng.random() >= oddness:
            yield opening + body
            continue
        other = Event(summary=Summary(value=[Summary.Value(tag="media", **no_scalar(rng))])).SerializeToString()
        graph, later_step = Event(graph_def=rng.randbytes(9000)), Event(step=step + 7).SerializeToString()
        # Protobuf allows fields in any order, twice over, or unknown.
        odd = [body + opening, body, opening + body + later_step, opening + body + b"\xf8\x07\x01", opening, b""]
        yield rng.choice([*odd, opening + other, opening + other, opening + other + body, graph.SerializeToString()])


def by_library(payloads):
    found = {}
    for event in map(Event.FromString, payloads):
        for value in event.summary.value:
            if value.tag == "media":
                continue
            if value.HasField("simple_value"):
                number = value.simple_value
            elif value.tensor.dtype == BFLOAT16:
                number = np.uint32(value.tensor.half_val[0] << 16).view(np.float32)
            else:
                number = make_ndarray(value.tensor).item()
            found.setdefault(value.tag, []).append((float(event.step), float(number), event.wall_time))
    return {tag: repr(rows) for tag, rows in found.items()}


def opened(path, data):
    file = LogFile(str(write(path, data)), format=TENSORBOARD, root=str(path.parent), options=ReadOptions())
    file.check()
    return file


def held(file):
    """Every point in the order written, before any rule on restarts."""
    return {
        name: repr(list(zip(*(column.tolist() for column in series.points()[:3]), strict=True)))
        for (name, _), series in file.reader.log.series.items()
    }


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("count", [8, 300], ids=["singly", "in a batch"])
def test_each_encoding(tmp_path, encoding, count):
    values = [Summary.Value(tag="loss", **ENCODINGS[encoding](x)) for x in [*AWKWARD, *map(loss_at, range(count))]]
    payloads = [
        Event(wall_time=START, step=n, summary={"value": [it]}).SerializeToString() for n, it in enumerate(values)
    ]
    file = opened(tmp_path / NAME, b"".join(map(frame, payloads)))
    file.read(math.inf, once=True)
    assert held(file) == by_library(payloads)


@pytest.mark.parametrize("seed", range(60))
def test_random_files_with_damage(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(event_file, "EVENT_BATCH_BYTES", rng.choice([5000, 30_000, 1 << 20]))
    monkeypatch.setattr(event_file, "_SMALL_BATCH_BYTES", [5000, 1 << 19][seed % 2])
    payloads = list(random_payloads(rng, 400))
    records = [bytearray(frame(payload)) for payload in payloads]
    # Bulk is passed over unchecked, and once a header is lost a record inside an image cannot be told from a real one.
    checked = [at for at, payload in enumerate(payloads) if b"media" not in payload and len(payload) < 8000]
    damaged = rng.sample(checked[:-1:2], rng.choice([0, 0, 1, 5]))
    for at in damaged:
        records[at][rng.randrange(len(records[at]))] ^= 1 << rng.randrange(8)
    file = opened(tmp_path / NAME, b"".join(records))
    file.read(math.inf, once=True)
    assert held(file) == by_library(payload for at, payload in enumerate(payloads) if at not in damaged)
    assert file.reader.damage[:1] == [sum(map(len, records[:at])) for at in sorted(damaged)[:1]]


@pytest.mark.parametrize("seed", range(8))
def test_small_files_read_as_one_batch(tmp_path, seed):
    rng = random.Random(seed)
    files = [list(random_payloads(rng, rng.choice([0, 1, 40]))) for _ in range(12)]
    log_files = [opened(tmp_path / f"{NAME}.{n}", b"".join(map(frame, it))) for n, it in enumerate(files)]
    assert LogFile.read_together(log_files, once=True)
    assert list(map(held, log_files)) == list(map(by_library, files))


@pytest.mark.parametrize(
    "byte", [0, 1, 9, 20, -1], ids=["length", "high length", "its checksum", "payload", "checksum"]
)
def test_damage_among_images_that_are_seeked_past(tmp_path, monkeypatch, byte):
    monkeypatch.setattr(event_file, "EVENT_BATCH_BYTES", 30_000)
    monkeypatch.setattr(event_file, "_SMALL_BATCH_BYTES", 25_000)
    image = Event(summary={"value": [{"tag": "media", "image": {"encoded_image_string": b"x" * 20_000}}]})
    records = []
    for step in range(60):
        records += [bytearray(scalar(step, "loss", 2))] + [frame(image.SerializeToString())] * (step % 3 == 0)
    (damaged,) = (at for at, record in enumerate(records) if record == scalar(40, "loss", 2))
    records[damaged][byte] ^= 2
    file = opened(tmp_path / NAME, b"".join(records))
    file.read(math.inf, once=True)
    assert file.reader.log.series["loss", "step"].points().step.tolist() == [*range(40), *range(41, 60)]
    assert file.reader.damage == [sum(map(len, records[:damaged]))]


def test_files_that_were_read_as_one_batch_grow_apart(tmp_path):
    paths = [write(tmp_path / name / NAME, events(range(9), scale)) for scale, name in enumerate("abc", start=1)]
    live = watch(tmp_path)
    before = {run.name: points(run) for run in live.runs.values()}
    write(paths[1], scalar(9, "loss", 7), "ab")
    after = {run.name: points(run) for run in poll(live).runs.values()}
    assert after == {run.name: points(run) for run in load(tmp_path)}
    assert [name for name in "abc" if after[name] != before[name]] == ["b"]


def test_one_cut_file_does_not_spoil_its_batch(tmp_path):
    for name, data in {"a": events(range(9)), "b": events(range(9))[:-50], "c": events(range(9))[50:]}.items():
        write(tmp_path / name / NAME, data)
    assert [(len(run.metric), len(run.problems)) for run in load(tmp_path)] == [(9, 0), (8, 0), (8, 1)]


def test_the_usual_records_never_reach_the_library_one_by_one(tmp_path, monkeypatch):
    monkeypatch.delattr(batches, "parse_event")
    monkeypatch.delattr(event_file, "parse_event")
    write(tmp_path / NAME, events(range(2000)))
    assert len(load(tmp_path)[0].metric) == 2000


def test_framing_is_that_of_tensorboard():
    length = struct.pack("<Q", 9)
    checks = [struct.pack("<I", masked_crc32c(part)) for part in (length, b"123456789")]
    assert frame(b"123456789") == length + checks[0] + b"123456789" + checks[1]


@pytest.mark.parametrize("count", [3, 300])
def test_a_sound_record_that_is_no_event_or_no_scalar(tmp_path, count):
    other = Summary.Value(tag="other", **tensor(FLOAT, {"plugin_data": {"plugin_name": "mesh"}}, float_val=[1]))
    odd = frame(b"\x09\xff") + frame(Event(summary={"value": [other]}).SerializeToString())
    write(tmp_path / NAME, b"".join(scalar(step, "loss", 2) + odd for step in range(count)))
    assert points(load(tmp_path)[0]) == {"loss": dict.fromkeys(range(count), 2)}


def test_a_file_that_is_not_events(tmp_path):
    assert "damaged" in why_not(tmp_path / NAME, "version https://git-lfs.github.com/spec/v1\n")
