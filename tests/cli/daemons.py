"""The daemon as a real process, and jobs for it to stop."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

from tests.helpers import COMMAND, environment

NANS = "".join(f"{step},nan\n" for step in range(51, 66))


class Daemon(subprocess.Popen):
    def until(self, kind, containing=""):
        for line in self.stdout:
            self.said += line
            if (event := json.loads(line))["event"] == kind and containing in line:
                return event
        raise AssertionError(self.said + self.stderr.read())


@contextmanager
def daemon(folder, *options, watching=None, **variables):
    command = [*COMMAND, "daemon", watching or folder, "--poll", "0.1", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with Daemon(command, cwd=folder, env=environment(**variables), **pipes) as process:
        process.said, limit = "", threading.Timer(90, process.kill)
        limit.start()
        try:
            yield process
        finally:
            limit.cancel()
            process.terminate()
            process.wait(30)


JOB = """
import itertools, os, pathlib, sys, time
log, folder, fails_at = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), float(sys.argv[3])
log.parent.mkdir(parents=True, exist_ok=True)
folder.mkdir(parents=True, exist_ok=True)
with open(log, "w", buffering=1) as file:
    for step in itertools.count(1):
        has_failed = step >= fails_at and (log.parent / ".fail").exists()
        loss = "nan" if has_failed else round(2 + 5 / step**0.5, 5)
        print(f'{{"step": {step}, "loss": {loss}}}'.replace("nan", "NaN"), file=file)
        if (folder / "STOP").exists():
            (folder / "STOP").unlink()
            break
        time.sleep(0.02)
"""
"""It honours a stop file as the first release's recipes did: it removes the file and exits."""


@contextmanager
def job(log, looks_in, fails=True):
    """One that fails does so once `fail(log)` is called."""
    with subprocess.Popen([sys.executable, "-c", JOB, log, looks_in, "20" if fails else "inf"]) as process:
        try:
            yield process
        finally:
            process.kill()


def fail(log):
    (log.parent / ".fail").touch()
