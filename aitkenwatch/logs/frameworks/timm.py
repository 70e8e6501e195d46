"""The training script of timm."""

import math
import re
from dataclasses import replace

from aitkenwatch.logs.config.selection import mode_of
from aitkenwatch.logs.frameworks.framework import Framework
from aitkenwatch.logs.model.checkpoints import SavedAt
from aitkenwatch.logs.model.config import Config, Section
from aitkenwatch.logs.model.facts import Facts

_BEFORE_THE_EPOCH = re.compile(r"Train(?<![\w/@.-]Train)(?=:? *+\d++ *+\[)")
"""In `Train: 3 [ 50/390]`, 3 is the epoch."""
_MARKS = ("sched", "cooldown_epochs", "lr_cycle_limit")
_DEIT_MARKS = ("repeated_aug", "unscale_lr", "distillation_type")
"""DeiT and its descendants take timm's options and scheduler, but train for `epochs` whatever those say."""
_WITH_CYCLES = ("cosine", "tanh", "poly")
_WITH_COOL_DOWN = (*_WITH_CYCLES, "wsd", "rsqrt")
_CHECKPOINT = re.compile(r"checkpoint-(\d+)\.pth\.tar")


def _cycles_length(epochs: float, cycles: float, growth: float) -> float | None:
    if growth == 1:
        return epochs * cycles
    try:
        return math.floor(epochs * (math.pow(growth, cycles) - 1) / (growth - 1))
    except OverflowError:
        return None


def _scheduled_epochs(epochs: float, config: Config, section: Section) -> float | None:
    """The length that `create_scheduler_v2` returns, which is what the script trains for."""

    def number(key: str, default: float) -> float:
        return config.at(section, key).positive or default

    scheduler = config.at(section, "sched").value or "cosine"
    length: float | None = epochs
    if scheduler in _WITH_CYCLES:
        length = _cycles_length(epochs, cycles=number("lr_cycle_limit", 1), growth=number("lr_cycle_mul", 1))
    if length is None:
        return None
    if config.at(section, "warmup_prefix").flag:
        length += number("warmup_epochs", 0)
    if scheduler in _WITH_COOL_DOWN:
        length += number("cooldown_epochs", 0)
    return length


class Timm(Framework):
    console_marks = ("Train",)

    def plain_console(self, text: str) -> str:
        return _BEFORE_THE_EPOCH.sub("Train epoch", text)

    def amended_facts(self, facts: Facts, config: Config) -> Facts:
        for section in config.sections_with(*_MARKS):
            if config.at(section, "epochs").is_set:
                facts = self._with_arguments(facts, config, section)
                break
        # The script prints what it has worked out.
        printed = config.at((), "scheduled_epochs").positive
        return replace(facts, epochs=printed) if printed else facts

    @staticmethod
    def _with_arguments(facts: Facts, config: Config, section: Section) -> Facts:
        if config.has(*_DEIT_MARKS):
            return facts
        if facts.epochs:
            facts = replace(facts, epochs=_scheduled_epochs(facts.epochs, config, section))
        cycles = config.at(section, "lr_cycle_limit").positive or 1
        if cycles > 1 and config.at(section, "sched").value in _WITH_CYCLES:
            facts = replace(facts, schedule="restarts")
        metric = config.at(section, "eval_metric").text
        if metric:
            facts = replace(facts, selected_by=f"eval_{metric}", selected_mode=mode_of(metric != "loss"))
        return facts

    def saved_at(self, folder: str, name: str) -> SavedAt | None:
        if name == "last.pth.tar":
            return SavedAt(is_last=True, follows_every_point=True)
        found = _CHECKPOINT.fullmatch(name)
        return SavedAt(epoch=float(found[1]), first_epoch="as logged") if found else None
