"""LitGPT, which prints `Epoch 1 | iter 8 step 2 | loss train: 1.2, val: 1.3 |` and `iter 8: val loss 1.3`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_STEP_AND_LOSSES = re.compile(r" step \d++ (\| loss train: [^,\n]{1,20}+), val: \S++")


class LitGpt(Framework):
    console_marks = ("| loss train: ",)

    def plain_console(self, text: str) -> str:
        """Evaluations are placed by `iter` alone, and `val` only repeats the latest."""
        return _STEP_AND_LOSSES.sub(r" \1", text)
