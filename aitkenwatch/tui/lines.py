"""Lines that several panels draw. The sizes are in cells, and chosen by eye with 80x24 as the design."""

import textwrap

from rich.text import Text

from aitkenwatch.views.names import shortened
from aitkenwatch.views.words import plain

WIDE_WIDTH = 76
LEAST_WRAP_WIDTH = 10
LEAST_RULE_TITLE_WIDTH = 24


def wrapped(sentence: str, width: int, style: str = "") -> list[Text]:
    return [Text(f" {line}", style) for line in textwrap.wrap(plain(sentence), max(width - 2, LEAST_WRAP_WIDTH))]


def rule(title: str, width: int, right: Text | None = None) -> Text:
    if right is None or len(right) + LEAST_RULE_TITLE_WIDTH > width:
        right = Text()
    left = Text.assemble(("─ ", "dim"), (shortened(title, width - len(right) - 5), "bold"), " ")
    return Text.assemble(left, ("─" * (width - left.cell_len - right.cell_len), "dim"), right)


def indented(lines: list[Text]) -> list[Text]:
    return [Text.assemble(" ", line) for line in lines]
