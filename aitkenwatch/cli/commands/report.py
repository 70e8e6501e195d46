import os
from pathlib import Path

import click
from click.core import ParameterSource

from aitkenwatch.cli.command import Command, option
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.options import json_option, paths_argument, question_options, reading_options, sweep_options
from aitkenwatch.cli.problems import print_problems, require_paths, require_runs
from aitkenwatch.cli.values import FILE_PATH
from aitkenwatch.monitor import Settings, Snapshot, snapshot_of
from aitkenwatch.views.document import report_document, report_json

FORMATS = ("table", "json", "csv", "markdown")


def _print_file(text: str) -> None:
    """As UTF-8 whatever the locale, since it is meant to be saved."""
    click.echo(text.encode(), nl=False)


def _print(snapshot: Snapshot, output_format: str, prune: bool) -> None:
    # Each is imported where it is needed, so that JSON does not wait for rich.
    if output_format == "json":
        print(report_json(snapshot))
    elif output_format == "csv":
        from aitkenwatch.views.flat import as_csv, rows_of

        _print_file(as_csv(rows_of(report_document(snapshot)["runs"])))
    elif output_format == "markdown":
        from aitkenwatch.views.page import as_markdown, tables_of

        _print_file(as_markdown(tables_of(snapshot, prune)))
    elif any(status.curves for status in snapshot.runs.values()):
        from aitkenwatch.views.report import print_report

        print_report(snapshot, prune)


def _printed(paths: list[str], settings: Settings, output_format: str) -> Snapshot:
    require_paths(paths)
    snapshot = snapshot_of(paths, settings)
    _print(snapshot, output_format, settings.prune)
    print_problems(snapshot)
    require_runs(snapshot, paths)
    return snapshot


def _printed_and_drawn(paths: list[str], settings: Settings, output_format: str, chart: Path) -> Snapshot:
    from aitkenwatch.views.figure import ChartError, check_chart_path, figure_of, save_figure

    try:
        check_chart_path(chart)
        snapshot = _printed(paths, settings, output_format)
        save_figure(figure_of(snapshot), chart)
    except ChartError as error:
        raise CommandError(str(error)) from None
    return snapshot


def report(
    paths: list[str],
    settings: Settings,
    *,
    output_format: str = "table",
    chart: Path | None = None,
    check: bool = False,
) -> int:
    if chart is None:
        snapshot = _printed(paths, settings, output_format)
    else:
        snapshot = _printed_and_drawn(paths, settings, output_format, chart)
    if check and any(status.should_stop for status in snapshot.runs.values()):
        return ExitCode.SHOULD_STOP
    if snapshot.baseline_problem or not all(map(os.path.exists, paths)):
        return ExitCode.PROBLEM
    return ExitCode.DONE


def _chosen_format(output_format: str | None, as_json: bool) -> str:
    """The command line wins over a variable."""
    if not as_json or output_format in (None, "json"):
        return "json" if as_json else output_format or "table"
    context = click.get_current_context()
    json_source, format_source = map(context.get_parameter_source, ("as_json", "output_format"))
    if json_source is format_source:
        context.fail(f"--json and --format {output_format} ask for different formats")
    return "json" if json_source is ParameterSource.COMMANDLINE else str(output_format)


@click.command("report", cls=Command)
@paths_argument
@option("--format", "output_format", type=click.Choice(FORMATS), help="how to print it (default: table)")
@json_option
@option("--chart", type=FILE_PATH, metavar="FILE", help="also save a chart, as .svg or .png (needs the plot extra)")
@option("--check", is_flag=True, help=f"exit {ExitCode.SHOULD_STOP} if a running run should stop")
@reading_options
@question_options
@sweep_options
def command(
    paths: list[str], output_format: str | None, as_json: bool, chart: Path | None, check: bool, settings: Settings
) -> int:
    """Print every run's forecast once.

    Each PATH is a log file, or a folder to search for them.

    examples:
      aitkenwatch report runs/
      aitkenwatch report runs/ --baseline yesterday --deadline 24h
      aitkenwatch report runs/ --format csv > runs.csv
      aitkenwatch report runs/ --json --check     exits 3 if a running run should stop
    """
    return report(paths, settings, output_format=_chosen_format(output_format, as_json), chart=chart, check=check)
