"""llm.c, whose log file has lines like `s:10 trl:3.5`, `s:10 tel:3.6` and `s:10 eval:0.25`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_ACCURACY = re.compile(r"(\ns:\d++ eval):")
"""Its `eval` is the accuracy on HellaSwag, where anyone else's is a loss."""


class LlmC(Framework):
    console_marks = ("\ns:",)

    def plain_console(self, text: str) -> str:
        lines = _ACCURACY.sub(r"\1 accuracy:", "\n" + text)
        return lines.replace("\ns:", "\nstep:").removeprefix("\n")
