"""Logs in every format as bytes, and ways to read them once or live."""

import json
import logging
import os
import re
import sqlite3
import struct
import time
import zlib
from contextlib import closing, contextmanager
from itertools import count

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary

from aitkenwatch.logs import ReadOptions, Workspace
from aitkenwatch.logs.config.files import settings_in
from aitkenwatch.logs.config.printed import printed_settings
from aitkenwatch.logs.formats.tensorboard.records import frame
from aitkenwatch.logs.frameworks import ConsoleHabits, facts_in

START = 1_700_000_000
_ticks = count()


def loss_at(step, scale=1):
    return round(scale * (0.5 + 3 / (step + 1) ** 0.5), 4)


def scalar(step, tag, value, seconds=None):
    summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
    wall_time = START + (step if seconds is None else seconds)
    return frame(Event(wall_time=wall_time, step=step, summary=summary).SerializeToString())


def events(steps, scale=1):
    return b"".join(scalar(step, "loss", loss_at(step, scale)) + scalar(step, "lr", 0.01) for step in steps)


def table(steps, scale=1):
    return b"step,loss,lr\r\n" + "".join(f"{step},{loss_at(step, scale)},0.01\r\n" for step in steps).encode()


def csv(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [[header], *rows])


def json_lines(steps, scale=1):
    return "".join(json.dumps({"step": step, "loss": loss_at(step, scale)}) + "\n" for step in steps).encode()


def console(steps, scale=1):
    lines = "".join(f"iter {step}: loss {loss_at(step, scale)}, time 12.5ms\n" for step in steps)
    return f"max_iters = 90000\n{lines}".encode()


def mlflow_metric(steps, scale=1):
    return "".join(f"{(START + step) * 1000} {loss_at(step, scale)} {step}\n" for step in steps).encode()


def trainer_state(steps, scale=1):
    history = [{"loss": loss_at(step, scale), "step": step} for step in steps]
    return json.dumps({"log_history": history, "max_steps": 90000}, indent=1).encode()


def keras_history(steps, scale=1):
    return json.dumps({"loss": [loss_at(step, scale) for step in steps], "step": list(steps)}).encode()


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number, content):
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def wandb_items(number, values):
    items = (_field(1, _field(1, key.encode()) + _field(16, json.dumps(it).encode())) for key, it in values.items())
    return _field(number, b"".join(items))


def wandb_row(call, values):
    """A row of history with W&B's own step."""
    items = (_field(1, _field(1, key.encode()) + _field(16, json.dumps(it).encode())) for key, it in values.items())
    return _field(2, b"".join(items) + _field(2, b"\x08" + _varint(call)))


def wandb_metric(name, step_metric):
    """What `define_metric` writes."""
    return _field(12, _field(2 if name.endswith("*") else 1, name.encode()) + _field(4, step_metric.encode()))


def wandb_step_passed():
    """The telemetry that the client writes at the first `log(..., step=...)`."""
    return _field(11, _field(3, _varint(61 << 3) + b"\x01"))


def wandb_file(records):
    data = bytearray(b":W&B\xe1\xbe\0")
    for record in records:
        first = True
        while record:
            if (room := -len(data) % 32768 or 32768) < 7:
                data += bytes(room)
                continue
            piece, record = record[: room - 7], record[room - 7 :]
            kind = bytes([(2 if record else 1) if first else (3 if record else 4)])
            data += struct.pack("<IH", zlib.crc32(kind + piece), len(piece)) + kind + piece
            first = False
    return bytes(data)


def wandb(steps, scale=1):
    rows = (wandb_items(2, {"iter": step, "loss": loss_at(step, scale), "_timestamp": START + step}) for step in steps)
    return wandb_file([wandb_items(5, {"max_iters": 90000}), *rows])


def add_to_database(path, steps, scale=1, run="a" * 32, journal="DELETE"):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"""PRAGMA journal_mode = {journal}; PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS runs (run_uuid PRIMARY KEY, name, status, lifecycle_stage, experiment_id);
            CREATE TABLE IF NOT EXISTS params (key, value, run_uuid);
            CREATE TABLE IF NOT EXISTS metrics (key, value, timestamp, step, is_nan, run_uuid);""")
        database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, 'RUNNING', 'active', 0)", (run, run[:3]))
        rows = [("loss", loss_at(step, scale), (START + step) * 1000, step, 0, run) for step in steps]
        database.executemany("INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)", rows)


APPENDED = {
    "events.out.tfevents.1": events,
    "metrics.csv": table,
    "log.jsonl": json_lines,
    "slurm-1.out": console,
    f"0/{'a' * 32}/metrics/loss": mlflow_metric,
    "run-a.wandb": wandb,
}
FORMATS = APPENDED | {"trainer_state.json": trainer_state, "history.json": keras_history}


def write(path, data, mode="wb", age=100):
    """Write in place. The file gets a time of its own, `age` seconds back: by default it has stopped growing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, mode) as file:
        file.write(data.encode() if isinstance(data, str) else data)
    moment = time.time_ns() - int(age * 1e9) + next(_ticks)
    os.utime(path, ns=(moment, moment))
    return path


class _RaisingHandler(logging.Handler):
    def emit(self, record):
        if record.exc_info:
            raise record.exc_info[1]


@contextmanager
def faults_raised():
    """The readers turn their own faults into problems, which would hide them from a test. This raises them again."""
    logger, handler = logging.getLogger("aitkenwatch.logs"), _RaisingHandler()
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def facts_of_file(name, text):
    return facts_in(settings_in(name, text))


def facts_printed(text):
    return facts_in(printed_settings(ConsoleHabits().plain_where_marked(text, outline=text)))


def watch(*paths, once=False, pattern=None, **options):
    return poll(Workspace(paths, ReadOptions(pattern=pattern and re.compile(pattern), **options), once))


def poll(workspace):
    workspace.check()
    for _ in range(100):
        workspace.advance()
        if not workspace.busy:
            return workspace
    raise AssertionError("the workspace never came to rest")


def contents(workspace):
    """All that a workspace holds, in a form that can be compared."""

    def columns(series):
        arrays = (series.step, series.value, series.wall)
        return series.role, series.unit, *(None if it is None else repr(it.tolist()) for it in arrays)

    runs = {
        run.name: (
            (run.facts, run.checkpoints),
            run.problems,
            {name: columns(series) for name, series in run.series.items()},
        )
        for run in workspace.runs.values()
    }
    return runs, workspace.problems()


def assert_current(workspace, **options):
    """A live workspace, polled once more, must equal a fresh read. Returns its runs."""
    assert contents(poll(workspace)) == contents(watch(*workspace.roots, once=True, **options))
    return list(workspace.runs.values())


def read(path, data, **options):
    """The one run in a file's folder, which must be the same when the file arrives a line at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    live = watch(path.parent, **options)
    path.unlink(missing_ok=True)
    for line in (data.encode() if isinstance(data, str) else data).splitlines(keepends=True):
        write(path, line, "ab")
        poll(live)
    (run,) = assert_current(live, **options)
    return run


def notes(run):
    return tuple(map(str, run.problems))


def points(run):
    """Each series as a dict from step to value."""
    return {name: dict(zip(it.step.tolist(), it.value.tolist(), strict=True)) for name, it in run.series.items()}


def why_not(path, data, **options):
    """The message for a file that gives no run."""
    workspace = watch(write(path, data).parent, once=True, **options)
    assert not workspace.runs
    (problem,) = workspace.problems()
    return problem.message
