"""Marian, which prints `Ep. 1 : Up. 1000 : Sen. 51,234 : Cost 5.2 : Time 81.2s : L.r. 3e-04`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_UPDATE = " : Up. "
_COST = re.compile(r"( : Sen\. [\d,]++ : )Cost ")
"""Its cost is the loss that it minimises."""


class Marian(Framework):
    console_marks = (_UPDATE,)

    def plain_console(self, text: str) -> str:
        return "\n".join(self._plain_line(line) if _UPDATE in line else line for line in text.split("\n"))

    @staticmethod
    def _plain_line(line: str) -> str:
        return _COST.sub(r"\1loss ", line).replace(_UPDATE, " : step ").replace(" : L.r. ", " : lr ")
