"""Curves in the shapes that real training produces, and runs made of them."""

import numpy as np

from aitkenwatch.engine import Curve, Metric, RunCurves, StopPolicy, Tolerance
from aitkenwatch.engine.curves.run_curves import Control


def steps(last):
    return np.arange(1.0, last + 1)


def noisy(values, noise=0.004, seed=0):
    return values * np.exp(noise * np.random.default_rng(seed).standard_normal(len(values)))


def settling(step, floor=1.0, size=3.0, time=15):
    return floor + size * np.exp(-step / time)


def cosine(step, length):
    return (1 + np.cos(np.pi * step / length)) / 2


def metric(values, role="train", lr=None, step=None, **meaning):
    meaning.setdefault("name", {"train": "loss", "validation": "val_loss", "score": "val_acc"}[role])
    return Metric(Curve(values, step, lr), role=role, **meaning)


def accuracy(values, **meaning):
    return metric(values, "score", mode="max", ceiling=1.0, **meaning)


def run_of(first, *others, controls=None, **facts):
    """Plain arrays are training losses."""
    first, *others = (it if isinstance(it, Metric) else metric(it) for it in (first, *others))
    controls = tuple(Control(name, Curve(values)) for name, values in (controls or {}).items())
    return RunCurves(first, tuple(others), controls=controls, **facts)


def decide(run, tolerance="auto", target=None):
    return StopPolicy(Tolerance.parse(tolerance), target).decide(run)


def first_stop(run, every=1, **options):
    """The step and the verdict of the first stop in a replay; None if there is none."""
    for step in run.metric.curve.step[every - 1 :: every]:
        if (verdict := decide(run.until(step), **options).verdict).stop:
            return step, verdict
    return None
