"""How long a config says that training will be. A wrong plan can cause a wrong stop, so any doubt gives none."""

import re
from collections.abc import Callable
from typing import NamedTuple

from aitkenwatch.logs.config.sections import is_about_the_run, is_foreign, is_phase, names_training
from aitkenwatch.logs.model.config import Config, Section, Setting
from aitkenwatch.logs.model.facts import EndsAt


def _keys(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_TIMESTEPS = _keys("total_timesteps n_timesteps")
_TRAINING_STEPS = _TIMESTEPS + _keys(
    "max_train_steps num_training_steps num_train_steps train_steps training_steps train_iters total_training_steps"
)
_TRAINING_EPOCHS = _keys("num_train_epochs max_train_epochs train_epochs training_epochs")
"""These say in themselves that they are the training's."""
_STEPS = _TRAINING_STEPS + _keys("total_steps max_steps max_iters max_update max_updates")
_EPOCHS = _TRAINING_EPOCHS + _keys(
    "epochs max_epochs num_epochs n_epochs nb_epochs max_epoch total_epochs num_epoch number_of_epochs"
)
_VAGUE_STEPS = _keys("max_iter total_iters total_iter num_iterations max_iterations")
"""Also the names of a warm-up's length and of an inner solver's limit, so they count only where nothing else does."""
_BARE_STEPS = _keys("steps num_steps iters iterations")
"""These count only in a section that is named for training, and where nothing else does."""

_EPISODE_KEYS = _TIMESTEPS + _keys(
    "episodes n_episodes num_episodes max_episodes total_episodes env_id env_name gae_lambda clip_range"
)
_GYM_NAME = re.compile(r".*-v\d+")


class Length(NamedTuple):
    steps: float | None = None
    epochs: float | None = None
    ends_at: EndsAt | None = None


def _has_episodes(config: Config, section: Section) -> bool:
    """In reinforcement learning, `max_steps` may end an episode, and `n_epochs` counts passes over one rollout."""
    if any(setting.section == section for setting in config.named(*_EPISODE_KEYS)):
        return True
    return _GYM_NAME.fullmatch(config.at(section, "env").text or "") is not None


def _candidates(config: Config) -> list[Setting]:
    """The settings that state the training's length, from the surest sort that the config has."""
    sorts: tuple[tuple[tuple[str, ...], Callable[[Section], bool]], ...] = (
        (_STEPS + _EPOCHS, is_about_the_run),
        (_TRAINING_STEPS + _TRAINING_EPOCHS, lambda section: not is_foreign(section)),
        (_VAGUE_STEPS, is_about_the_run),
        (_BARE_STEPS, names_training),
    )
    for keys, counts_in in sorts:
        stated = [setting for setting in config.named(*keys) if counts_in(setting.section) and setting.is_set]
        episodic = {section for section in {it.section for it in stated} if _has_episodes(config, section)}
        stated = [it for it in stated if it.key in _TIMESTEPS or it.section not in episodic]
        if stated:
            return stated
    return []


def _ends_at(steps: list[Setting], epochs: list[Setting]) -> EndsAt | None:
    """A total is worked out from the other length, so the two agree. A limit is set apart from it."""
    if not steps or not epochs or not any(setting.key.startswith("max_") for setting in steps):
        return None
    return "the first" if all(setting.key.startswith("max_") for setting in epochs) else "either"


def length_in(config: Config) -> Length:
    stated = _candidates(config)
    sections = {setting.section for setting in stated}
    has_several_phases = len(sections) > 1 and any(map(is_phase, sections))
    if has_several_phases or any(setting.positive is None for setting in stated):
        return Length()
    epochs = [setting for setting in stated if setting.key in _EPOCHS]
    steps = [setting for setting in stated if setting.key not in _EPOCHS]
    step_counts = {setting.positive for setting in steps}
    epoch_counts = {setting.positive for setting in epochs}
    if len(step_counts) > 1 or len(epoch_counts) > 1:
        return Length()
    return Length(
        steps=next(iter(step_counts), None),
        epochs=next(iter(epoch_counts), None),
        ends_at=_ends_at(steps, epochs),
    )
