"""How forecasts and stops would have fared on finished runs."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median
from typing import Any

from rich.text import Text

from aitkenwatch.engine.backtest import CUTS, Backtest, CutForecast, relative_error
from aitkenwatch.engine.stopping.words import plural
from aitkenwatch.monitor.sweeps.replaying import Replay
from aitkenwatch.views.document import counted, estimate_document, finite
from aitkenwatch.views.words import NOTHING, count, number, plain

PREMATURE_COST = 0.02


def _predictions(forecast: CutForecast) -> dict[str, float]:
    return {
        "aitkenwatch": forecast.final.value,
        "last_value": forecast.last_value,
        "plain_aitken": forecast.plain_aitken,
    }


def _scores(results: dict[str, Backtest], cuts: tuple[float, ...]) -> dict[str, Any]:
    errors = defaultdict(list)
    held = []
    for result in results.values():
        for forecast in result.forecasts:
            if forecast.cut in cuts:
                held.append(forecast.final.low <= result.final <= forecast.final.high)
                for name, predicted in _predictions(forecast).items():
                    errors[name].append(relative_error(predicted, result.final))
    scores: dict[str, Any] = {"forecasts": len(held)}
    for name, misses in errors.items():
        scores[name] = {"median_error": finite(median(misses)), "mean_error": finite(fmean(misses))}
    return scores | {"coverage": fmean(held) if held else None}


def _run_document(name: str, result: Backtest) -> dict[str, Any]:
    forecasts = [
        {
            "cut": forecast.cut,
            "final": estimate_document(forecast.final),
            "last_value": finite(forecast.last_value),
            "plain_aitken": finite(forecast.plain_aitken),
        }
        for forecast in result.forecasts
    ]
    stop = None if result.stop is None else vars(result.stop) | {"step": counted(result.stop.step)}
    return {"name": name, "final": finite(result.final), "forecasts": forecasts, "stop": stop}


def _replay_document(replay: Replay) -> dict[str, Any]:
    outcomes = [
        {
            "rule": outcome.rule,
            "workers": workers,
            "saved": outcome.saved,
            "winner_survived": outcome.winner_survived,
            "best": finite(outcome.best),
            "regret": finite(outcome.regret),
            "pruned_at": {name: counted(step) for name, step in outcome.pruned_at.items()},
        }
        for workers, of_each_rule in replay.outcomes.items()
        for outcome in of_each_rule
    ]
    return {
        "name": replay.sweep.name,
        "metric": replay.sweep.metric,
        "runs": replay.runs,
        "winner": replay.winner,
        "comparable": replay.doubt is None,
        "replays": outcomes,
    }


def backtest_document(results: dict[str, Backtest], replays: Sequence[Replay] = ()) -> dict[str, Any]:
    runs = [_run_document(name, result) for name, result in results.items()]
    stops = [result.stop for result in results.values() if result.stop]
    return {
        "runs": runs,
        "cuts": [{"cut": cut} | _scores(results, (cut,)) for cut in CUTS],
        "overall": _scores(results, CUTS),
        "stops": len(stops),
        "premature_stops": sum(stop.cost > PREMATURE_COST for stop in stops),
        "saved": sum(stop.saved for stop in stops) / max(len(results), 1),
        "sweeps": list(map(_replay_document, replays)),
    }


def print_backtest(results: dict[str, Backtest]) -> None:
    from aitkenwatch.views.printer import Printer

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


def print_replay(replay: Replay) -> None:
    from aitkenwatch.views.printer import Printer

    printer, sweep = Printer(), replay.sweep
    rows = [
        [
            outcome.rule,
            str(workers),
            f"{outcome.saved:.0%}",
            "survived" if outcome.winner_survived else "pruned",
            number(outcome.best),
            f"{outcome.regret:.1%}",
        ]
        for workers, of_each_rule in replay.outcomes.items()
        for outcome in of_each_rule
    ]
    title = plain(f"Pruning {sweep.name} by {sweep.metric}, which {replay.winner} won")
    printer.table(["RULE", "AT A TIME", "SAVED", "WINNER", "BEST", "REGRET"], rows, title)
    if replay.runs < len(sweep.keys):
        printer.print(f"{replay.runs} of its {len(sweep.keys):,} runs were replayed.")
    if replay.doubt:
        printer.print(plain(f"Some runs {replay.doubt}, so --prune alone would save less than this."), "yellow")
