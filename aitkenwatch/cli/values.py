"""Turns the text of an option into its value. Click shows a ValueError as a usage error."""

import math
import re
from pathlib import Path

import click

# Whether a path can be read is for the command to say, since one bad path must not hide the others.
LOG_PATH = click.Path(readable=False)
FILE_PATH = click.Path(readable=False, path_type=Path)


def real(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(f"must be a finite number, not {text!r}")
    return value


def positive(text: str) -> float:
    value = real(text)
    if value <= 0:
        raise ValueError(f"must be above 0, not {text!r}")
    return value


def natural(text: str) -> int:
    value = int(text)
    if value < 0:
        raise ValueError(f"must not be negative, not {text!r}")
    return value


def count(text: str) -> int:
    value = int(text)
    positive(text)
    return value


def name_or_path(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def line_pattern(text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise ValueError(str(error)) from None
    # Unnamed groups will do for a loss alone, or a step and a loss.
    if not pattern.groupindex and pattern.groups not in (1, 2):
        raise ValueError(r"needs named groups, as in 'it (?P<step>\d+) L=(?P<loss>\S+)'")
    return pattern
