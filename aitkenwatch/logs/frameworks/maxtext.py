"""MaxText, which prints `completed step: 10, ..., loss: 3.5` and `eval metrics after step: 10, loss=3.6`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_EVALUATION_BATCH = re.compile(r"Completed eval step.*")
"""Its step counts the batches of one evaluation."""
_OLDER_EVALUATION = "average loss after step="


class MaxText(Framework):
    console_marks = ("Completed eval step", _OLDER_EVALUATION, "Config param ")

    def plain_console(self, text: str) -> str:
        text = text.replace(_OLDER_EVALUATION, "eval metrics after step: ").replace("Config param ", "| ")
        return _EVALUATION_BATCH.sub("", text)
