"""Print a completion script for your shell.

example:
  eval "$(aitkenwatch completion bash)"
"""

import argparse

import shtab

from aitkenwatch.cli import COMMANDS, build_parsers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(options: argparse.Namespace) -> int:
    parser, commands = build_parsers(list(COMMANDS))
    for command in commands.values():
        for action in command._actions:
            if action.dest in ("path", "paths", "data", "out"):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(parser, options.shell))
    return 0
