"""The simple pruning rules that ours is measured against, and the replay that scores any rule.

The peers are Optuna's percentile (median) and successive-halving (ASHA) rules, rebuilt here for speed, and "keep the
best few at fixed points", which covers synchronous halving and Egele et al.'s i-Epoch. A rule is made for one
replay. It is told each point in turn, and answers whether to prune that run.
"""

from itertools import combinations

import numpy as np

from aitkenwatch.sweep.replay import regret_of
from aitkenwatch.sweep.trial import WORST

RUNGS = 8


def best_so_far(sweep):
    return np.nan_to_num(np.fmin.accumulate(sweep.loss, axis=1), nan=WORST)


def first_rung(sweep, share):
    return max(1, round(share * sweep.loss.shape[1]))


def percentile_rule(percentile, startup, warm_up):
    def make(sweep):
        best, done, bar = np.fmin.accumulate(sweep.loss, axis=1), [], None
        points = sweep.loss.shape[1]

        def prune(run, point):
            nonlocal bar
            if point == points - 1:
                done.append(run)
                bar = None
                return False
            if len(done) < startup or point + 1 < int(warm_up * points):
                return False
            if bar is None:
                seen = sweep.loss[done]
                bar = (np.nanpercentile if np.isnan(seen).any() else np.percentile)(seen, percentile, axis=0)
            return bool(np.isnan(best[run, point]) or best[run, point] > bar[point])

        return prune

    return make


def halving_rule(reduction, first):
    def make(sweep):
        rungs = {first_rung(sweep, first) * reduction**rung - 1: [] for rung in range(RUNGS)}

        def prune(run, point):
            if point not in rungs:
                return False
            if np.isnan(value := sweep.loss[run, point]):
                return True
            rungs[point].append(value)
            return bool(value > sorted(rungs[point])[max(len(rungs[point]) // reduction - 1, 0)])

        return prune

    return make


def best_few_rule(first, keep, halving):
    """Decides one point after each rung, by when runs that started together have all passed it."""

    def make(sweep):
        best = best_so_far(sweep)
        rungs = range(RUNGS if halving else 1)
        places = {first_rung(sweep, first) * 2**rung - 1: max(1, keep >> rung) for rung in rungs}
        passed = {point: [] for point in places}

        def prune(run, point):
            if point in places:
                passed[point].append(best[run, point])
            rung = point - 1
            return rung in places and sum(other < best[run, rung] for other in passed[rung]) >= places[rung]

        return prune

    return make


PEERS = {
    **{
        ("percentile", percentile, startup, warm_up): percentile_rule(percentile, startup, warm_up)
        for percentile in (50, 25, 10)
        for startup in (1, 5)
        for warm_up in (0, 0.05, 0.1, 0.25, 0.5)
    },
    **{
        ("halving", reduction, first): halving_rule(reduction, first)
        for reduction in (2, 3, 4, 8)
        for first in (0, 0.04, 0.1, 0.2, 0.33, 0.5, 0.7)
    },
    **{
        ("best few", first, keep, halving): best_few_rule(first, keep, halving)
        for first in (0, 0.04, 0.1, 0.2, 0.33, 0.5)
        for keep in (1, 3, 6, 12, 24)
        for halving in (False, True)
    },
}
DEFAULTS = {"MedianPruner()": ("percentile", 50, 5, 0), "ASHA(min_resource=1)": ("halving", 4, 0)}


def outcome_of(sweep, reached):
    """The share spent and the regret, given how many points each run reported."""
    best = best_so_far(sweep)
    found = best[np.arange(len(best)), np.asarray(reached) - 1].min()
    return np.sum(reached) / best.size, regret_of(found, best[:, -1].tolist())


def replay(sweep, workers, rule):
    prune, (runs, points) = rule(sweep), sweep.loss.shape
    reached, queue, active = [0] * runs, list(range(runs)), []
    while queue or active:
        while queue and len(active) < workers:
            active.append(queue.pop(0))
        for run in list(active):
            reached[run] += 1
            if prune(run, reached[run] - 1) or reached[run] == points:
                active.remove(run)
    return outcome_of(sweep, reached)


def least_spent(outcomes, regret):
    """The least that any mix of two settings spends at this regret. Running everything is a setting too."""
    options = np.vstack((outcomes, [1.0, 0.0]))
    mixes = (
        one[0] + (other[0] - one[0]) * (regret - one[1]) / (other[1] - one[1])
        for one, other in combinations(options, 2)
        if min(one[1], other[1]) < regret < max(one[1], other[1])
    )
    return float(min([options[options[:, 1] <= regret, 0].min(), *mixes]))
