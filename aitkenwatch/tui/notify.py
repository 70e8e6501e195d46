"""A desktop notification through the terminal. The bell is what gets through everywhere; this is a bonus."""

import os
from typing import Any

from textual.app import App

from aitkenwatch.views.words import plain

MOST_CHARACTERS = 200
"""About what a desktop pop-up shows."""


def notify_terminal(app: App[Any], message: str) -> None:
    # A semicolon would end the field.
    text = plain(message).replace(";", ",")[:MOST_CHARACTERS]
    terminal = os.environ.get("TERM", "")
    if "kitty" in terminal:
        code = f"\x1b]99;;aitkenwatch: {text}\a"
    elif "foot" in terminal or "rxvt" in terminal:
        code = f"\x1b]777;notify;aitkenwatch;{text}\a"
    else:
        code = f"\x1b]9;aitkenwatch: {text}\a"
    if "TMUX" in os.environ:
        code = f"\x1bPtmux;\x1b{code}\x1b\\"
    # Textual swallows `print`, and has no public way to send a code of one's own.
    if app._driver is not None and not app.is_headless:
        app._driver.write(code)
