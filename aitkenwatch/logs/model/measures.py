"""What a name says of a series as evidence: whether it measures quality, is set by the trainer, or only keeps books.

No list of names is complete. A series that none of these knows is still used, as a guess from how it behaves.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from aitkenwatch.logs.model import vocabulary
from aitkenwatch.logs.model.names import GUESS, Kind, axis_of, meaning_of, role_of, without_role, words

_NO_REWARD = vocabulary.PREFERENCE_TUNING | vocabulary.STAND_INS
_SUMMARIES = frozenset(("best", "min", "max", "std", "var", "time", "count", "num"))
"""Beside the name of a score, these make it a statistic of that score."""
_SUMS_UP = frozenset(("f1", "map", "map50", "ap", "ap50"))


def _has(name: str, wanted: frozenset[str]) -> bool:
    return not wanted.isdisjoint(words(name))


def is_guess(name: str) -> bool:
    """Whether the name leaves open which way the series should move."""
    meaning = meaning_of(name)
    return meaning.kind not in (Kind.LOSS, Kind.SCORE) or meaning.rank == GUESS


def is_share(name: str) -> bool:
    """Whether a score cannot pass 1, or 100 if it is given in percent."""
    return _has(name, vocabulary.SHARES)


def is_qualified(name: str) -> bool:
    """Whether a score's name has a word that may turn it over, as in `acc_gap` or `attack_acc`."""
    familiar = vocabulary.SCORES | vocabulary.NAMES_NO_PART
    return any(len(word) > 1 and not word.isdigit() and word not in familiar for word in without_role(name))


def sums_up_precision_and_recall(name: str) -> bool:
    return _has(name, _SUMS_UP)


def is_reward(name: str) -> bool:
    is_a_score = meaning_of(name).kind is Kind.SCORE
    return is_a_score and _has(name, vocabulary.REWARDS) and not _has(name, _NO_REWARD)


def restates_the_loss(name: str) -> bool:
    """Whether a stand-in is the loss in other units, as a perplexity is, and no measure of its own."""
    return _has(name, vocabulary.LIKELIHOODS)


def is_error_rate(name: str) -> bool:
    """Whether a series that falls is a score, such as a word error rate, and not something that is minimised."""
    return _has(name, vocabulary.FALLING_SCORES) and not _has(name, vocabulary.LOSS)


def is_setting(name: str) -> bool:
    """Whether it is something that a trainer changes on purpose, and that moves the loss."""
    is_other = meaning_of(name).kind is Kind.OTHER
    if not is_other or role_of(name) == "validation":
        return False
    return _has(name, vocabulary.SETTINGS) and not _has(name, vocabulary.NOT_SETTINGS)


def is_agent_statistic(name: str) -> bool:
    """Whether only reinforcement learning logs it."""
    return _has(name, vocabulary.AGENT_STATISTICS)


def is_bookkeeping(name: str) -> bool:
    """Whether it counts, times or summarises, and so neither measures quality nor explains a change."""
    if _has(name, vocabulary.SCORES | vocabulary.FALLING_SCORES) and not _has(name, _SUMMARIES):
        return False
    rest = without_role(name)
    is_a_rate_of_work = "per" in rest and len(rest) > 1
    return axis_of(name) is not None or is_a_rate_of_work or _has(name, vocabulary.BOOKKEEPING)


@lru_cache
def game_of(names: tuple[str, ...], validates: bool) -> Literal["reinforcement-learning", "GAN"] | None:
    """The sort of training, if it is one whose losses need not fall. Weak hints count only with no validation loss."""
    in_losses = _words_in(name for name in names if meaning_of(name).kind is Kind.LOSS)
    if any(map(is_reward, names)):
        return "reinforcement-learning"
    has_both_players = bool(in_losses & vocabulary.GENERATOR and in_losses & vocabulary.OPPONENT)
    if has_both_players or in_losses & vocabulary.DISCRIMINATOR or {"real", "fake"} <= in_losses:
        return "GAN"
    is_hinted = in_losses & vocabulary.AGENT_LOSSES or _words_in(names) & vocabulary.AGENT_STATISTICS
    return "reinforcement-learning" if is_hinted and not validates else None


def _words_in(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in words(name)}
