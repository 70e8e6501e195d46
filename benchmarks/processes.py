"""What a process costs: ours, and TensorBoard's Rust loader beside it. Linux only."""

import os
import subprocess
import sys
import time
from pathlib import Path

import tensorboard_data_server

AITKENWATCH = [sys.executable, "-m", "aitkenwatch"]
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _reaped(process):
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def seconds_of(*command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    seconds = _reaped(process)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return seconds


def peak_mib_of(*command):
    """Through a small go-between, since a child's peak starts from its parent's."""
    return int(subprocess.check_output([sys.executable, "-c", _PEAK, *command])) / 1024


def rust_load_seconds(folder):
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
    # This is how Linux numbers the CPU clock of a process, as clock_getcpuclockid does.
    return time.clock_gettime((~pid << 3) | 2)


def core_share(pid, seconds, pause=time.sleep):
    began = cpu_seconds(pid)
    pause(seconds)
    return (cpu_seconds(pid) - began) / seconds


def memory_mib(pid, field="VmHWM"):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024
