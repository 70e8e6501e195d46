"""Invented trials. By default a loss falls towards `limit` over a plan of 40 steps."""

import numpy as np

from aitkenwatch.engine import Curve, Metric
from aitkenwatch.sweep import Progress, Trial, rank

PLAN = 40


def falling(limit, points=PLAN):
    return limit + 1 / np.arange(1, points + 1)


def trial_of(key, values, lr=None, mode="min", known=True, **facts):
    metric = Metric(Curve(values, lr=lr), role="score", mode=mode, known=known, name="error")
    facts.setdefault("total_steps", PLAN)
    facts.setdefault("progress", Progress.FINISHED if len(values) == PLAN else Progress.LIVE)
    return Trial(key, metric, **facts)


def field(points=20, count=8, **facts):
    """`t0` is the best, and each of the others is clearly worse than the one before."""
    return [trial_of(f"t{place}", falling(0.2 + 0.2 * place, points), **facts) for place in range(count)]


def pruned(trials, keep=1):
    return {key for key, standing in rank(trials, keep).standings.items() if standing.outclassed}
