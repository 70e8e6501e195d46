"""A seeded mutation fuzzer for the log readers, under a cap on memory and on the time of each case.

    python -m tests.fuzz [TARGET...] [--seed FIRST] [--cases COUNT]

A case fails if it raises, warns, passes a cap, gives a malformed series, or reads differently in pieces than whole.
It depends only on its target and seed, so `TARGET --seed N --cases 1` repeats it, with a traceback.
"""

import argparse
import gzip
import random
import re
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np

from aitkenwatch.logs.files.clutter import is_config
from aitkenwatch.logs.formats.tensorboard.records import HEADER, frame
from aitkenwatch.logs.formats.tensorboard.scanning import find_records, joined_buffer
from aitkenwatch.trainer.user_data import DataError, problem_from
from tests.logs import writers
from tests.logs.config import test_files, test_printed
from tests.logs.formats import test_console, test_console_endings, test_console_trainers, test_json, test_tables
from tests.logs.formats.test_tensorboard import random_payloads
from tests.logs.frameworks.test_real_writers import FIXTURES
from tests.logs.writers import contents, poll, watch, write

MEMORY_BYTES = 2 << 30
CPU_SECONDS = 5
LARGEST_FILE = 300_000
STEPS = [*range(30), *range(20, 40)]
TOKENS = [
    *(bytes([byte]) for byte in b"\0\n\r\t\b ,;|\"'#:=/-.%[]{}()019e\x80\xff"),
    *b"nan inf -inf 1e999 1e308 1e-320 9223372036854775808 null true [] {} 1,000 0/0".split(),
    *(b"\\ud800", b"\xef\xbb\xbf", b"\x1b["),
    *b"step epoch loss val_loss lr time value split tag total_steps max_steps epochs 2025-13-45T25:61:61".split(),
    "²٣\u2028".encode(),
    b"9" * 5000,
]


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        start, elsewhere = (rng.randrange(len(data) + 1) for _ in range(2))
        end = start + rng.choice([0, 0, 1, 1, 2, 4, 8, 60])
        piece = rng.choice([b"", rng.randbytes(end - start), data[elsewhere : elsewhere + 40], *rng.sample(TOKENS, 3)])
        # Repeats bring out whatever takes more than linear time.
        data[start:end] = piece * min(rng.choice([1] * 20 + [2, 3, 100, 30_000]), LARGEST_FILE // (len(piece) + 1))
    return bytes(data[:LARGEST_FILE])


def fixtures(pattern):
    return [path.read_bytes() for path in sorted(FIXTURES.glob(f"*/**/{pattern}"))]


def one_of(*samples):
    return lambda rng: mutated(rng, it.encode() if isinstance(it := rng.choice(samples), str) else it)


def checksummed(records, framed):
    """Most mutations go beneath the checksums, which would otherwise stop them all."""

    def make(rng):
        data = framed([mutated(rng, record) if rng.random() < 0.1 else record for record in records(rng)])
        return mutated(rng, data) if rng.random() < 0.3 else data

    return make


def event_payloads(rng):
    if rng.random() < 0.5:
        return random_payloads(rng, 100)
    starts, lengths, _ = find_records(joined_buffer([data := rng.choice(EVENT_FILES)]))
    return [data[start : start + length] for start, length in zip(starts + HEADER, lengths, strict=True)]


def wandb_records(rng):
    rows = ({"epoch": step // 7, "loss": 1 / (step + 1), "val": {"loss": 1}, "_timestamp": step} for step in STEPS)
    config = writers.wandb_items(5, {"epochs": 9, "notes": "x" * rng.choice([1, 40_000])})
    axes = [writers.wandb_metric("val/*", "epoch"), writers.wandb_step_passed()][: rng.randrange(3)]
    return [config, *axes, *(writers.wandb_items(2, row) for row in rows)]


EVENT_FILES = fixtures("*tfevents*")
TABLES = [*test_tables.SAME_AS_CLEAN.values(), *fixtures("*.[ct]sv"), test_tables.BODY, writers.table(STEPS)]
TABLES += [
    "epoch,step,time,a_loss,b_loss\n" + "".join(f"{n // 7},{n % 7},2025-01-31 14:00:{n:02},1,2\n" for n in STEPS)
]
JSON = [*(text for _, text in test_json.SAME_AS_CLEAN.values()), writers.json_lines(STEPS)]
LINES = [template for template, _ in test_console.BY_STEP.values()]
LINES += [*test_console.WITH_VALIDATION.values(), *test_console.BY_EPOCH.values(), *test_console.WITHIN_EPOCHS.values()]
LINES += [line for line, _ in (*test_console_trainers.BY_EPOCH.values(), *test_console_trainers.BY_STEP.values())]
LINES += test_console_trainers.NAMED
CONSOLES = [*(3 * test_console.thrice(line) for line in LINES), *fixtures("*.out"), writers.console(STEPS)]
CONSOLES += [3 * (test_console_endings.TRAINING + text) for text, _ in test_console_endings.CRASHES.values()]
PRINTED = [text for text, _ in test_printed.PRINTED]
TARGETS = {
    "tensorboard": ("events.out.tfevents.1", checksummed(event_payloads, lambda it: b"".join(map(frame, it)))),
    "wandb": ("run-a.wandb", checksummed(wandb_records, writers.wandb_file)),
    "table": ("loss.csv", one_of(*TABLES)),
    "json-lines": ("log.jsonl", one_of(*JSON)),
    "json": ("history.json", one_of(*JSON)),
    "trainer-state": ("trainer_state.json", one_of(*fixtures("trainer_state.json"), writers.trainer_state(STEPS))),
    "console": ("slurm-1.out", one_of(*CONSOLES)),
    "text": ("loss.txt", one_of(*TABLES, *JSON, *CONSOLES)),
    "mlflow-metric": (f"0/{'a' * 32}/metrics/loss", one_of(writers.mlflow_metric(STEPS))),
    "mlflow-database": ("mlflow.db", lambda rng: overwritten(rng, *fixtures("mlflow.db"))),
    "optuna": ("study.db", lambda rng: overwritten(rng, *fixtures("study.db"))),
    "trackio": ("toy.db", lambda rng: overwritten(rng, *fixtures("toy.db"))),
    "dvclive": ("plots/metrics/loss.tsv", one_of(*fixtures("loss.tsv"), *fixtures("lr.tsv"))),
    "gzip": ("loss.txt.gz", lambda rng: gzip.compress(one_of(*TABLES, *CONSOLES)(rng), mtime=0)),
    "config": ("config.yaml", one_of(*fixtures("*.yaml"), *test_files.configs_named(".yaml"))),
    "python-config": ("config.py", one_of(*test_files.configs_named(".py"))),
    "toml-config": ("config.toml", one_of(*test_files.configs_named(".toml"))),
    "json-config": ("args.json", one_of(*test_files.configs_named(".json"))),
    "printed-config": ("slurm-1.out", one_of(*(f"{text}\nstep 1 loss 2\nstep 2 loss 1\n" for text in PRINTED))),
    "user-data": ("data.csv", one_of(*TABLES)),
}


def overwritten(rng, data):
    """A database whose pages have moved is refused at once, so its bytes are changed in place."""
    data = bytearray(data)
    for place in rng.sample(np.flatnonzero(data).tolist(), rng.choice([1, 10, 100])):
        data[place] = rng.randrange(256)
    return bytes(data)


def outcome(workspace):
    """Less the wording of refusals, and the place of a bad line, for which an equal line above it may be named."""
    runs, problems = contents(workspace)
    return len(problems), [
        (facts, [re.sub(r"byte [\d,]+", "", str(note)) for note in notes], sorted(series.items()))
        for facts, notes, series in runs.values()
    ]


def check_log(folder, name, data, cuts):
    """Read a file in pieces, which must give sound series and equal a read of the whole. Returns its runs."""
    write(folder / "config.json", '{"epochs": 50}')
    if is_config(name):
        write(folder / "log.csv", TABLES[-1])
    live = watch(folder)
    for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        write(folder / name, data[start:end], "ab")
        poll(live)
    for run in live.runs.values():
        for series in list(run.series.values())[:50]:
            assert len(series.step) == len(series.value) > 0
            assert np.isfinite(series.step).all() and (np.diff(series.step) > 0).all()
            assert series.name.isprintable()
            assert (plan := run.plan_for(series)) is None or series.step[-1] - 1e-9 <= plan < np.inf
    assert outcome(live) == outcome(watch(folder, once=True))
    return list(live.runs.values())


def run_case(target, seed):
    rng, (name, make) = random.Random(f"{target} {seed}"), TARGETS[target]
    data = make(rng)
    with tempfile.TemporaryDirectory() as folder, writers.faults_raised():
        if target == "user-data":
            with suppress(DataError):
                problem = problem_from(rng.choice(["series", "table"]), write(Path(folder, name), data), None, 1)
                assert np.isfinite(problem.inputs).all()
        else:
            check_log(Path(folder), name, data, sorted(rng.randrange(len(data) + 1) for _ in range(3)))


def out_of_time(*_):
    # Not TimeoutError, which the readers would take for a fault of the disk.
    raise RuntimeError(f"took more than {CPU_SECONDS} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=1000, help="for each target")
    arguments, failures = parser.parse_args(), 0
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, out_of_time)
    warnings.simplefilter("error", RuntimeWarning)
    targets = arguments.targets or TARGETS
    for target in targets:
        for seed in range(arguments.seed, arguments.seed + arguments.cases):
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            try:
                run_case(target, seed)
            except Exception as error:
                if arguments.cases == 1:
                    raise
                failures, place = failures + 1, traceback.extract_tb(error.__traceback__)[-1]
                print(f"{target} --seed {seed}: {Path(place.filename).name}:{place.lineno}: {error!r:.100}", flush=True)
    print(f"{failures} of {len(targets) * arguments.cases:,} cases failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
