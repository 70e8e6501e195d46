"""Finds the plan and the schedule in config text: YAML, JSON, TOML, Python or a printed dict, never executed."""

import re

from aitkenwatch.logs.track import Facts

_STEP_KEYS = (
    "total_steps", "max_steps", "max_iters", "max_iter", "max_update", "max_train_steps", "num_training_steps",
    "num_train_steps", "train_steps", "training_steps", "train_iters", "total_iters", "num_iterations",
    "iteration_count", "total_timesteps",
)  # fmt: skip
_EPOCH_KEYS = ("epochs", "max_epochs", "num_epochs", "n_epochs", "num_train_epochs", "max_epoch", "total_epochs")
_SCHEDULE_KEYS = ("lr_scheduler_type", "lr_scheduler", "lr_schedule", "scheduler", "sched", "lr_decay_style")
_WARM_UP_KEYS = ("warmup_steps", "warmup_iters", "warmup_updates", "num_warmup_steps")
_KEYS = (
    *_STEP_KEYS,
    *_EPOCH_KEYS,
    *_SCHEDULE_KEYS,
    "cooldown_epochs",
    "cos_lr",
    "time",
    "last_step",
    "finished",
    *_WARM_UP_KEYS,
    "warmup_epochs",
)
_SETTING = re.compile(
    rf"""(?<![\w/-])(?:--)?({"|".join(_KEYS)})["']?[ \t]*(?:[:=]|\.\.+)\s*(?:\{{?\s*"?value"?:\s*)?["']?([\w.+-]+)"""
    r"(?![\w.+-]|[ \t]*[*/])"
)
_SCHEDULES = {"stable": "wsd", "wsd": "wsd", "cos": "cosine", "linear": "linear", "step": "step", "const": "constant"}


def _positive(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 < number < 1e15 else None


def facts_in(text: str) -> Facts:
    """A wrong plan can cause a wrong stop, so a key that is given different values is left out."""
    found: dict[str, set[str]] = {}
    for key, value in _SETTING.findall(text):
        found.setdefault(key, set()).add(value.lower())

    def number(*keys: str) -> float | None:
        for key in keys:
            if len(values := {_positive(value) for value in found.get(key, ())} - {None}) == 1:
                return values.pop()
        return None

    epochs = number(*_EPOCH_KEYS)
    if epochs:
        epochs += number("cooldown_epochs") or 0
    named = " ".join(value for key in _SCHEDULE_KEYS for value in sorted(found.get(key, ())))
    schedule = next((name for part, name in _SCHEDULES.items() if part in named), None)
    if "restart" in named:
        schedule = None
    if "cos_lr" in found:
        schedule = "cosine" if "true" in found["cos_lr"] else "linear"
        # Ultralytics lets a time limit override the epochs.
        epochs = None if number("time") else epochs
    return Facts(
        number(*_STEP_KEYS),
        epochs,
        number("last_step"),
        schedule,
        found.get("finished") == {"true"},
        number(*_WARM_UP_KEYS),
        number("warmup_epochs"),
    )


def facts_of(settings: dict[str, object]) -> Facts:
    return facts_in("\n".join(f"{key}: {value}" for key, value in settings.items()))
