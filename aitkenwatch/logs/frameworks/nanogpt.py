"""nanoGPT, which prints its config file and then each option that overrides it."""

from dataclasses import replace

from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts

_OVERRIDES = ("overriding",)


class NanoGpt(Framework):
    console_marks = ("Overriding: ",)

    def plain_console(self, text: str) -> str:
        """Puts the overrides in a section of their own."""
        return text.replace("Overriding: ", "overriding.")

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        override = config.at(_OVERRIDES, "max_iters")
        if override.is_set:
            facts = replace(facts, steps=override.positive)
        if facts.steps and config.has("max_iters") and config.has("lr_decay_iters") and config.has("block_size"):
            # It counts from 0 up to and including `max_iters`.
            facts = replace(facts, last_step=facts.steps)
        return facts
