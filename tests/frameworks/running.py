"""Runs the jobs, in this process or in others."""

import json
import socket
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.frameworks.jobs import Job
from tests.helpers import ROOT, environment

needs_frameworks = pytest.mark.skipif(
    not all(map(find_spec, ("lightning", "keras", "transformers"))), reason="run `make test-frameworks`"
)
FRAMEWORKS = ["loop", "lightning", "keras", "huggingface"]
NO_VERDICTS = {"judge": False}
MOST_SECONDS = 600
"""Only keeps a job that hangs from hanging the tests."""


def module_of(framework):
    return import_module(f"tests.frameworks.jobs.in_{framework}")


def train(framework, **job):
    return module_of(framework).train(Job(**job))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def job_command(framework, jobs, ranks=1):
    launcher = ["torch.distributed.run", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]
    launcher += [f"--master-port={free_port()}", "-m"]
    return [
        sys.executable,
        "-m",
        *(launcher if ranks > 1 else []),
        "tests.frameworks.jobs",
        framework,
        json.dumps(jobs),
    ]


def job_environment(**extra):
    path = f"{Path(sys.executable).parent}:{environment()['PATH']}"
    return environment(PATH=path, PYTHONPATH=str(ROOT), JAX_COORDINATOR=f"127.0.0.1:{free_port()}", **extra)


def steps_of(rank):
    return json.loads(Path(f"steps-{rank}.json").read_text())


def train_on_two_ranks(framework, jobs, **variables):
    """The steps that each job did, on each rank."""
    command = job_command(framework, jobs, ranks=2)
    subprocess.run(command, env=job_environment(**variables), check=True, timeout=MOST_SECONDS)
    return steps_of(0), steps_of(1)
