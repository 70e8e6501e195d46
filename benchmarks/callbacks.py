"""What each integration costs: CPU time inside its hooks, as a share of the rest of the training's.

build/frameworks/bin/python -m benchmarks.callbacks [FRAMEWORK...]
build/frameworks/bin/torchrun --nproc-per-node 2 --master-addr 127.0.0.1 -m benchmarks.callbacks loop lightning
"""

import contextlib
import os
import sys
import tempfile
import time
from functools import partial
from importlib import import_module

import numpy as np

from aitkenwatch.integrations.core.judge import Judge
from aitkenwatch.integrations.stopper import Stopper
from tests.frameworks.jobs import OFFLINE, STEPS_PER_EPOCH, Job

EPOCHS = {"loop": 30_000, "lightning": 5000, "keras": 6000, "huggingface": 3000}
"""Some thirty seconds of each, on the smallest steps that the framework can take."""
COPIES = (25, 1)
BARE_SECONDS = 20
BARE_STEP_SECONDS = (1e-4, 1e-3, 1e-2)


class Meter:
    """Reading the clock is a system call, so what that costs is measured and left out."""

    def __init__(self):
        self.seconds = self.calls = self.clock_seconds = 0
        nothing = self.timed(lambda: None)
        for _ in range(100_000):
            nothing()
        self.clock_seconds = self.seconds / self.calls

    def timed(self, function):
        def call(*arguments, **keywords):
            began = time.thread_time()
            result = function(*arguments, **keywords)
            self.seconds += time.thread_time() - began - self.clock_seconds
            self.calls += 1
            return result

        return call

    def show(self, name, steps, train):
        self.seconds, began = 0, time.process_time()
        train()
        rest = time.process_time() - began - self.seconds
        if os.environ.get("RANK", "0") == "0":
            cost = f"{1e6 * self.seconds / steps:.1f} us a step, {self.seconds / rest:.2%}"
            print(f"COST {name}: steps of {1e3 * rest / steps:.2f} ms; {cost}", flush=True)


def bare_loop(step_seconds, steps):
    """The step is a busy wait, and a loss is given at every one."""
    losses = (1 + np.arange(1, steps + 1) ** -0.5 + 0.01 * np.random.default_rng(0).standard_normal(steps)).tolist()
    stopper = Stopper("runs/bare", total_steps=steps)
    for step, loss in enumerate(losses, start=1):
        until = time.thread_time() + step_seconds
        while time.thread_time() < until:
            pass
        stopper.should_stop(step, loss=loss)


def measure(name, meter):
    if name == "bare":
        for seconds in BARE_STEP_SECONDS:
            steps = round(BARE_SECONDS / seconds)
            meter.show(name, steps, partial(bare_loop, seconds, steps))
        return
    module = import_module(f"tests.frameworks.jobs.in_{name}")
    callback = getattr(module, "ForecastStopping", None)
    for hook, function in list(vars(callback).items()) if callback else ():
        if hook.startswith("on_"):
            setattr(callback, hook, meter.timed(function))
    module.train(Job(folder=f"runs/{name}-warm-up", epochs=10))
    for copies in COPIES:
        job = Job(folder=f"runs/{name}-{copies}", epochs=EPOCHS[name] // copies, copies=copies)
        epoch_steps = STEPS_PER_EPOCH * copies
        meter.show(f"{name}, {epoch_steps} steps an epoch", job.epochs * epoch_steps, partial(module.train, job))


def main():
    os.environ.update(OFFLINE, KERAS_BACKEND=os.environ.get("KERAS_BACKEND", "jax"))
    meter = Meter()
    Stopper.should_stop = meter.timed(Stopper.should_stop)
    # The policy is asked as usual, and its answer is dropped so that the job runs its course.
    ask = Judge.request
    Judge.request = lambda *arguments: ask(*arguments) and None
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or ["bare", *EPOCHS]:
            measure(name, meter)


if __name__ == "__main__":
    main()
