"""What a process costs: ours, and TensorBoard's Rust loader beside it. Linux only."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import tensorboard_data_server

AITKENWATCH = [sys.executable, "-m", "aitkenwatch"]


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mib: float


def _reaped(process):
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def cost_of(*command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    cost = _reaped(process)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return cost


def rust_load(folder):
    """One load cycle on the server's defaults, which skip checksums and keep 1,000 points of each series."""
    command = [tensorboard_data_server.server_binary(), f"--logdir={folder}", "--host=127.0.0.1", "--port=0"]
    command += ["--reload=once", "--die-after-stdin", "--verbose", "--no-checksum"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"RUST_LOG": "info"}, **pipes) as server:
        if not any(b"Finished load cycle" in line for line in server.stderr):
            raise RuntimeError("the Rust loader ended before it had loaded")
        server.stdin.close()
        return _reaped(server)


def cpu_seconds(pid):
    """Of a running process, over all its threads, to the nanosecond."""
    return time.clock_gettime((~pid << 3) | 2)


def core_share(pid, seconds, pause=time.sleep):
    began = cpu_seconds(pid)
    pause(seconds)
    return (cpu_seconds(pid) - began) / seconds


def memory_mib(pid, field="VmHWM"):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024
