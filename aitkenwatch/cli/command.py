"""What all commands share: an environment variable for each option, and the layout of the help."""

import inspect
import os
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])
_EXAMPLES = "\n\nexample"
_MAIN_SECTION = "options"
_MAY_HOLD_A_URL = ("notify", "shell_command")
_URL = re.compile(r"\w://|^[a-z][a-z0-9+]+:/")
"""A `Path` has kept only one of the slashes."""


class Option(click.Option):
    """`section` is the heading that it stands under in the help."""

    def __init__(self, *declarations: Any, section: str = _MAIN_SECTION, **settings: Any) -> None:
        super().__init__(*declarations, **settings)
        self.section = section


def option(flag: str, *name: str, **settings: Any) -> Callable[[Function], Function]:
    """An option that is also a variable, with one name for all commands: --total-steps is AITKENWATCH_TOTAL_STEPS."""
    variable = "AITKENWATCH_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *name, cls=Option, envvar=variable, **settings)


class Command(click.Command):
    """Its docstring is its help. The examples that end it are printed last, exactly as written."""

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["-h", "--help"]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            self._refuse_options_as_values(ctx, args)
        left = super().parse_args(ctx, args)
        if not ctx.resilient_parsing:
            self._refuse_stray_urls(ctx)
        return left

    def _refuse_stray_urls(self, ctx: click.Context) -> None:
        """In `--notify A B` the second URL is taken for a path. A URL is a secret, and any value may be shown."""
        for param in self.params:
            given = ctx.params.get(param.name or "")
            values = given if isinstance(given, list | tuple) else [given]
            texts = [os.fspath(value) for value in values if isinstance(value, str | os.PathLike)]
            if param.name not in _MAY_HOLD_A_URL and any(_URL.search(it) and not os.path.exists(it) for it in texts):
                name = param.opts[0] if isinstance(param, click.Option) else "a path"
                ctx.fail(f"{name} cannot be a URL; to notify several, give each a --notify of its own")

    def _refuse_options_as_values(self, ctx: click.Context, args: list[str]) -> None:
        """Click takes any word as a value, so `--exclude $UNSET --dry-run` would fire actions for real."""
        options = [param for param in self.params if isinstance(param, click.Option)]
        valued_flags = {flag for param in options if not param.is_flag for flag in param.opts}
        for word, following in pairwise(args):
            looks_like_option = following.startswith("--") and " " not in following
            if word in valued_flags and looks_like_option:
                ctx.fail(f"Option {word!r} requires an argument.")

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name = " ".join(context.info_name or "" for context in (ctx.parent, ctx) if context)
        formatter.write_usage(name, " ".join(self.collect_usage_pieces(ctx)), prefix="usage: ")

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        description, heading, examples = inspect.cleandoc(self.help or "").partition(_EXAMPLES)
        self.format_usage(ctx, formatter)
        formatter.write_paragraph()
        formatter.write_text(description)
        self.format_options(ctx, formatter)
        formatter.write(f"\n{heading.lstrip()}{examples}\n")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {_MAIN_SECTION: []}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                section = param.section if isinstance(param, Option) else _MAIN_SECTION
                sections.setdefault(section, []).append(record)
        for section, records in sections.items():
            with formatter.section(section):
                formatter.write_dl(records)
