"""The papers' results beside ours: Tables II to V of the Aitken paper, and LM against the least-squares hybrid.

examples:
  aitkenwatch reproduce
  aitkenwatch reproduce --retrain --data djia.csv
"""

import argparse
import math
import sys
from pathlib import Path

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.cli.train import problem_of, warn_if_slow
from aitkenwatch.trainer import reproduction
from aitkenwatch.trainer.problems import car
from aitkenwatch.trainer.reproduction import HYBRID_TARGETS, SEEDS, Comparison
from aitkenwatch.trainer.training import Recipe
from aitkenwatch.views.chart import Chart, Line
from aitkenwatch.views.report import Printer
from aitkenwatch.views.words import NOTHING


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--retrain", action="store_true", help="train everything again in place of the shipped logs")
    parser.add_argument("--data", type=Path, metavar="FILE", help="daily Dow Jones closes, to add that experiment")


def _cells(row: list[float], counts: set[int]) -> list[str]:
    return [
        NOTHING
        if math.isnan(value)
        else "never"
        if math.isinf(value)
        else f"{value:.0f}"
        if at in counts
        else f"{value:.4f}"
        for at, value in enumerate(row)
    ]


def _print_tables(printer: Printer, name: str, found: Comparison) -> None:
    both = ["AITKEN", "INVARIANT", "OUR AITKEN", "OUR INVARIANT"]
    titles = ["FROM", "TO", "TRUE", *both[:2], "OUR TRUE", *both[2:]]
    printer.table(
        titles, [_cells(row, {0, 1}) for row in found.forecasts], f"Table II, {name}: the error at a later stage"
    )
    rows = [_cells(row, set(range(6))) for row in found.stages]
    printer.table(["FROM", "TRUE", *both], rows, f"Table III, {name}: stages to a target")
    printer.table(["STAGE", *both], [_cells(row, {0}) for row in found.limits], f"Table IV, {name}: the limit")
    rows = [
        [rule, *_cells(row, {0, 2})] for rule, row in zip(("naive", "Aitken", "invariant"), found.stops, strict=True)
    ]
    title = f"Table V, {name}: where each rule stops, at tolerance {found.tolerance}"
    printer.table(["RULE", "STAGE", "ERROR", "OUR STAGE", "OUR ERROR"], rows, title)


def _findings(name: str, errors: Floats, found: Comparison) -> list[tuple[bool, str]]:
    """Each claim with whether it holds for our run."""
    misses = np.array(
        [[abs(row[at] - row[5]) / (errors[int(row[0])] - row[5]) for at in (6, 7)] for row in found.forecasts]
    )
    geometric, invariant = np.nanmedian(misses, axis=0)
    apart = max(abs(row[5] / row[2] - 1) for row in found.forecasts)
    naive, last = found.stops[0][2], found.stops[2][2]
    stops = f"at stage {last:.0f}" if math.isfinite(last) else f"only after the {len(errors) - 1} stages trained"
    return [
        (invariant < geometric, f"{name}: the invariant forecast misses by {invariant:.1%} of the drop, "
         f"Aitken's by {geometric:.1%} (medians)."),
        (apart < 0.01, f"{name}: our errors are up to {apart:.0%} from those printed; "
         "the paper gives no starting weights or coding."),
        (last > 5 * naive, f"{name}: the naive rule stops far too early, at stage {naive:.0f}."),
        (abs(last / found.stops[2][0] - 1) < 0.05, f"{name}: the invariant rule stops {stops}; "
         f"the paper has {found.stops[2][0]}."),
    ]  # fmt: skip


def _print_hybrid(printer: Printer, name: str, curves: dict[str, Floats]) -> list[tuple[bool, str]]:
    target, findings, rows = HYBRID_TARGETS[name][0], [], []
    for output in ("linear", "logistic"):
        runs = [curves[f"{name} {output} {algorithm}"] for algorithm in ("lm", "lm-ls")]
        epochs, lines = [reproduction.epochs_to(target, it) for it in runs], []
        for label, errors, reached, ink in zip(
            ("LM", "hybrid"), runs, epochs, (("blue", "+"), ("cyan", "*")), strict=True
        ):
            middle = np.median(errors, axis=0)
            lines.append(Line(label, np.arange(5.0, len(middle)), middle[5:], *ink, dashed=label == "LM"))
            rows.append(
                [
                    output,
                    label,
                    f"{np.median(reached):g}",
                    f"{np.isfinite(reached).sum()}/{len(reached)}",
                    f"{middle[-1]:.3g}",
                ]
            )
        printer.chart(Chart(lines), f"{name}, {output} output: median MSE by epoch", 12, log_y=True)
        plain, hybrid = (np.median(it) for it in epochs)
        findings.append(
            (bool(hybrid < plain), f"{name}, {output}: the hybrid needs {hybrid:g} epochs where LM needs {plain:g}.")
        )
    titles = ["OUTPUT", "ALGORITHM", "MEDIAN EPOCHS", "SEEDS THERE", "FINAL MSE"]
    printer.table(titles, rows, f"{name}: reaching an MSE of {target:g} from equal starting weights")
    return findings


def run(options: argparse.Namespace) -> int:
    dow_jones = options.data and problem_of("dow-jones", options.data)
    if options.retrain:
        print("Training...", file=sys.stderr)
        warn_if_slow(car(), Recipe())
    curves = reproduction.retrained_curves() if options.retrain else reproduction.shipped_curves()
    printer, findings = Printer(), []
    for name, seed in SEEDS.items():
        errors, found = curves[name], reproduction.compare(name, curves[name])
        printer.chart(
            Chart([Line("error", np.arange(1.0, len(errors)), errors[1:])]), f"{name}, seed {seed}, by stage", 12, True
        )
        _print_tables(printer, name, found)
        findings += _findings(name, errors, found)
    findings += _print_hybrid(printer, "mackey-glass", curves)
    if dow_jones:
        findings += _print_hybrid(printer, "dow-jones", reproduction.hybrid_curves("dow-jones", dow_jones))
    for title, holds in (("What reproduces", True), ("What does not reproduce", False)):
        printer.print(f"\n{title}", "bold")
        for held, sentence in findings:
            if held == holds:
                printer.print(f"- {sentence}")
    printer.print(
        "- The hybrid paper prints no figures, so only its claim can be tested, "
        "and only with the solve inside each trial."
    )
    if not dow_jones:
        printer.print(
            "- Its Dow Jones experiment was not run, because no such series is ours to ship: give one with --data."
        )
    return 0
