"""What the UI and the daemon cost while they watch, and how soon they answer."""

import contextlib
import random
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from benchmarks.processes import AITKENWATCH, core_share, memory_mib
from benchmarks.terminal import Terminal
from benchmarks.workloads import EVENT_FILE, loss_record

WINDOW_SECONDS = 40


def _loaded(text):
    return "run_" in text and "reading" not in text.partition("\n")[0]


@contextlib.contextmanager
def _daemon(folder, runs):
    with subprocess.Popen([*AITKENWATCH, "daemon", folder], stdout=subprocess.PIPE) as daemon:
        for _ in range(runs):
            daemon.stdout.readline()
        threading.Thread(target=daemon.stdout.read, daemon=True).start()
        try:
            yield daemon.pid
        finally:
            daemon.terminate()
            daemon.wait()


class _Jobs:
    """Event files of noisy, falling losses that can be made to grow."""

    def __init__(self, folder, count):
        self.step, self._random = 0, random.Random(0)
        self._paths = [Path(folder, f"run_{run}", EVENT_FILE) for run in range(count)]
        for path in self._paths:
            path.parent.mkdir()
        for _ in range(300):
            self.log()

    def log(self):
        self.step += 1
        for path in self._paths:
            with path.open("ab") as file:
                file.write(loss_record(self.step, (1 + 9 / self.step**0.3) * self._random.gauss(1, 0.01)))

    @contextlib.contextmanager
    def logging(self, gap_seconds):
        def keep_logging():
            while not done.wait(gap_seconds - time.monotonic() % gap_seconds):
                self.log()

        done, thread = threading.Event(), threading.Thread(target=keep_logging)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def first_frame(logs):
    def seconds(folder, shown):
        with Terminal(folder) as ui:
            return ui.until(shown) - ui.started

    for name in ("fifty", "sweep-x10"):
        folder = logs(name)
        yield (
            f"first frame with data, {name}",
            f"{median(seconds(folder, lambda it: 'run_' in it) for _ in range(7)):.2f} s",
        )
    for name in ("sweep-x10", "images-x10"):
        folder = logs(name)
        yield f"first frame, {name}", f"{median(seconds(folder, lambda it: 'quit' in it) for _ in range(7)):.2f} s"


def keys(logs):
    for name, ready, pressed in (
        ("sweep-x10", _loaded, "jjjjjsssjjGgllSS"),
        ("json-lines", lambda text: "Final" in text, "llLL++--....llLL"),
    ):
        for size in ((80, 24), (160, 48)):
            with Terminal(logs(name), size=size) as ui:
                ui.until(ready)
                ui.watch(3)
                waits = [1000 * ui.press(key) for key in pressed]
            yield f"key to repaint, {name}, {size[0]}x{size[1]}", f"{median(waits):.0f} ms, worst {max(waits):.0f} ms"


def one_run(_):
    with tempfile.TemporaryDirectory() as folder:
        jobs, waits = _Jobs(folder, 1), []
        with Terminal(folder) as ui:
            ui.watch(3)
            for _ in range(20):
                written = time.perf_counter()
                jobs.log()
                waits.append(1000 * (ui.until(lambda text: f"step {jobs.step}" in text) - written))
                ui.watch(0.7)
            yield "written point to the screen", f"{median(waits):.0f} ms, worst {max(waits):.0f} ms"
            with jobs.logging(1.0):
                before = ui.bytes_received
                share = core_share(ui.process.pid, WINDOW_SECONDS, ui.watch)
            yield "one run, a point a second", f"{(ui.bytes_received - before) / WINDOW_SECONDS:.0f} B/s, {share:.1%}"


def _cost_of_watching(folder, runs):
    with _daemon(folder, runs) as daemon, Terminal(folder) as ui:
        ui.until(_loaded)
        ui.watch(10)
        shares = {}

        def beside(seconds):
            shares["ui"] = core_share(ui.process.pid, seconds, ui.watch)

        share = core_share(daemon, WINDOW_SECONDS, beside)
        return (
            f"daemon {share:.2%} of a core, {memory_mib(daemon):.0f} MiB; "
            f"UI {shares['ui']:.2%}, {memory_mib(ui.process.pid):.0f} MiB"
        )


def idle(logs):
    yield "500 quiet runs", _cost_of_watching(logs("sweep"), 500)
    yield "5,000 quiet runs", _cost_of_watching(logs("sweep-x10"), 5000)


def busy(_):
    with tempfile.TemporaryDirectory() as folder, _Jobs(folder, 100).logging(0.1):
        yield "100 runs, 10 points a second each", _cost_of_watching(folder, 100)
