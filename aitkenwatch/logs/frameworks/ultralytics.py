"""Ultralytics, and YOLOv5 before it."""

from dataclasses import replace

from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts


class Ultralytics(Framework):
    config_names = ("opt",)

    def is_from_validation(self, name: str) -> bool:
        return name.startswith("metrics/")

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        for cosine in config.named("cos_lr"):
            facts = replace(facts, schedule="cosine" if cosine.flag else "linear")
            # A number of hours overrides the epochs, and may make the run longer or shorter.
            if config.at(cosine.section, "time").is_set:
                facts = facts.without_plan()
        return facts
