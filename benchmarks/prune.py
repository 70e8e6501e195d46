"""Score pruning on complete, real hyper-parameter sweeps, beside Optuna's pruners.

    python -m benchmarks.prune SWEEPS [--folds DIR] [--views pruner daemon] [--orders 3] [--by-source] [--check 0.8]

With the --folds that `python -m calibration.sweeps` wrote, each sweep is judged by a network that never saw its
source. Without them the shipped one is used, which is fair only on sweeps that it was not fitted on.

A replay takes up to 40 runs of a sweep in a seeded order, at up to 50 points a run. Workers take runs from that queue
and each reports one point a tick. A pruned run frees its worker. A source weighs as the square root of its sweeps.
  spent   the share of the sweep's points that were run.
  regret  the share of the gain from tuning that pruning lost, at most 1. The gain is the median run's best value
          less the sweep's best, and at least 2% of that best.
  tuned   the best mix of 118 settings of the peers, chosen with hindsight on these sweeps, at our regret.
The views:
  pruner   `ForecastPruner` in a real Optuna study. It sees one series.
  daemon   `rank` after each tick, with the training loss, the rate and the params. It also checks the chances.
  no-plan  the same, with the length of the runs not given.
--lockstep replays the first two with the same network and inputs but outside the product, a hundred times faster.
"""

import argparse
import json
import sys
import warnings
from contextlib import nullcontext
from functools import cache
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import optuna

from aitkenwatch.engine import Curve, Metric
from aitkenwatch.integrations.optuna import ForecastPruner
from aitkenwatch.sweep import Progress, Trial, judge, rank
from aitkenwatch.sweep.chance import Network
from aitkenwatch.sweep.replay import play
from benchmarks.prune_peers import DEFAULTS, PEERS, best_so_far, least_spent, outcome_of, replay
from calibration.sweeps.corpus import read_corpus, weights_of
from calibration.sweeps.replays import Replays
from calibration.sweeps.threshold import WORKERS, prunes

MOST_REGRET = 0.02
CHANCE_BANDS = (0, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 1.001)


def in_a_study(sweep):
    sign, points = (-1 if sweep.rises else 1), sweep.loss.shape[1]
    study = optuna.create_study(
        direction="maximize" if sweep.rises else "minimize",
        sampler=optuna.samplers.RandomSampler(0),
        pruner=ForecastPruner(total_steps=points),
    )
    trials = {}

    def prune(run, point):
        trial = trials[run] = trials.get(run) or study.ask()
        trial.report(sign * float(sweep.loss[run, point]), point + 1)
        if point == points - 1:
            study.tell(trial, sign * float(best_so_far(sweep)[run, -1]))
            return False
        if pruned := trial.should_prune():
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        return pruned

    return prune


def trials_of(sweep, planned):
    sign, mode = (-1, "max") if sweep.rises else (1, "min")
    return [
        Trial(
            key=str(run),
            metric=Metric(Curve(sign * loss, lr=None if np.isnan(rate).all() else rate), role="score", mode=mode),
            progress=Progress.FINISHED,
            total_steps=len(loss) if planned else None,
            training_loss=Curve(sweep.training_loss[run]),
            params=sweep.params[run],
        )
        for run, (loss, rate) in enumerate(zip(sweep.loss, sweep.rate, strict=True))
    ]


def under_the_daemon(sweep, workers, planned):
    """Returns the outcome, and each chance that was given beside whether the run would have ended best."""
    trials = trials_of(sweep, planned)
    final = {trial.key: trial.best for trial in trials}
    chances = []

    def prune(started, checks):
        standings = rank(list(started.values())).standings
        endings = {key: final[key] if trial.live else trial.best for key, trial in started.items()}
        lowest = min(endings.values())
        winners = [key for key, ending in endings.items() if ending == lowest]
        if len(started) > 1:
            chances.extend((standings[key].chance, (key in winners) / len(winners)) for key in checks)
        return [key for key in checks if standings[key].outclassed]

    ended = play(trials, workers, prune)
    return outcome_of(sweep, [int(ended[trial.key].step) for trial in trials]), np.reshape(chances, (-1, 2))


def held_out(folds):
    """From a sweep to a context in which its fold's network is the one in use."""
    if folds is None:
        return lambda sweep: nullcontext()
    fold_of = json.loads((folds / "folds.json").read_text())
    network_of = cache(lambda owner: Network.load(folds / f"{fold_of[owner]}.npz"))
    return lambda sweep: patch("aitkenwatch.sweep.judge.shipped", lambda: network_of(sweep.owner))


