"""The shape that a config gives the learning rate, and its warm-up."""

import re

from aitkenwatch.logs.config.lengths import Length
from aitkenwatch.logs.config.sections import is_foreign
from aitkenwatch.logs.model.config import Config

_SCHEDULERS = (
    "lr_scheduler_type",
    "lr_scheduler_name",
    "lr_scheduler",
    "lr_schedule",
    "lr_policy",
    "lr_config",
    "lr_decay_style",
    "scheduler",
    "scheduler_type",
    "scheduler_name",
    "param_scheduler",
    "sched",
)
_NAME_KEYS = ("name", "type", "target", "class_path", "class_name", "policy")
"""Where a scheduler is a section, one of these names it."""
_SHAPES = {
    "restart": "restarts",
    "cyclic": "restarts",
    "onecycle": "one-cycle",
    "plateau": "plateau",
    "stable": "wsd",
    "wsd": "wsd",
    "cos": "cosine",
    # PyTorch's LinearLR and ConstantLR are as often a warm-up as the schedule.
    "linearlr": None,
    "constantlr": None,
    "linearwarm": None,
    "linear": "linear",
    "step": "step",
    "const": "constant",
}
"""By the first of these that a name holds."""
_NOT_LETTERS = re.compile(r"[^a-z]")
_WARM_UP_STEPS = ("warmup_steps", "warmup_iters", "warmup_updates", "num_warmup_steps", "lr_warmup_iters")
_SAME_LENGTH = 0.1
"""Tuned: a decay that ends within this share of the plan is the run's shape."""


def _agreed(config: Config, *keys: str) -> float | None:
    numbers = {setting.positive for setting in config.named(*keys) if not is_foreign(setting.section)} - {None}
    return numbers.pop() if len(numbers) == 1 else None


def _scheduler_names(config: Config) -> list[str]:
    named = config.named(*_SCHEDULERS)
    for setting in config.named(*_NAME_KEYS):
        owners = [name for name in setting.section if not name.isdigit()]
        if owners and owners[-1] in _SCHEDULERS:
            named.append(setting)
    return [setting.text for setting in named if setting.text and not is_foreign(setting.section)]


def shape_of(name: str) -> str | None:
    """By a scheduler's name, or the last part of its class's path."""
    letters = _NOT_LETTERS.sub("", name.rstrip(".").rpartition(".")[2].lower())
    return next((shape for part, shape in _SHAPES.items() if part in letters), None)


def schedule_in(config: Config, length: Length) -> str | None:
    shapes = set(map(shape_of, _scheduler_names(config))) - {None}
    if len(shapes) != 1:
        return None
    shape = shapes.pop()
    # PyTorch's cosine climbs again after T_max.
    period = _agreed(config, "t_max")
    if shape == "cosine" and period and 2 * period <= (length.epochs or 0):
        return "restarts"
    decay = _agreed(config, "lr_decay_iters")
    if shape in ("cosine", "linear") and decay and length.steps and abs(decay / length.steps - 1) > _SAME_LENGTH:
        return None
    return shape


def warm_up_steps_in(config: Config, length: Length) -> float | None:
    steps = _agreed(config, *_WARM_UP_STEPS)
    if steps is not None and steps < 1:
        # It is a share of the run.
        return steps * length.steps if length.steps else None
    return steps


def warm_up_epochs_in(config: Config) -> float | None:
    return _agreed(config, "warmup_epochs")
