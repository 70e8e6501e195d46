"""Keeps our errors out of the training, and tells its owner about them."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from aitkenwatch.logs.params.secrets import masked

logger = logging.getLogger(__name__)

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_reported: set[tuple[str, type]] = set()
"""An error may come back at every step, and is worth one line."""


def say(sentence: str) -> None:
    """It prints, because a trainer's logging is often silenced, and a warning may be set to raise."""
    text = "".join(letter if letter.isprintable() else " " for letter in masked(sentence))
    with suppress(OSError, ValueError):
        print(f"aitkenwatch: {text}", file=sys.stderr, flush=True)


def guarded(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result | None]:
    """The function returns None in place of raising."""

    @wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result | None:
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            place = getattr(function, "__qualname__", "a callback")
            if (place, type(error)) not in _reported:
                _reported.add((place, type(error)))
                logger.debug("error in %s", place, exc_info=True)
                say(f"Ignored an error in {place}: {type(error).__name__}: {error}")
            return None

    return call
