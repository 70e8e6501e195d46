"""AllenNLP, which prints each metric on a line of its own, under the heading `Training | Validation`."""

import re

from aitkenwatch.logs.frameworks.framework import Framework

_ROW = re.compile(r"(?m) - ([\w-]++) ++\| ++(\S++) ++\| ++(\S++) *+$")


class AllenNlp(Framework):
    console_marks = (" - allennlp.training.",)

    def plain_console(self, text: str) -> str:
        return "\n".join(self._plain_line(line) for line in text.split("\n"))

    def _plain_line(self, line: str) -> str:
        return _ROW.sub(r" - training_\1: \2, validation_\1: \3", line) if self.console_marks[0] in line else line
