"""Runs the daemon and the UI on writers that are killed, resumed, rotated and deleted at random.

Pruning is on, and the writers honour the stop file.

    python -m benchmarks.soak [MINUTES] [WRITERS]

Exits 1 if either process dies, or ends up showing anything other than what a fresh `report` does.
"""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from aitkenwatch.views.words import number
from benchmarks.processes import AITKENWATCH, cpu_seconds, memory_mib
from benchmarks.terminal import Terminal
from benchmarks.workloads import loss_record

TICK_SECONDS = 0.5
MISHAP_CHANCE = 0.004
SETTLE_SECONDS = 45
_FEWEST_ROWS = 5
"""On a page of the table."""
PRUNING = ("--prune", "--same-task")
FORMATS = {
    "events.out.tfevents.0": (b"", loss_record),
    "metrics.csv": (b"step,loss\n", lambda step, loss: f"{step},{loss}\n".encode()),
    "log.jsonl": (b"", lambda step, loss: (json.dumps({"step": step, "loss": loss}) + "\n").encode()),
    "slurm-1.out": (b"", lambda step, loss: f"step {step} | loss {loss:.5f}\n".encode()),
}


class Writer:
    def __init__(self, folder, chance):
        self.folder, self.chance = folder, chance
        self.name = chance.choice(list(FORMATS))
        self.header, self.point = FORMATS[self.name]
        self.start()

    def start(self):
        self.folder.mkdir(exist_ok=True)
        self.path, self.step, self.alive = self.folder / self.name, 0, True
        self.floor, self.plan = self.chance.uniform(0.2, 2), self.chance.choice([300, 1000, 5000])
        (self.folder / "config.json").write_text(json.dumps({"max_steps": self.plan}))
        self.path.write_bytes(self.header)

    def log(self, share=1.0):
        self.step += 1
        data = self.point(self.step, (self.floor + 3 / self.step**0.6) * self.chance.gauss(1, 0.01))
        with self.path.open("ab") as file:
            file.write(data[: int(share * len(data))])

    def kill(self):
        self.log(share=self.chance.random())
        self.alive = False

    def resume(self):
        self.step, self.alive = self.step - self.step % 50, True
        if "tfevents" in self.name:
            self.path = self.folder / f"events.out.tfevents.{time.time_ns()}"
            self.path.touch()

    def rotate(self):
        self.path.replace(self.folder / "old.bak")
        self.path.write_bytes(self.header)

    def truncate(self):
        self.path.write_bytes(self.header)

    def copy_over(self):
        shutil.copy(self.path, draft := self.folder / ".copy")
        draft.replace(self.path)

    def delete(self):
        shutil.rmtree(self.folder)
        self.alive = False

    def tick(self):
        """Returns the name of the mishap, if there was one."""
        if self.alive and (self.folder / "STOP").exists():
            (self.folder / "STOP").unlink(missing_ok=True)
            self.alive = False
            return "stopped"
        if self.alive and self.step < self.plan:
            self.log()
        if self.chance.random() > MISHAP_CHANCE * (1 if self.alive else 10):
            return None
        if self.alive:
            mishap = self.chance.choice([self.kill, self.kill, self.rotate, self.truncate, self.copy_over, self.delete])
        else:
            mishap = self.resume if self.folder.exists() else self.start
        mishap()
        return mishap.__name__


def _vitals(pid):
    descriptors, threads = (len(os.listdir(f"/proc/{pid}/{part}")) for part in ("fd", "task"))
    return f"{memory_mib(pid, 'VmRSS'):.0f} MiB, {descriptors} files, {threads} threads, {cpu_seconds(pid):.0f} s CPU"


def _scraped(port):
    runs = {}
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
        for family in text_string_to_metric_families(reply.read().decode()):
            for sample in family.samples:
                run = runs.setdefault(sample.labels["run"], {})
                if family.name == "aitkenwatch_verdict" and sample.value:
                    run["verdict"] = sample.labels["verdict"]
                elif family.name in ("aitkenwatch_step", "aitkenwatch_current", "aitkenwatch_final"):
                    run[family.name.removeprefix("aitkenwatch_")] = sample.value
    return runs


def _listed(ui, runs):
    rows = {}
    ui.type("g")
    for _ in range(runs // _FEWEST_ROWS + 2):
        ui.watch(0.3)
        rows |= {name: rest.split() for name, rest in re.findall(r"(?m)^[^─\n]*?(run\d{3}\S*)  (.*)", ui.text)}
        ui.type("\x1b[6~")
    return rows


def _differences(folder, port, ui):
    fresh = json.loads(subprocess.check_output([*AITKENWATCH, "report", "--json", folder, *PRUNING]))["runs"]
    expected = {}
    for run in fresh:
        figures = {key: run[key] for key in ("step", "current", "verdict")}
        figures["final"] = run["final"] and run["final"]["value"]
        expected[run["name"]] = {key: value for key, value in figures.items() if value is not None}
    print(f"{len(fresh)} runs at the end")
    scraped = _scraped(port)
    for name in sorted(scraped.keys() | expected.keys()):
        theirs, ours = scraped.get(name, {}), expected.get(name, {})
        # A watcher holds this verdict until the run contends again, which a single look cannot know.
        if theirs.get("verdict") == "outclassed":
            theirs["verdict"] = ours.get("verdict")
        if theirs != ours:
            yield f"{name}: the daemon has {theirs}, a fresh report {ours}"
    rows, bests = _listed(ui, len(fresh)), {run["name"]: number(run["best"] and run["best"]["value"]) for run in fresh}
    for name in sorted(rows.keys() | bests.keys()):
        if bests.get(name) not in rows.get(name, ()):
            yield f"{name}: the UI has {rows.get(name)}, a fresh report a best of {bests.get(name)}"


def soak(folder, minutes, writer_count):
    chance, mishaps = random.Random(0), Counter()
    writers = [Writer(folder / f"run{index:03}", chance) for index in range(writer_count)]
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [
        *AITKENWATCH,
        "daemon",
        folder,
        "--prometheus",
        str(port),
        "--exec",
        "true",
        "--stop-file",
        "STOP",
        *PRUNING,
    ]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL) as daemon,
        Terminal(folder, *PRUNING, size=(120, 40)) as ui,
    ):
        try:
            for minute in range(1, minutes + 1):
                for _ in range(round(60 / TICK_SECONDS)):
                    mishaps.update(filter(None, (writer.tick() for writer in writers)))
                    ui.watch(TICK_SECONDS)
                print(f"{minute:2} min  daemon {_vitals(daemon.pid)}; UI {_vitals(ui.process.pid)}", flush=True)
            ui.watch(SETTLE_SECONDS)
            print(dict(mishaps))
            return list(_differences(folder, port, ui))
        finally:
            daemon.terminate()


if __name__ == "__main__":
    minutes, writer_count = (*map(int, sys.argv[1:]), *(20, 200)[len(sys.argv) - 1 :])
    with tempfile.TemporaryDirectory() as scratch:
        differences = soak(Path(scratch), minutes, writer_count)
    print("\n".join(differences) or "The daemon and the UI agree with a fresh report.")
    sys.exit(bool(differences))
