"""LightGBM, whose rounds are like `[50]<tab>training's l2: 0.52<tab>valid_1's l2: 0.61`."""

import re

from aitkenwatch.logs.frameworks.boosting import Booster

_OWN_MESSAGE = re.compile(r"\[LightGBM\] \[(?:Info|Warning|Debug)\].*")
"""Such as `Start training from score 0.5`."""
_CROSS_VALIDATED = re.compile(r"cv_agg's (?:valid |(?!train ))")


class LightGbm(Booster):
    round_line = re.compile(r"\[(?P<round>\d{1,9})\]\t(?P<values>\w++'s .*)")
    unnamed_set = re.compile(r"\bvalid_(?P<number>\d++)")
    closing_words = "est iteration is:"
    console_marks = ("]\t", "[LightGBM]", "arly stopping")

    def plain_console(self, text: str) -> str:
        return super().plain_console(_OWN_MESSAGE.sub("", text))

    def plain_values(self, values: str) -> str:
        return _CROSS_VALIDATED.sub("valid ", values).replace("cv_agg's ", "")
