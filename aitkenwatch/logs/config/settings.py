"""Finds the plan and the schedule in config text: YAML, JSON, TOML, Python or a printed dict, never executed."""

import re
from collections import defaultdict

from aitkenwatch.logs.model.facts import Facts

_STEP_KEYS = (
    "total_steps",
    "max_steps",
    "max_iters",
    "max_update",
    "max_train_steps",
    "num_training_steps",
    "num_train_steps",
    "train_steps",
    "training_steps",
    "train_iters",
    "iteration_count",
    "total_timesteps",
)
_DOUBTFUL_STEP_KEYS = ("max_iter", "total_iters", "total_iter", "num_iterations")
"""Also the names of a warm-up's length and of an inner solver's limit, so they count only where nothing else does."""
_EPOCH_KEYS = (
    "epochs",
    "max_epochs",
    "num_epochs",
    "n_epochs",
    "nb_epochs",
    "num_train_epochs",
    "max_epoch",
    "total_epochs",
)
_SCHEDULE_KEYS = (
    "lr_scheduler_type",
    "lr_scheduler_name",
    "lr_scheduler",
    "lr_schedule",
    "scheduler",
    "sched",
    "lr_decay_style",
)
_WARM_UP_KEYS = ("warmup_steps", "warmup_iters", "warmup_updates", "num_warmup_steps", "lr_warmup_iters")
_OTHER_KEYS = (
    "warmup_epochs",
    "cooldown_epochs",
    "cos_lr",
    "time",
    "last_step",
    "finished",
    "lifecycle_stage",
    "status",
)
_KEYS = (*_STEP_KEYS, *_DOUBTFUL_STEP_KEYS, *_EPOCH_KEYS, *_SCHEDULE_KEYS, *_WARM_UP_KEYS, *_OTHER_KEYS)
_SETTING = re.compile(
    rf"""
    (?<![\w/-]) (?P<flag>--)? (?P<key>{"|".join(key.replace("_", "[_-]") for key in _KEYS)}) ["']?
    (?: [ \t]* (?: [:=] | \.\.++ ) | (?(flag) [ ] | (?!) ) ) \s*+   # `key: 5`, Megatron's `key ... 5`, or `--key 5`
    (?: \{{? \s*+ "? (?:value|name|type|_target_) "? : \s*+ )?      # a mapping that wraps the value
    (?: ["'] [ ]* )? (?P<value> (?> \d{{1,3}} (?:,\d{{3}})+ | [\w.+-]+ ) )
    (?! [\w.+-] | [ \t]* [*/+] | "? : )                             # not part of a sum, nor the next key
    """,
    re.VERBOSE,
)
_COMMENTED_OUT = re.compile(r"(?m)^[ \t]*#.*")
_OTHER_PHASE = re.compile(r"(warm.?up|cooldown|patience|stopping|decay|every|freeze|pretrain|remaining|start)[ .]$")
"""Before a key, as in `warmup epochs: 5`, these make it the length of something else."""
_SCHEDULES = {
    "restart": None,
    "stable": "wsd",
    "wsd": "wsd",
    "cos": "cosine",
    "linearlr": None,
    "linear_warm": None,
    "linearwarm": None,
    "linear": "linear",
    "step": "step",
    "const": "constant",
}
"""By the first part that a name holds. `LinearLR` is as often a warm-up as a decay."""


class Settings:
    """Every value that a text gives each key. A wrong plan can cause a wrong stop, so values must agree to count."""

    def __init__(self, text: str) -> None:
        self._values: defaultdict[str, set[str]] = defaultdict(set)
        text = _COMMENTED_OUT.sub("", text.lower())
        for found in _SETTING.finditer(text):
            if not _OTHER_PHASE.search(text, max(found.start() - 12, 0), found.start()):
                self._values[found["key"].replace("-", "_")].add(found["value"])

    def values(self, *keys: str) -> set[str]:
        return {value for key in keys for value in self._values.get(key, ())}

    def numbers(self, *keys: str) -> set[float]:
        return set(filter(None, map(_positive, self.values(*keys))))

    def number(self, *keys: str) -> float | None:
        return numbers.pop() if len(numbers := self.numbers(*keys)) == 1 else None


def _positive(text: str) -> float | None:
    try:
        number = float(text.replace(",", ""))
    except ValueError:
        return None
    return number if 0 < number < 1e15 else None


def _steps(settings: Settings) -> float | None:
    stated = settings.numbers(*_STEP_KEYS, *_EPOCH_KEYS)
    return settings.number(*_STEP_KEYS) if stated else settings.number(*_DOUBTFUL_STEP_KEYS)


def _schedule(settings: Settings) -> str | None:
    names = settings.values(*_SCHEDULE_KEYS)
    parts = {next((part for part in _SCHEDULES if part in name), None) for name in names}
    shapes = {_SCHEDULES[part] for part in parts if part}
    return shapes.pop() if len(shapes) == 1 else None


def usual_facts(settings: Settings) -> Facts:
    """What the keys mean where no framework gives them a meaning of its own."""
    return Facts(
        steps=_steps(settings),
        epochs=settings.number(*_EPOCH_KEYS),
        last_step=settings.number("last_step"),
        schedule=_schedule(settings),
        finished=settings.values("finished") == {"true"},
        warm_up_steps=settings.number(*_WARM_UP_KEYS),
        warm_up_epochs=settings.number("warmup_epochs"),
    )
