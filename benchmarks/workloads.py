"""Seeded logs to measure on. Each is written once, under the folder that the benchmark is given."""

import json
import shutil
import struct
import time
from functools import partial
from itertools import product

import numpy as np
from tensorboard.compat.proto import event_pb2, types_pb2

from aitkenwatch.logs.formats.tensorboard.records import frame
from benchmarks.chatty import make_chatty
from tests.logs import writers

START = 1_700_000_000.0
EVENT_FILE = "events.out.tfevents.1700000000.bench.1.0"
TAGS = (
    "train/loss",
    "train/accuracy",
    "train/grad_norm",
    "train/learning_rate",
    "val/loss",
    "val/accuracy",
    "epoch",
    "lr",
    "perf/tokens_per_second",
    "system/gpu_memory_allocated_gb",
)


def record(event):
    return frame(event.SerializeToString())


def loss_record(step, loss):
    """As a job writes it now."""
    event = event_pb2.Event(wall_time=time.time(), step=step)
    event.summary.value.add(tag="loss", simple_value=loss)
    return record(event)


def write_run(folder, events):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / EVENT_FILE, "wb") as file:
        file.write(record(event_pb2.Event(wall_time=START, file_version="brain.Event:2")))
        file.writelines(map(record, events))


def curve(rng, steps):
    """A noisy power law, as float32."""
    floor, scale, power = rng.uniform((0.1, 2.0, 0.2), (2.0, 8.0, 0.7))
    clean = floor + scale * np.arange(1, steps + 1) ** -power
    return (clean * rng.lognormal(0.0, 0.02, steps)).astype(np.float32)


def scalar_events(rng, count, tensor=False):
    """Yield one event per tag per step. Each event object is reused: serialise it at once."""
    steps = count // len(TAGS)
    rows = np.column_stack([curve(rng, steps) for _ in TAGS]).tolist()
    events = [event_pb2.Event() for _ in TAGS]
    values = [event.summary.value.add(tag=tag) for event, tag in zip(events, TAGS, strict=True)]
    if tensor:
        for value in values:
            value.metadata.plugin_data.plugin_name = "scalars"
            value.tensor.dtype = types_pb2.DT_FLOAT
            value.tensor.tensor_shape.SetInParent()
    for step, row in enumerate(rows):
        for index, (event, value, number) in enumerate(zip(events, values, row, strict=True)):
            event.wall_time = START + 0.25 * step + 1e-4 * index
            event.step = step
            if tensor:
                value.tensor.tensor_content = struct.pack("<f", number)
            else:
                value.simple_value = number
            yield event


def image_events(rng, scalars, images):
    """Scalars with images spread evenly among them; an image is random bytes, 50 to 150 kB."""
    for index, event in enumerate(scalar_events(rng, scalars)):
        yield event
        if (index + 1) * images // scalars > index * images // scalars:
            picture = event_pb2.Event(wall_time=event.wall_time, step=event.step)
            image = picture.summary.value.add(tag="samples").image
            image.height, image.width, image.colorspace = 192, 192, 3
            image.encoded_image_string = b"\x89PNG\r\n\x1a\n" + rng.bytes(rng.integers(50_000, 150_000))
            yield picture


def make_scalars(out, rng, count=2_000_000):
    write_run(out / "run", scalar_events(rng, count))


def make_tensors(out, rng):
    write_run(out / "run", scalar_events(rng, 500_000, tensor=True))


def make_sweep(out, rng, runs=500, events=4_000):
    for run in range(runs):
        write_run(out / f"run_{run:04d}", scalar_events(rng, events))


def make_images(out, rng, times=1):
    write_run(out / "run", image_events(rng, 50_000 * times, 3_000 * times))


def make_wide(out, rng):
    tags = ["train/loss", *(f"grad_norm/layers.{i // 10}.proj_{i % 10}.weight" for i in range(999))]

    def events():
        for step in range(500):
            for tag, number in zip(tags, rng.random(len(tags)).tolist(), strict=True):
                event = event_pb2.Event(wall_time=START + step, step=step)
                event.summary.value.add(tag=tag, simple_value=number)
                yield event

    write_run(out / "run", events())


def make_grouped(out, rng):
    def events():
        for step, row in enumerate(np.column_stack([curve(rng, 50_000) for _ in TAGS]).tolist()):
            event = event_pb2.Event(wall_time=START + step, step=step)
            for tag, number in zip(TAGS, row, strict=True):
                event.summary.value.add(tag=tag, simple_value=number)
            yield event

    write_run(out / "run", events())


def make_histos(out, rng):
    histogram = event_pb2.Event()
    buckets = histogram.summary.value.add(tag="weights").histo
    buckets.bucket_limit.extend(np.linspace(-1, 1, 100))
    buckets.bucket.extend(rng.integers(0, 99, 100).astype(float))

    def events():
        for index, event in enumerate(scalar_events(rng, 200_000)):
            yield event
            if index % 10 == 0:
                histogram.step, histogram.wall_time = event.step, event.wall_time
                yield histogram

    write_run(out / "run", events())


