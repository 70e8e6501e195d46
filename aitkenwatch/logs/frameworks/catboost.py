"""CatBoost, which logs to `catboost_info/`."""

from dataclasses import replace

from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts


class CatBoost(Framework):
    config_names = ("catboost_training",)

    def config_part(self, file_name: str, text: str) -> str | None:
        """Its file opens with `meta`, and then grows by a line each iteration."""
        if file_name != "catboost_training.json":
            return None
        meta, iterations, _ = text.partition('"iterations":')
        return meta.rstrip().removesuffix(",") + "}" if iterations else None

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        iterations = config.at(("meta",), "iteration_count").positive
        return replace(facts, steps=iterations) if iterations else facts
