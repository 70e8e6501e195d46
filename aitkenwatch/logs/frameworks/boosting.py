"""What XGBoost, LightGBM and CatBoost share: a line for each round, and one fit after another in the same output."""

import re
from abc import ABC, abstractmethod

from aitkenwatch.logs.frameworks.framework import Framework


class Booster(Framework, ABC):
    round_line: re.Pattern[str]
    """Has the groups `round` and `values`."""
    unnamed_set: re.Pattern[str] | None = None
    """The stem of the names that it gives to evaluation sets, before their numbers."""
    closing_words: str | None = None
    """After a line with these, it prints its best round again."""

    def __init__(self) -> None:
        self._fit = 0
        self._round = -1
        self._repeats_a_round = False

    @abstractmethod
    def plain_values(self, values: str) -> str:
        """A round's values, reworded."""

    def plain_console(self, text: str) -> str:
        if not (self.round_line.search(text) or (self.closing_words and self.closing_words in text)):
            return text
        return "\n".join(map(self._plain_line, text.split("\n")))

    def _plain_line(self, line: str) -> str:
        found = self.round_line.search(line)
        if found is None:
            self._repeats_a_round |= self.closing_words is not None and self.closing_words in line
            return line
        if self._repeats_a_round:
            self._repeats_a_round = False
            return ""
        number = int(found["round"])
        # The last round may be printed twice.
        self._fit += number < self._round
        self._round = number
        return f"fit {self._fit}, round {number}: {self.plain_values(self._with_one_validation_set(found['values']))}"

    def _with_one_validation_set(self, values: str) -> str:
        """By custom the sets are given as `[training, validation]`, and early stopping watches the last."""
        sets = list(self.unnamed_set.finditer(values)) if self.unnamed_set else []
        for earlier in reversed(sets):
            if earlier["number"] != sets[-1]["number"] and not values.startswith("train"):
                values = f"{values[: earlier.start()]}train_{earlier['number']}{values[earlier.end() :]}"
        return values
