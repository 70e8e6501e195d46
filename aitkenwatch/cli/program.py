"""The list of commands, and the group that finds the one asked for."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

import click

from aitkenwatch import __version__
from aitkenwatch.cli.command import Command

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

PROGRAM_NAME = "aitkenwatch"
COMPLETION_VARIABLE = "_AITKENWATCH_COMPLETE"
"""The completion script sets this when it asks for the words that could come next."""
DEFAULT_COMMAND = "watch"
COMMANDS = {
    "watch": "the live terminal UI; the default command",
    "report": "print every run's forecast once",
    "explain": "one run in depth: chart, estimators, diagnostics",
    "backtest": "replay finished runs to see how good forecasts and stops would have been",
    "daemon": "watch without a screen; print one JSON line an event, and fire actions",
    "wait": "block until a run should stop",
    "train": "the papers' reference trainer",
    "reproduce": "the papers' results beside ours",
    "demo": "the UI on runs that it trains itself",
    "completion": "print a shell completion script",
}
"""Each is a module in `commands/`. The summaries are kept here so that listing them imports none."""
_OWN_FLAGS = ("-h", "--help", "--version")
_BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""Chosen: we make many objects and few cycles. At Python's 700, collecting takes 4% of a large report."""


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Our matrices are tiny, and the cores belong to the training job. BLAS reads the limit as numpy loads."""
    unset = [name for name in _BLAS_THREAD_VARIABLES if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        yield
    finally:
        # The commands that --exec starts must get the environment as the user set it.
        for name in unset:
            del os.environ[name]


def _load(name: str) -> click.Command:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with _one_blas_thread():
        command: click.Command = import_module(f"aitkenwatch.cli.commands.{name}").command
    # What has been imported lives for good, so no collection need look at it again, not even the one at exit.
    gc.freeze()
    return command


class Program(Command, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*COMMANDS, *_OWN_FLAGS):
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[COMMAND]", "PATH...", "[OPTIONS]"]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("commands"):
            formatter.write_dl(list(COMMANDS.items()))
        super().format_options(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """The first word is a command, or else a path or an option of the default command."""
        from click.shell_completion import CompletionItem

        if incomplete.startswith("-"):
            options = _load(DEFAULT_COMMAND).shell_complete(ctx, incomplete)
            if "--version".startswith(incomplete):
                options.append(CompletionItem("--version"))
            return options
        commands = [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        # The path comes first, because the script for bash drops whatever precedes one.
        return [CompletionItem(incomplete, type="file"), *commands]


@click.group(cls=Program)
@click.version_option(__version__, message="%(prog)s %(version)s", help="show the version and exit")
def program() -> None:
    """Forecasts each training run's final loss and the stages remaining, and says when to stop.

    Every option is also an environment variable: --total-steps is AITKENWATCH_TOTAL_STEPS.

    examples:
      aitkenwatch runs/              watch every run under runs/
      aitkenwatch report runs/ --json
      aitkenwatch COMMAND --help     a command's own options
    """
