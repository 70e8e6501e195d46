"""Sentences beside their topics, as the screen's notes and `explain` set them."""

import textwrap

from rich.text import Text

from aitkenwatch.views.words import plain

# Sizes in cells, chosen by eye.
_TOPIC_WIDTH = 10
_LEAST_WRAP_WIDTH = 10


def labelled(topic: str, sentence: str, width: int, style: str = "") -> list[Text]:
    """A sentence that wraps beside its topic. A flag or a path stays in one piece where it fits."""
    lines = textwrap.wrap(plain(sentence), max(width - _TOPIC_WIDTH, _LEAST_WRAP_WIDTH), break_on_hyphens=False)
    return [
        Text.assemble((f"{'' if index else topic:<{_TOPIC_WIDTH}}", "dim"), (line, style))
        for index, line in enumerate(lines)
    ]
