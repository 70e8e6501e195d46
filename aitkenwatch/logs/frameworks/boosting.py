"""What XGBoost, LightGBM and CatBoost share: a line for each round, and one fit after another in the same output."""

import re
from abc import ABC, abstractmethod

from aitkenwatch.logs.frameworks.framework import Framework


class Booster(Framework, ABC):
    mark: str
    """Something that every line of a round holds."""
    round_line: re.Pattern[str]
    """Has the groups `round` and `values`."""
    unnamed_set: re.Pattern[str] | None = None
    """The stem of the names that it gives to evaluation sets, before their numbers."""
    closing_words: tuple[str, ...] = ()
    """After a line with one of these, it prints its best round again."""

    def __init__(self) -> None:
        self._fit = 0
        self._round = -1
        self._repeats_a_round = False

    @abstractmethod
    def plain_values(self, values: str) -> str:
        """A round's values, reworded."""

    def plain_console(self, text: str) -> str:
        if self.mark in text or self._repeats_a_round or any(words in text for words in self.closing_words):
            return "\n".join(map(self._plain_line, text.split("\n")))
        return text

    def _plain_line(self, line: str) -> str:
        if not line:
            return line
        is_a_repeat = self._repeats_a_round
        self._repeats_a_round = any(words in line for words in self.closing_words)
        found = self.round_line.search(line) if self.mark in line else None
        if found is None:
            return line
        if is_a_repeat:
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