def print_calibration(chances, weights):
    """Each replay weighs the same, however many chances it gave."""
    weight = np.concatenate(
        [np.full(len(it), share / max(len(it), 1)) for it, share in zip(chances, weights, strict=True)]
    )
    said, came_true = np.concatenate(chances).T
    bands = []
    for low, high in pairwise(CHANCE_BANDS):
        if (within := (low <= said) & (said < high)).any():
            means = (np.average(values[within], weights=weight[within]) for values in (said, came_true))
            bands.append("{:.1%} -> {:.1%}".format(*means))
    print(f"    chance said -> came true: {', '.join(bands)}")


def mean_of(outcomes, replays, by_source):
    sources = np.array([sweep.source for sweep in replays])
    for source in sorted(set(sources)) if by_source else ():
        print("    {}: {:.1%} at {:.1%}".format(source, *outcomes[sources == source].mean(axis=0)))
    return weights_of(replays) @ outcomes


def score(view, replays, workers, network_for, by_source):
    """The share spent and the regret."""
    weights, outcomes, chances = weights_of(replays), [], []
    for sweep in replays:
        with network_for(sweep):
            if view == "pruner":
                outcomes.append(replay(sweep, workers, in_a_study))
            else:
                outcome, said = under_the_daemon(sweep, workers, planned=view == "daemon")
                outcomes.append(outcome)
                chances.append(said)
    if chances:
        print_calibration(chances, weights)
    return mean_of(np.array(outcomes), replays, by_source)


def score_in_lockstep(view, replays, workers, network_for, by_source):
    outcomes = np.zeros((len(replays), 2))
    for owner in {sweep.owner for sweep in replays}:
        places = [place for place, sweep in enumerate(replays) if sweep.owner == owner]
        sweeps = [replays[place].one_series() if view == "pruner" else replays[place] for place in places]
        together = Replays(sweeps, [workers] * len(sweeps))
        with network_for(sweeps[0]):
            timeline = together.run(lambda contest, _: prunes(judge.shipped(), contest), polled=view == "daemon")
        outcomes[places] = together.outcomes(timeline)
    return mean_of(outcomes, replays, by_source)


def score_peers(replays, workers):
    weights = weights_of(replays)
    peers = {key: weights @ [replay(sweep, workers, rule) for sweep in replays] for key, rule in PEERS.items()}
    outcomes = np.array(list(peers.values()))
    frontier = ", ".join(f"{least_spent(outcomes, regret):.1%} at {regret:.1%}" for regret in (0.005, 0.01, 0.02, 0.05))
    print(f"{workers} at a time: tuned peers spend {frontier} regret")
    for name, key in DEFAULTS.items():
        print("  {}: spends {:.1%} at {:.1%} regret".format(name, *peers[key]))
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sweeps", type=Path)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--views", nargs="+", choices=["pruner", "daemon", "no-plan"], default=["pruner", "daemon"])
    parser.add_argument("--workers", type=int, nargs="+", default=WORKERS)
    parser.add_argument("--orders", type=int, default=3)
    parser.add_argument("--lockstep", action="store_true")
    parser.add_argument("--by-source", action="store_true")
    parser.add_argument("--check", type=float, help="pass at up to 2%% regret and this many times the tuned peers")
    options = parser.parse_args()
    if options.lockstep and "no-plan" in options.views:
        parser.error("--lockstep has no view no-plan")
    warnings.filterwarnings("ignore", "All-NaN")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    replays = [sweep.shuffled(order) for sweep in read_corpus(options.sweeps) for order in range(options.orders)]
    network_for = held_out(options.folds)
    scorer = score_in_lockstep if options.lockstep else score
    figures = {view: [] for view in options.views}
    for workers in options.workers:
        peers = score_peers(replays, workers)
        for view, found in figures.items():
            spent, regret = scorer(view, replays, workers, network_for, options.by_source)
            found.append((spent, regret, spent / least_spent(peers, regret)))
            print("  {}: spends {:.1%} at {:.2%} regret: x{:.2f} tuned peers".format(view, *found[-1]), flush=True)
    means = {view: np.mean(found, axis=0) for view, found in figures.items()}
    for view, mean in means.items():
        print("{}, over all counts of workers: spends {:.1%} at {:.2%} regret: x{:.2f} tuned peers".format(view, *mean))
    passes = (regret <= MOST_REGRET and ratio <= options.check for _, regret, ratio in means.values())
    return options.check is not None and not all(passes)


if __name__ == "__main__":
    sys.exit(main())
