"""Whether the chances of meeting a target and of ending better than a baseline hold, on complete real runs.

    python -m benchmarks.chances CORPORA FOLDS [--fit]

Each run is forecast with the parameters that never saw its source, and every source weighs the same. Up to six runs
of each family are cut at 20, 40, 60 and 80%, once for their loss and once for their score. A run's rival is the next
of its family. Its targets are the rival's final value, and its level now less a tenth, a third and all of what it
gained in its later half: none is chosen with knowledge of its future, and those already met are left out.

The chances' own constants were fitted on these cases. `--fit` fits them again, and also gives the tables with each
fold's constants fitted on the other folds.
"""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import click
import numpy as np
from scipy.optimize import minimize

from aitkenwatch.engine import Metric, RunCurves, StopPolicy, forecast_of
from aitkenwatch.engine.model import chances
from aitkenwatch.engine.model.parts import levels_so_far
from aitkenwatch.engine.stopping.target import step_met
from aitkenwatch.monitor import comparison
from aitkenwatch.monitor.comparison import Evidence, Side
from benchmarks.accuracy import FOLDER, held_out
from benchmarks.score import CUTS
from calibration.corpus import read_runs, read_sweeps

RUNS_OF_A_FAMILY = 6
SHARES_OF_THE_GAIN = (0.1, 1 / 3, 1.0)
SHORTER = 0.6
"""A baseline that ended early is the rival until this share of its length."""
BINS = (0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.001)
FORMULAS = {
    "target": (chances.CORRECTION, lambda evidence, constants: chances.corrected_chance(*evidence, constants)),
    "baseline": (comparison.WEIGHTS, lambda evidence, constants: Evidence(*evidence).chance(constants)),
}
"""For each question, the shipped constants and what turns columns of evidence into chances."""


class Case(NamedTuple):
    kind: str
    evidence: tuple
    outcome: float


def pairs_in(corpora: Path) -> Iterator[tuple[str, RunCurves, RunCurves | None]]:
    """Each run's source, the run, and its rival if it has one."""
    families = defaultdict(list)
    for run in (*read_runs(corpora / "runs"), *read_sweeps(corpora / "sweeps")):
        for metric in dict.fromkeys((run.curves.metric, run.curves.score or run.curves.metric)):
            families[run.source, run.family, metric.role, metric.mode].append(run.curves.about(metric))
    rng = random.Random(0)
    for (source, *_), runs in families.items():
        chosen = rng.sample(runs, min(len(runs), RUNS_OF_A_FAMILY))
        for run, rival in zip(chosen, [*chosen[1:], chosen[0]], strict=True):
            yield source, run, None if rival is run else rival


def end_of(run: RunCurves) -> float:
    return float(run.metric.measured.step[-1])


def live(run: RunCurves, cut: float, policy: StopPolicy, planned: bool = True) -> Side | None:
    seen = replace(run.until(run.metric.measured.step_at(cut)), total_steps=end_of(run) if planned else None)
    forecast = forecast_of(policy.decide(seen)) if seen.metric.has_enough else None
    return Side(seen.metric, forecast, is_over=False) if forecast and forecast.prediction and forecast.final else None


def level_of(metric: Metric) -> float:
    """As a loss."""
    if not metric.has_enough or metric.is_exact:
        return float(metric.loss.loss[-1])
    return float(metric.smoothed.loss(metric.smoothed.level))


def is_met(run: RunCurves, ours: Side, target: float, by: float) -> bool:
    """As the product would say of the log until that step."""
    until = run.metric.until(by)
    points, loss = until.loss.since(ours.forecast.prediction.smoothed.curve.step[0]), until.direction.turn(target)
    has_held = step_met(points, levels_so_far(points, end_of(run)), loss) is not None
    return has_held or level_of(until) <= loss


def target_cases(run: RunCurves, rival: RunCurves | None, ours: Side, kind: str, by: float) -> Iterator[Case]:
    prediction, turn, level = ours.forecast.prediction, ours.forecast.direction.turn, ours.forecast.current
    halfway = ours.metric.until(ours.metric.measured.step_at(0.5))
    gain = abs(level - halfway.direction.turn(level_of(halfway)))
    targets = [turn(turn(level) - share * gain) for share in SHARES_OF_THE_GAIN]
    for target in targets + ([rival.metric.final] if rival else []):
        if not is_met(run, ours, target, ours.last_step):
            log_odds = chances.most_hopeful_log_odds(prediction, turn(target), by)
            yield Case(kind, (log_odds, prediction.trust), float(is_met(run, ours, target, by)))


def baseline_case(kind: str, run: RunCurves, ours: Side, theirs: Side, their_final: float) -> Case:
    lead = comparison.compare("", ours, theirs).lead
    sign = 1 if run.metric.mode == "max" else -1
    outcome = (np.sign(sign * (run.metric.final - their_final)) + 1) / 2
    return Case(kind, comparison.evidence_for(ours, theirs, lead), outcome)


