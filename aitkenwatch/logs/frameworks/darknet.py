"""Darknet, which prints `12: 3.5, 3.9 avg loss, 0.001 rate, 2.0 seconds, 768 images`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_AVERAGE_AND_RATE = re.compile(r" avg(?: loss)?, ([\d.]++) rate,")
_ONE_LAYER = re.compile(r"(?m)^(?:v3 \(\w++ loss, |Region (?:\d++ )?Avg ).*")
"""Each detection layer reports on each part of a batch, with a `total_loss` that is only its own."""


class Darknet(Framework):
    console_marks = (" rate, ", "Region ")

    def plain_console(self, text: str) -> str:
        return _AVERAGE_AND_RATE.sub(r" avg loss, lr \1,", _ONE_LAYER.sub("", text))
