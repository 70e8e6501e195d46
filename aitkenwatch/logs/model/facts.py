"""What a log or a config says about a run as a whole."""

from dataclasses import dataclass, field, replace
from typing import Literal

from aitkenwatch.logs.model.config import NO_CONFIG, Config

Mode = Literal["min", "max"]
EndsAt = Literal["the first", "either"]
_MOST_CONFIGS = 8
"""Chosen: more than a run has sources of settings. A job may log its config again at each epoch."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    steps: float | None = None
    """The planned number of steps."""
    epochs: float | None = None
    """The planned number of epochs."""
    ends_at: EndsAt | None = None
    """Where the steps and the epochs are separate limits: which of them ends the run. None if they agree."""
    last_step: float | None = None
    """The plan as the last step that will be logged, where `steps` is a count."""
    schedule: str | None = None
    """The shape of the learning rate."""
    finished: bool = False
    crash: str | None = None
    """If its output ends in an error or a scheduler's kill: the cause, as a short quotation with no secret in it."""
    crash_was_caught: bool = False
    """Whether that error was printed by code that had caught it, and so may have gone on."""
    warm_up_steps: float | None = None
    warm_up_epochs: float | None = None
    selected_by: str | None = None
    """The metric that checkpoints are selected by, such as `eval_f1`. A log may join its words in another way."""
    selected_mode: Mode | None = None
    """Its direction, where that is stated."""
    cut_short: bool = False
    """Whether its tracker says that it was ended early on purpose, as a pruned trial is."""
    config: Config = field(default=NO_CONFIG, compare=False, repr=False)
    """The settings that these facts were read from."""
    earlier_configs: tuple[Config, ...] = field(default=(), compare=False, repr=False)
    """Those of the facts that were overlaid. They may hold params that the last does not."""

    def overlaid(self, other: "Facts") -> "Facts":
        """These facts, with whatever the other states in their place."""
        if other is NO_FACTS:
            return self
        if self is NO_FACTS:
            return other
        stated = {name: value for name, value in vars(other).items() if value}
        if other.selected_by not in (None, self.selected_by):
            stated["selected_mode"] = other.selected_mode
        if other.steps and other.epochs:
            stated["ends_at"] = other.ends_at
        if self.config and other.config:
            stated["earlier_configs"] = (*self.earlier_configs, self.config, *other.earlier_configs)[-_MOST_CONFIGS:]
        return replace(self, **stated)

    def without_plan(self) -> "Facts":
        return replace(self, steps=None, epochs=None, ends_at=None)


NO_FACTS = Facts()
