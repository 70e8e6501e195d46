"""The training script of timm."""

import re
from dataclasses import replace

from aitkenwatch.logs.config.settings import Settings
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.facts import Facts

_BEFORE_THE_EPOCH = re.compile(r"Train(?<![\w/@.-]Train)(?=:? *+\d++ *+\[)")
"""In `Train: 3 [ 50/390]`, 3 is the epoch."""


class Timm(Framework):
    def plain_console(self, text: str) -> str:
        return _BEFORE_THE_EPOCH.sub("Train epoch", text)

    def amended_facts(self, facts: Facts, settings: Settings) -> Facts:
        cool_down = settings.number("cooldown_epochs")
        if facts.epochs and cool_down:
            return replace(facts, epochs=facts.epochs + cool_down)
        return facts
