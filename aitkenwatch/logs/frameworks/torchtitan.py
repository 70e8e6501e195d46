"""torchtitan, whose one scheduler warms up, holds, and then decays for a share of the run."""

from dataclasses import replace

from aitkenwatch.logs.config.schedules import shape_of
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts


class Torchtitan(Framework):
    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        for section in config.sections_with("decay_type", "decay_ratio"):
            if section[-1:] != ("lr_scheduler",):
                continue
            decaying_share = config.at(section, "decay_ratio").number
            schedule: str | None
            if config.at(section, "total_steps").positive not in (None, facts.steps):
                # The schedule has been given a length of its own.
                schedule = None
            elif decaying_share == 0:
                schedule = "constant"
            elif decaying_share is not None and decaying_share < 1:
                schedule = "wsd"
            else:
                schedule = shape_of(config.at(section, "decay_type").text or "linear")
            facts = replace(facts, schedule=schedule)
        return facts
