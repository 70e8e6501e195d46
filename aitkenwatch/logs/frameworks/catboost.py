"""CatBoost, which logs to `catboost_info/`."""

import re
from dataclasses import replace

from aitkenwatch.logs.frameworks.boosting import Booster
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts


class CatBoost(Booster):
    config_names = ("catboost_training",)
    console_marks = (":\tlearn: ",)
    round_line = re.compile(r"(?<!\d)(?P<round>\d{1,9}):\t(?P<values>learn: .*)")

    def plain_values(self, values: str) -> str:
        """They are of the chosen metric, which may rise or fall, so their bare names stay guesses."""
        return values.partition("\tbest: ")[0]

    def config_part(self, file_name: str, text: str) -> str | None:
        """Its file opens with `meta`, and then grows by a line each iteration."""
        if file_name != "catboost_training.json":
            return None
        meta, iterations, _ = text.partition('"iterations":')
        return meta.rstrip().removesuffix(",") + "}" if iterations else None

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        iterations = config.at(("meta",), "iteration_count").positive
        return replace(facts, steps=iterations) if iterations else facts
