"""fairseq, which prints its whole config on its first line."""

from dataclasses import replace

from aitkenwatch.logs.config.selection import mode_of
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts


class Fairseq(Framework):
    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        if any(hours.is_set for hours in config.named("stop_time_hours")):
            facts = facts.without_plan()
        for metric in config.named("best_checkpoint_metric"):
            if metric.text:
                is_maximised = config.at(metric.section, "maximize_best_checkpoint_metric").flag
                facts = replace(facts, selected_by=f"valid_{metric.text}", selected_mode=mode_of(is_maximised))
        return facts
