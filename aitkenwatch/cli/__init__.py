"""The command line. `main` turns every way of ending into an exit code."""

import os
import sys

import click

from aitkenwatch.alerts.urls import without_urls
from aitkenwatch.cli.errors import CommandError, ExitCode
from aitkenwatch.cli.program import COMPLETION_VARIABLE, PROGRAM_NAME, program


def _run(arguments: list[str]) -> int:
    if instruction := os.environ.get(COMPLETION_VARIABLE):
        from click.shell_completion import shell_complete

        return shell_complete(program, {}, PROGRAM_NAME, COMPLETION_VARIABLE, instruction)
    # Not through click's own `main`, which gives exit code 1 for both Ctrl-C and a closed pipe.
    try:
        with program.make_context(PROGRAM_NAME, arguments) as context:
            return int(program.invoke(context))
    except click.exceptions.Exit as early:
        return early.exit_code


def _print_usage_error(error: click.UsageError) -> None:
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        error.show()
        return
    if error.ctx is not None:
        print(error.ctx.get_usage(), file=sys.stderr)
    print(f"{PROGRAM_NAME}: {without_urls(error.format_message())}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    try:
        code = _run(sys.argv[1:] if arguments is None else list(arguments))
        sys.stdout.flush()
    except click.UsageError as error:
        _print_usage_error(error)
        return ExitCode.USAGE
    except CommandError as error:
        print(f"{PROGRAM_NAME}: {without_urls(str(error))}", file=sys.stderr)
        return ExitCode.PROBLEM
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more at exit, which would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.DONE
    return code
