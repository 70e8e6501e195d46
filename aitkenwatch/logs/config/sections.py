"""What a section of a config is about, by the words of its path."""

import re
from functools import lru_cache

from aitkenwatch.logs.model.config import Section


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TRAINING = _set("train training trainer fit learn solver runner optimization optimisation optim loop")
_NEUTRAL = _set(
    "config configs configuration cfg conf c args arguments kwargs init params param parameters hparams hyp hyper "
    "hyperparams hyperparameters settings options opt opts flags run job experiment exp general common global basic "
    "main root info setup lightning pl"
)
"""These name a container and no subject."""
_PHASES = _set("stage stages phase phases pretrain pretraining pre finetune finetuning fine tuning")
_FOREIGN = _set(
    "env environment episode rollout eval evaluation evaluator val valid validation validator test inference "
    "predict generation sampling sampler data dataset dataloader datamodule loader curriculum diffusion noise teacher "
    "tokenizer ema swa attack probe inner prune pruning quantization profiler profiling search sweep sweeper tune "
    "early stopping patience remaining freeze"
)
"""Things that have steps, epochs and schedules of their own."""
_WORD = re.compile(r"[a-z]+")


@lru_cache
def _words(section: Section) -> frozenset[str]:
    return frozenset(_WORD.findall(" ".join(section)))


def is_foreign(section: Section) -> bool:
    return not _FOREIGN.isdisjoint(_words(section))


def is_phase(section: Section) -> bool:
    """Whether it is about one of what may be several trainings."""
    is_listed = any(name.isdigit() for name in section)
    return is_listed or not _PHASES.isdisjoint(_words(section))


def is_about_the_run(section: Section) -> bool:
    """Whether it is the top, or every word of it stands for the training or for the config itself."""
    return _words(section) <= _TRAINING | _NEUTRAL | _PHASES


def names_training(section: Section) -> bool:
    return is_about_the_run(section) and not _TRAINING.isdisjoint(_words(section))
