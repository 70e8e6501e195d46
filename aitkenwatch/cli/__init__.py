"""The command line: one module a command, imported only when it is the one asked for."""

import argparse
import os
import sys
from importlib import import_module

from aitkenwatch import __version__
from aitkenwatch.cli.errors import CommandError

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
_EXAMPLES = """examples:
  aitkenwatch runs/              watch every run under runs/
  aitkenwatch report runs/ --json
  aitkenwatch COMMAND --help     a command's own options

Every option is also an environment variable: --total-steps is AITKENWATCH_TOTAL_STEPS."""


def build_parsers(commands: list[str]) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The main parser, which lists every command, and each command's own. Only those named know their options."""
    description = "Forecasts each training run's final loss and the stages remaining, and says when to stop."
    parser = argparse.ArgumentParser(
        "aitkenwatch", "%(prog)s [COMMAND] PATH... [options]", description, _EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )  # fmt: skip
    parser.add_argument("--version", action="version", version=f"aitkenwatch {__version__}")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, prog="aitkenwatch")
    for name, summary in COMMANDS.items():
        command = choices.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
        )
        if name in commands:
            module = import_module(f"{__name__}.{name}")
            command.description, _, example = (module.__doc__ or "").partition("\n\nexample")
            command.epilog = f"example{example}"
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser, dict(choices.choices)


def _from_environment(parser: argparse.ArgumentParser, given: list[str]) -> list[str]:
    """The options that are set in the environment and not on the command line."""
    flags = {argument.partition("=")[0] for argument in given}
    found = []
    for flag, action in parser._option_string_actions.items():
        value = os.environ.get(f"AITKENWATCH{flag[1:]}".upper().replace("-", "_"), "")
        if not value or flag in flags or not flag.startswith("--") or flag == "--help":
            continue
        if action.nargs == 0:
            found += [flag] if value.lower() not in ("0", "false", "no", "off") else []
        else:
            repeatable = isinstance(action.default, list)
            found += [f"{flag}={item}" for item in (value.split() if repeatable else [value])]
    return found


def main(arguments: list[str] | None = None) -> int:
    # Our matrices are tiny, and the cores belong to the training job. This must come before numpy loads.
    limited = [name for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS") if name not in os.environ]
    os.environ.update(dict.fromkeys(limited, "1"))
    given = sys.argv[1:] if arguments is None else arguments
    if given and given[0] not in (*COMMANDS, "-h", "--help", "--version"):
        given = ["watch", *given]
    parser, commands = build_parsers(given[:1])
    # The commands that --exec starts must get the environment as the user set it.
    for name in limited:
        del os.environ[name]
    if not given:
        parser.print_help(sys.stderr)
        return 2
    if given[0] not in commands:
        parser.parse_args(given)
    command = commands[given[0]]
    options = command.parse_intermixed_args([*_from_environment(command, given), *given[1:]])
    try:
        code: int = options.run(options)
        sys.stdout.flush()
    except CommandError as error:
        print(f"aitkenwatch: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes once more at exit, which would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return code
