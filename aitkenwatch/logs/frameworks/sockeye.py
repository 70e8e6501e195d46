"""Sockeye, which prints `E=1 B=50 ... ppl=9.1` and `Checkpoint [3]<tab>Validation-ppl=8.5`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_EPOCH_AND_BATCH = re.compile(r"\] E=(\d++) B=(\d++)\t")
_CHECKPOINT = re.compile(r"Checkpoint \[\d++\]\t(?=Train-|Validation-)")
"""These lines are evaluations, and no news of a saved file."""


class Sockeye(Framework):
    console_marks = ("] E=", "Checkpoint [0]\t")

    def plain_console(self, text: str) -> str:
        return _CHECKPOINT.sub("", _EPOCH_AND_BATCH.sub(r"] epoch \1 step \2\t", text))
