"""ESPnet, which prints `3epoch:train:1-100batch: ...` and then `3epoch results: [train] ..., [valid] ...`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_BATCHES = re.compile(r"epoch:train:\d++-(\d++)batch:")
_RESULTS = "epoch results: [train] "
_TRAINING_NAME = re.compile(r"(?<![\w/])(?=\w++=)")


def _plain_results(line: str) -> str:
    """The epoch's means get names of their own, apart from those of the batches."""
    start, found, values = line.partition(_RESULTS)
    if not found:
        return line
    training, separator, rest = values.partition("[")
    return f"{start}epoch | {_TRAINING_NAME.sub('train_', training)}{separator}{rest.partition('[att_plot]')[0]}"


class Espnet(Framework):
    console_marks = ("epoch:train:", _RESULTS)

    def plain_console(self, text: str) -> str:
        text = _BATCHES.sub(r"epoch | batch \1 |", text)
        return "\n".join(map(_plain_results, text.split("\n")))
