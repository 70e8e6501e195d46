"""The papers' results beside ours, and which of their claims hold for our runs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aitkenwatch.aitken.family import Floats
from aitkenwatch.trainer.reproduction import HYBRID_TARGETS, SEEDS, Comparison, compare, epochs_to
from aitkenwatch.views.charts.description import MAIN_INK, TRAINING_INK, Chart, Line, Plot
from aitkenwatch.views.printer import Printer
from aitkenwatch.views.words import NOTHING

CHART_HEIGHT = 12
FIRST_CHARTED_EPOCH = 5
"""The first few errors are so large that they would flatten the rest."""

# What it takes for a claim to count as reproduced. All three are chosen, not derived.
SAME_ERROR_SHARE = 0.01
SAME_STOP_SHARE = 0.05
FAR_TOO_EARLY_FACTOR = 5

_ESTIMATORS = ["AITKEN", "INVARIANT"]
_OUR_ESTIMATORS = ["OUR AITKEN", "OUR INVARIANT"]
_RULES = ("naive", "Aitken", "invariant")
_HYBRID_LINES = (("lm", "LM", TRAINING_INK), ("lm-ls", "hybrid", MAIN_INK))
"""Algorithm, label and ink."""


class Finding(NamedTuple):
    holds: bool
    sentence: str


def _figure(value: float, decimals: int) -> str:
    if math.isnan(value):
        return NOTHING
    if math.isinf(value):
        return "never"
    return f"{value:.{decimals}f}"


def _stages(*values: float) -> list[str]:
    return [_figure(value, decimals=0) for value in values]


def _errors(*values: float) -> list[str]:
    return [_figure(value, decimals=4) for value in values]


def _print_tables(printer: Printer, name: str, found: Comparison) -> None:
    printer.table(
        titles=["FROM", "TO", "TRUE", *_ESTIMATORS, "OUR TRUE", *_OUR_ESTIMATORS],
        rows=[_stages(start, end) + _errors(*errors) for start, end, *errors in found.forecasts],
        title=f"Table II, {name}: the error at a later stage",
    )
    printer.table(
        titles=["FROM", "TRUE", *_ESTIMATORS, *_OUR_ESTIMATORS],
        rows=[_stages(*row) for row in found.stages],
        title=f"Table III, {name}: stages to a target",
    )
    printer.table(
        titles=["STAGE", *_ESTIMATORS, *_OUR_ESTIMATORS],
        rows=[_stages(stage) + _errors(*limits) for stage, *limits in found.limits],
        title=f"Table IV, {name}: the limit",
    )
    printer.table(
        titles=["RULE", "STAGE", "ERROR", "OUR STAGE", "OUR ERROR"],
        rows=[
            [rule, *_stages(stop.stage), *_errors(stop.error), *_stages(stop.our_stage), *_errors(stop.our_error)]
            for rule, stop in zip(_RULES, found.stops, strict=True)
        ],
        title=f"Table V, {name}: where each rule stops, at tolerance {found.tolerance}",
    )


def _forecast_findings(name: str, errors: Floats, found: Comparison) -> list[Finding]:
    rows = found.forecasts
    drops = np.array([errors[row.start] - row.our_true for row in rows])
    aitken_miss = np.nanmedian([abs(row.our_aitken - row.our_true) for row in rows] / drops)
    invariant_miss = np.nanmedian([abs(row.our_invariant - row.our_true) for row in rows] / drops)
    apart = max(abs(row.our_true / row.true - 1) for row in rows)
    return [
        Finding(
            holds=invariant_miss < aitken_miss,
            sentence=f"{name}: the invariant forecast misses by {invariant_miss:.1%} of the drop, "
            f"Aitken's by {aitken_miss:.1%} (medians).",
        ),
        Finding(
            holds=apart < SAME_ERROR_SHARE,
            sentence=f"{name}: our errors are up to {apart:.0%} from those printed; "
            "the paper gives no starting weights or coding.",
        ),
    ]


def _stop_findings(name: str, errors: Floats, found: Comparison) -> list[Finding]:
    naive, _, invariant = found.stops
    if math.isfinite(invariant.our_stage):
        when = f"at stage {invariant.our_stage:.0f}"
    else:
        when = f"only after the {len(errors) - 1} stages trained"
    return [
        Finding(
            holds=invariant.our_stage > FAR_TOO_EARLY_FACTOR * naive.our_stage,
            sentence=f"{name}: the naive rule stops far too early, at stage {naive.our_stage:.0f}.",
        ),
        Finding(
            holds=abs(invariant.our_stage / invariant.stage - 1) < SAME_STOP_SHARE,
            sentence=f"{name}: the invariant rule stops {when}; the paper has {invariant.stage}.",
        ),
    ]


def _print_hybrid(printer: Printer, name: str, curves: dict[str, Floats]) -> list[Finding]:
    target = HYBRID_TARGETS[name].error
    findings = []
    rows = []
    for output in ("linear", "logistic"):
        lines = []
        median_epochs = {}
        for algorithm, label, ink in _HYBRID_LINES:
            errors = curves[f"{name} {output} {algorithm}"]
            median_errors = np.median(errors, axis=0)
            epochs = epochs_to(target, errors)
            median_epochs[algorithm] = np.median(epochs)
            line = Line(
                label=label,
                step=np.arange(FIRST_CHARTED_EPOCH, len(median_errors), dtype=np.float64),
                value=median_errors[FIRST_CHARTED_EPOCH:],
                ink=ink,
                dashed=algorithm == "lm",
            )
            lines.append(line)
            seeds_there = f"{np.isfinite(epochs).sum()}/{len(epochs)}"
            rows.append([output, label, f"{median_epochs[algorithm]:g}", seeds_there, f"{median_errors[-1]:.3g}"])
        chart = Chart([Plot(lines)], title=f"{name}, {output} output: median MSE by epoch")
        printer.chart(chart, height=CHART_HEIGHT, log_y=True)
        alone, hybrid = median_epochs["lm"], median_epochs["lm-ls"]
        sentence = f"{name}, {output}: the hybrid needs {hybrid:g} epochs where LM needs {alone:g}."
        findings.append(Finding(holds=bool(hybrid < alone), sentence=sentence))
    printer.table(
        titles=["OUTPUT", "ALGORITHM", "MEDIAN EPOCHS", "SEEDS THERE", "FINAL MSE"],
        rows=rows,
        title=f"{name}: reaching an MSE of {target:g} from equal starting weights",
    )
    return findings


def _print_list(printer: Printer, title: str, sentences: Sequence[str]) -> None:
    printer.print(f"\n{title}", "bold")
    for sentence in sentences:
        printer.print(f"- {sentence}")


def print_reproduction(curves: dict[str, Floats], dow_jones_curves: dict[str, Floats] | None) -> None:
    printer = Printer()
    findings = []
    for name, seed in SEEDS.items():
        errors = curves[name]
        found = compare(name, errors)
        line = Line("error", np.arange(1.0, len(errors)), errors[1:])
        chart = Chart([Plot([line])], title=f"{name}, seed {seed}, by stage")
        printer.chart(chart, height=CHART_HEIGHT, log_y=True)
        _print_tables(printer, name, found)
        findings += _forecast_findings(name, errors, found)
        findings += _stop_findings(name, errors, found)
    findings += _print_hybrid(printer, "mackey-glass", curves)
    untested = [
        "The hybrid paper prints no figures, so only its claim can be tested, "
        "and only with the solve inside each trial."
    ]
    if dow_jones_curves:
        findings += _print_hybrid(printer, "dow-jones", dow_jones_curves)
    else:
        untested.append(
            "Its Dow Jones experiment was not run, because no such series is ours to ship: give one with --data."
        )
    held = [finding.sentence for finding in findings if finding.holds]
    failed = [finding.sentence for finding in findings if not finding.holds]
    _print_list(printer, "What reproduces", held)
    _print_list(printer, "What does not reproduce", failed + untested)
