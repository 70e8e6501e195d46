"""Where a run's stated warm-up ends, on the axis that its sweep is ranked on."""

import math
from collections.abc import Sequence

from aitkenwatch.logs import Run
from aitkenwatch.logs.config.schedules import WarmUp, warm_up_in
from aitkenwatch.logs.model.config import Config, Setting
from aitkenwatch.logs.model.names import Kind
from aitkenwatch.logs.params import naming_of


def stated_warm_up(configs: Sequence[Config], location: str) -> WarmUp:
    """By a run's configs or, if they state none, by its path."""
    configured = warm_up_in(Config(setting for config in configs for setting in config.settings))
    if configured.is_stated:
        return configured
    named = naming_of(location).params.items()
    return warm_up_in(Config(Setting((), name.rpartition(".")[2], param.value) for name, param in named))


def _steps_per_epoch(stated: WarmUp, run: Run) -> float | None:
    facts = run.facts
    if facts.steps and facts.epochs and facts.ends_at is None:
        return facts.steps / facts.epochs
    return stated.steps_per_epoch


def _logs_a_moving_rate(run: Run) -> bool:
    """A rate that never moves may be the configured peak, printed again and again."""
    return any(it.kind is Kind.RATE and len(it) > 1 and it.value[0] != it.value[-1] for it in run.series.values())


def warm_up_end(stated: WarmUp, run: Run, unit: str, plan: float | None) -> float:
    """0 if there is none, or the logged rate shows it. Infinite if it cannot be placed: the run may still be in it."""
    steps, epochs = run.facts.warm_up_steps or stated.steps, run.facts.warm_up_epochs or stated.epochs
    if own := {"step": steps, "epoch": epochs}.get(unit):
        return own
    if plan and stated.share:
        return stated.share * plan
    if plan and epochs and run.facts.epochs:
        return epochs / run.facts.epochs * plan
    if per_epoch := _steps_per_epoch(stated, run):
        if steps and unit == "epoch":
            return steps / per_epoch
        if epochs and unit == "step":
            return epochs * per_epoch
    is_stated = stated.is_stated or steps or epochs
    return math.inf if is_stated and not _logs_a_moving_rate(run) else 0.0
