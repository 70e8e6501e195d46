"""How forecasts and stops would have fared on finished runs."""

from statistics import fmean, median
from typing import Any

from rich.text import Text

from aitkenwatch.engine.backtest import CUTS, Backtest, relative_error
from aitkenwatch.views.document import counted, estimate_document, finite
from aitkenwatch.views.words import NOTHING, count, number, plain, plural

PREMATURE_COST = 0.02


def _scores(results: dict[str, Backtest], cuts: tuple[float, ...]) -> dict[str, Any]:
    trials = [(trial, result.final) for result in results.values() for trial in result.trials if trial.cut in cuts]
    scores: dict[str, Any] = {"forecasts": len(trials)}
    for name in ("aitkenwatch", "last_value", "plain_aitken") if trials else ():
        errors = [
            relative_error(it.final.value if name == "aitkenwatch" else getattr(it, name), true) for it, true in trials
        ]
        scores[name] = {"median_error": finite(median(errors)), "mean_error": finite(fmean(errors))}
    return scores | {
        "coverage": fmean(it.final.low <= true <= it.final.high for it, true in trials) if trials else None
    }


def backtest_document(results: dict[str, Backtest]) -> dict[str, Any]:
    runs = [
        {
            "name": name,
            "final": finite(result.final),
            "forecasts": [
                {"cut": it.cut, "final": estimate_document(it.final), "last_value": finite(it.last_value),
                 "plain_aitken": finite(it.plain_aitken)}
                for it in result.trials
            ],
            "stop": result.stop and vars(result.stop) | {"step": counted(result.stop.step)},
        }
        for name, result in results.items()
    ]  # fmt: skip
    stops = [result.stop for result in results.values() if result.stop]
    return {
        "runs": runs,
        "cuts": [{"cut": cut} | _scores(results, (cut,)) for cut in CUTS],
        "overall": _scores(results, CUTS),
        "stops": len(stops),
        "premature_stops": sum(stop.cost > PREMATURE_COST for stop in stops),
        "saved": sum(stop.saved for stop in stops) / len(results),
    }


def print_backtest(results: dict[str, Backtest]) -> None:
    from aitkenwatch.views.report import Printer

    printer, document = Printer(), backtest_document(results)
    rows: list[list[str | Text]] = []
    for scores in (*document["cuts"], document["overall"]):
        if scores["forecasts"]:
            errors = [scores[name] for name in ("aitkenwatch", "last_value", "plain_aitken")]
            cells = [f"{it['median_error']:.1%} / {it['mean_error']:.1%}" for it in errors]
            seen = f"{scores['cut']:.0%}" if "cut" in scores else "all"
            rows.append([seen, str(scores["forecasts"]), *cells, f"{scores['coverage']:.0%}"])
    titles = ["SEEN", "FORECASTS", "AITKENWATCH", "LAST VALUE", "PLAIN AITKEN", "90% HELD"]
    printer.table(titles, rows, "Error in the final value, median / mean")
    rows = []
    for name, result in results.items():
        stop = result.stop
        outcome = [count(stop.step), stop.verdict, f"{stop.saved:.0%}", f"{stop.cost:.1%}"] if stop else [NOTHING] * 4
        rows.append([plain(name), number(result.final), *outcome])
    printer.table(
        ["RUN", "FINAL", "STOP AT", "VERDICT", "SAVED", "COST"], rows, "What each stop would have saved and cost"
    )
    printer.print(
        f"\n{plural(document['stops'], 'stop')} would have saved {document['saved']:.0%} of the average run; "
        f"{document['premature_stops']} gave up more than {PREMATURE_COST:.0%}."
    )