def make_csv(out, rng, rows=1_000_000):
    """As CSVLogger writes: sorted columns, CRLF, and empty cells for what a row did not log."""
    folder = out / "lightning_logs" / "version_0"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "metrics.csv", "w", newline="") as file:
        file.write("epoch,lr-AdamW,step,train_acc,train_loss_epoch,train_loss_step,val_acc,val_loss\r\n")
        for row, loss in enumerate(curve(rng, rows).tolist()):
            step, epoch = row // 2, row // 1000
            accuracy = float(np.float32(1 / (1 + loss)))
            if row % 1000 == 998:
                file.write(f"{epoch},,{step},,,,{accuracy},{loss}\r\n")
            elif row % 1000 == 999:
                file.write(f"{epoch},,{step},,{loss},,,\r\n")
            elif row % 2 == 0:
                file.write(f",{1e-3 * (1 - row / rows)},{step},,,,,\r\n")
            else:
                file.write(f"{epoch},,{step},{accuracy},,{loss},,\r\n")


def million_points(rng):
    return enumerate(curve(rng, 1_000_000).tolist(), 1)


def make_json_lines(out, rng):
    rows = ({"step": step, "loss": loss, "lr": 3e-4, "time": START + step} for step, loss in million_points(rng))
    (out / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def make_console(out, rng):
    lines = (f"step {step} | loss {loss:.6f} | lr 3.00e-04 | {step % 97}.5 ms\n" for step, loss in million_points(rng))
    (out / "slurm-1.out").write_text("".join(lines))


def make_trainer_state(out, rng):
    history = [
        {"epoch": step / 1e5, "learning_rate": 3e-4, "loss": loss, "step": step} for step, loss in million_points(rng)
    ]
    (out / "trainer_state.json").write_text(json.dumps({"log_history": history, "max_steps": 2e6}, indent=2))


def make_mlflow_files(out, rng):
    (metrics := out / "0" / ("a" * 32) / "metrics").mkdir(parents=True)
    (metrics / "loss").write_text(
        "".join(f"{START + step:.0f}000 {loss} {step}\n" for step, loss in million_points(rng))
    )


def make_mlflow_sqlite(out, _):
    writers.add_to_database(out / "mlflow.db", range(1_000_000))


def make_wandb(out, _):
    (out / "run-1.wandb").write_bytes(writers.wandb(range(1_000_000)))


def make_grid(folder, rng, epochs=60):
    """Nine settings of three seeds, each with both losses, a score and a cosine rate, as a script's own CSV."""
    for number, (rate, width, seed) in enumerate(product((0.1, 0.01, 0.001), (32, 128, 512), range(3))):
        share = np.arange(1, epochs + 1) / epochs
        fall = np.exp(-share * 40 * rate**0.5) * 2 + 4 / width**0.5
        train = fall * rng.lognormal(0, 0.01, epochs)
        validation = (fall + 0.1 + share * rate * width / 200) * rng.lognormal(0, 0.02, epochs)
        columns = (share * epochs, train, validation, np.exp(-validation / 3), rate * np.cos(share * 1.5) ** 2)
        (run := folder / f"t{number}").mkdir()
        (run / "config.json").write_text(json.dumps({"lr": rate, "width": width, "seed": seed, "epochs": epochs}))
        header = "epoch,train_loss,val_loss,val_acc,lr"
        np.savetxt(run / "metrics.csv", np.column_stack(columns), "%.6g", ",", header=header, comments="")


WORKLOADS = {
    "grid": make_grid,
    "chatty": make_chatty,
    "scalars": make_scalars,
    "tensors": make_tensors,
    "sweep": make_sweep,
    "wide": make_wide,
    "images": make_images,
    "grouped": make_grouped,
    "histos": make_histos,
    "tiny": partial(make_sweep, runs=2_000, events=100),
    "fifty": partial(make_sweep, runs=50),
    "scalars-x10": partial(make_scalars, count=20_000_000),
    "sweep-x10": partial(make_sweep, runs=5_000),
    "images-x10": partial(make_images, times=10),
    "csv": make_csv,
    "json-lines": make_json_lines,
    "console": make_console,
    "trainer-state": make_trainer_state,
    "mlflow-files": make_mlflow_files,
    "mlflow-sqlite": make_mlflow_sqlite,
    "wandb": make_wandb,
}


def workload(home, name):
    """The folder of a workload, which is written if it is not there."""
    if not (folder := home / name).exists():
        shutil.rmtree(draft := home / "draft", ignore_errors=True)
        draft.mkdir(parents=True)
        WORKLOADS[name](draft, np.random.default_rng(0))
        draft.rename(folder)
    return folder
