"""XGBoost, whose rounds are like `[12]<tab>validation_0-rmse:0.52<tab>validation_1-rmse:0.61`."""

import re

from aitkenwatch.logs.frameworks.boosting import Booster

_SPREAD = re.compile(r"(?<=\d)\+[\d.]++")
"""`cv` adds each value's standard deviation."""


class XGBoost(Booster):
    round_line = re.compile(r"\[(?P<round>\d{1,9})\]\t(?P<values>\w++-[\w@.-]++:\S.*)")
    unnamed_set = re.compile(r"\bvalidation_(?P<number>\d++)")
    closing_words = "Stopping. Best"
    console_marks = ("]\t", closing_words)

    def plain_values(self, values: str) -> str:
        return _SPREAD.sub("", values)
