"""Ultralytics, and YOLOv5 before it."""

from dataclasses import replace

from aitkenwatch.logs.config.settings import Settings
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.facts import Facts


class Ultralytics(Framework):
    config_names = ("opt",)

    def is_from_validation(self, name: str) -> bool:
        return name.startswith("metrics/")

    def amended_facts(self, facts: Facts, settings: Settings) -> Facts:
        cosine = settings.values("cos_lr")
        if not cosine:
            return facts
        # A time limit overrides the epochs.
        epochs = None if settings.number("time") else facts.epochs
        return replace(facts, epochs=epochs, schedule="cosine" if "true" in cosine else "linear")