def cases_of(run: RunCurves, rival: RunCurves | None, cut: float, policy: StopPolicy) -> Iterator[Case]:
    ours, unplanned = live(run, cut, policy), live(run, cut, policy, planned=False)
    if ours is None or unplanned is None:
        return
    end = end_of(run)
    yield from target_cases(run, rival, ours, "target: by the plan", end)
    yield from target_cases(run, rival, ours, "target: by a deadline halfway there", (ours.last_step + end) / 2)
    yield from target_cases(run, rival, unplanned, "target: no plan", min(end, unplanned.forecast.final.step))
    if rival is None:
        return
    # The forecast of a run that is over is not looked at.
    whole = Side(rival.metric, ours.forecast, is_over=True)
    shorter = whole._replace(metric=rival.metric.until(rival.metric.measured.step_at(SHORTER)))
    yield baseline_case("baseline: finished", run, ours, whole, rival.metric.final)
    yield baseline_case("baseline: ended early", run, ours, shorter, shorter.metric.final)
    if helped := live(replace(run, history=[rival.metric.measured]), cut, policy):
        yield baseline_case("baseline: finished, and history", run, helped, whole, rival.metric.final)
        yield from target_cases(run, rival, helped, "target: beside a finished run", end)
    if end == end_of(rival):
        yield baseline_case("baseline: finished, and no plan", run, unplanned, whole, rival.metric.final)
    if theirs := live(rival, cut, policy):
        yield baseline_case("baseline: live", run, ours, theirs, rival.metric.final)


def fitted(question: str, evidence: np.ndarray, outcome: np.ndarray, weight: np.ndarray):
    shipped, formula = FORMULAS[question]

    def log_loss(logarithms: np.ndarray) -> float:
        chance = np.clip(formula(evidence, shipped._make(np.exp(logarithms))), 1e-4, 1 - 1e-4)
        return -np.average(outcome * np.log(chance) + (1 - outcome) * np.log(1 - chance), weights=weight)

    return shipped._make(np.exp(minimize(log_loss, np.zeros(len(shipped))).x).round(3).tolist())


def print_table(title: str, kinds: np.ndarray, chance: np.ndarray, outcome: np.ndarray, weight: np.ndarray) -> None:
    print(f"\n{title}: stated / observed, in percent, for stated chances from {', '.join(map(str, BINS[:-1]))}")
    bins = np.digitize(chance, BINS)
    for kind in dict.fromkeys(kinds):
        cells = []
        for number in range(1, len(BINS)):
            chosen = (kinds == kind) & (bins == number)
            shares = (100 * np.average(column[chosen], weights=weight[chosen]) for column in (chance, outcome))
            cells.append("{:.0f} / {:.0f}".format(*shares) if chosen.any() else "")
        print(f"| {kind} ({np.count_nonzero(kinds == kind):,}) | {' | '.join(cells)} |")


def measure(question: str, cases: list[tuple[str, Case]], fold_of: dict[str, int] | None) -> None:
    """`cases` are with their sources. Given the folds, the constants are also fitted."""
    shipped, formula = FORMULAS[question]
    sizes = Counter((source, case.kind) for source, case in cases)
    weight = np.array([1 / sizes[source, case.kind] for source, case in cases])
    kinds, evidence, outcome = map(np.array, zip(*(case for _, case in cases), strict=True))
    print_table("Shipped constants", kinds, formula(evidence.T, shipped), outcome, weight)
    if fold_of is None:
        return
    folds, chance = np.array([fold_of[source] for source, _ in cases]), np.empty(len(cases))
    for fold in set(folds):
        others = folds != fold
        constants = fitted(question, evidence[others].T, outcome[others], weight[others])
        chance[~others] = formula(evidence[~others].T, constants)
    print_table("Constants from the other folds", kinds, chance, outcome, weight)
    print(f"Fitted on all: {fitted(question, evidence.T, outcome, weight)}")


@click.command(help=__doc__)
@click.argument("corpora", type=FOLDER)
@click.argument("folds", type=FOLDER)
@click.option("--fit", is_flag=True)
def main(corpora: Path, folds: Path, fit: bool) -> None:
    forecaster_for, cases = held_out(folds), []
    for source, run, rival in pairs_in(corpora):
        policy = StopPolicy(forecaster=forecaster_for(SimpleNamespace(meta={"source": source})))
        cases += [(source, case) for cut in CUTS for case in cases_of(run, rival, cut, policy)]
    fold_of = json.loads((folds / "folds.json").read_text(encoding="utf-8")) if fit else None
    for question in FORMULAS:
        measure(question, [(source, case) for source, case in cases if case.kind.startswith(question)], fold_of)


if __name__ == "__main__":
    main()
