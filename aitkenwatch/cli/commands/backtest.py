import click

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.options import json_option, paths_argument, reading_options, sweep_options
from aitkenwatch.cli.problems import print_problems, require_paths, require_runs
from aitkenwatch.cli.values import count
from aitkenwatch.engine.backtest import FEWEST_POINTS, backtest
from aitkenwatch.monitor import Settings, State
from aitkenwatch.monitor.sweeps.replaying import replay_of
from aitkenwatch.monitor.tracker import read_once
from aitkenwatch.views.backtest import backtest_document, print_backtest, print_replay
from aitkenwatch.views.document import dumps


@click.command("backtest", cls=Command)
@paths_argument
@json_option
@option("--workers", type=count, metavar="N", help="how many runs of a sweep train at once (default: one, then all)")
@reading_options
@sweep_options
def command(paths: list[str], as_json: bool, workers: int | None, settings: Settings) -> int:
    """Replay finished runs: how good would forecasts and stops have been on your own logs?

    Each PATH is a log file, or a folder to search for them. Each run's last step is taken as its plan, and the other
    finished runs beside it as its history. A sweep is also replayed with pruning, beside the median rule and ASHA.

    example:
      aitkenwatch backtest runs/ --tolerance 1%
    """
    require_paths(paths)
    tracker = read_once(paths, settings)
    print_problems(tracker.snapshot)
    require_runs(tracker.snapshot, paths)
    runs = {}
    for status in tracker.snapshot.by_name():
        # Only a plan shows that a run is unfinished: a log just copied here looks as fresh as a live one.
        unfinished = status.state is State.RUNNING and status.total_steps
        if status.curves is None or unfinished:
            continue
        runs[status.run.name] = status.curves.beside(tracker.history_for(status.key))
    replayed = backtest(list(runs.values()), tracker.forecasts.policy)
    results = {name: result for name, result in zip(runs, replayed, strict=True) if result}
    replays = [
        replay
        for sweep, judgement in tracker.sweeps.judgements()
        if (replay := replay_of(sweep, judgement, keep=settings.keep, workers=workers))
    ]
    if not (results or replays):
        raise CommandError(f"there is no finished run with at least {FEWEST_POINTS} points to replay")
    if as_json:
        print(dumps(backtest_document(results, replays)))
        return ExitCode.DONE
    if results:
        print_backtest(results)
    for replay in replays:
        print_replay(replay)
    return ExitCode.DONE
