"""The CPU time of one pruning decision in a large Optuna study, and of ranking a large sweep."""

import time

import numpy as np
import optuna

from aitkenwatch.engine import Curve, Metric
from aitkenwatch.integrations.optuna import ForecastPruner
from aitkenwatch.sweep import Trial, rank

PLAN = 100
TRIALS, TIMED_TRIALS = 1000, 60


def curve_of(rng):
    return rng.random() + 1 / np.arange(1, PLAN + 1) ** 0.5 + rng.normal(0, 0.01, PLAN)


def decision_seconds(rng, workers):
    """Of each call of `should_prune`, in memory. The first call of all, which reads the study, is left out."""
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=ForecastPruner(PLAN))
    for _ in range(TRIALS):
        values = curve_of(rng)
        study.add_trial(optuna.trial.create_trial(value=values[-1], intermediate_values=dict(enumerate(values, 1))))
    going, started, seconds = {}, 0, []
    while started < workers + TIMED_TRIALS:
        while len(going) < workers:
            going[study.ask()] = enumerate(curve_of(rng), 1)
            started += 1
        for trial, points in list(going.items()):
            step, value = next(points)
            trial.report(value, step)
            start = time.process_time()
            pruned = trial.should_prune()
            seconds.append(time.process_time() - start)
            if pruned or step == PLAN:
                study.tell(trial, *((None, optuna.trial.TrialState.PRUNED) if pruned else (value,)))
                del going[trial]
    return np.array(seconds[1:])


def ranking_seconds(rng, runs):
    """With every run live: the first time, and again."""
    trials = [
        Trial(str(run), Metric(Curve(curve_of(rng)[:30]), "validation"), total_steps=PLAN, params={"lr": rng.random()})
        for run in range(runs)
    ]
    for _ in range(2):
        start = time.process_time()
        rank(trials)
        yield time.process_time() - start


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rng = np.random.default_rng(0)
    for workers in (1, 4, 40):
        ms = 1000 * decision_seconds(rng, workers)
        print(
            f"a decision, {workers} at a time: mean {ms.mean():.2f} ms, 99th percentile {np.quantile(ms, 0.99):.2f} ms"
        )
    for runs in (500, 5000):
        print("ranking {} runs: {:.3f} s, and {:.3f} s again".format(runs, *ranking_seconds(rng, runs)))


if __name__ == "__main__":
    main()
