"""The shape that a config gives the learning rate, and its warm-up."""

import re
from typing import NamedTuple

from aitkenwatch.logs.config.lengths import Length
from aitkenwatch.logs.config.sections import is_foreign
from aitkenwatch.logs.model.config import Config, Setting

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
_WARM_UP_SHARES = ("warmup_ratio", "warmup_proportion", "warmup_fraction", "warmup_frac", "lr_warmup_fraction")
_WARM_UP = re.compile(r"warm_?up")
_NO_LENGTH = re.compile(r"(?:lr|rate|factor|momentum|start|init|decay|multiplier)$")
"""Of a warm-up's other settings, such as the rate that it starts from."""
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


def _warm_up_share(config: Config) -> float | None:
    """A count of steps overrules a ratio. Beside `warmup_iters`, MMCV's `warmup_ratio` is a share of the rate."""
    share = _agreed(config, *_WARM_UP_STEPS) or _agreed(config, *_WARM_UP_SHARES)
    return share if share and share < 1 else None


def warm_up_steps_in(config: Config, length: Length) -> float | None:
    if share := _warm_up_share(config):
        return share * length.steps if length.steps else None
    return _agreed(config, *_WARM_UP_STEPS)


def warm_up_epochs_in(config: Config) -> float | None:
    return _agreed(config, "warmup_epochs")


class WarmUp(NamedTuple):
    """All that a config says of it. It may be stated in words that give no length."""

    is_stated: bool
    share: float | None
    steps: float | None
    epochs: float | None
    steps_per_epoch: float | None


def _states_a_warm_up(setting: Setting) -> bool:
    if not _WARM_UP.search(" ".join((*setting.section, setting.key))) or is_foreign(setting.section):
        return False
    return setting.positive is not None and not _NO_LENGTH.search(setting.key)


def warm_up_in(config: Config) -> WarmUp:
    return WarmUp(
        is_stated=any(map(_states_a_warm_up, config.settings)),
        share=_warm_up_share(config),
        steps=warm_up_steps_in(config, Length()),
        epochs=warm_up_epochs_in(config),
        steps_per_epoch=_agreed(config, "steps_per_epoch"),
    )
