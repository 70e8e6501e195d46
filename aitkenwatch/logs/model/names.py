"""What the name of a series, a column or a folder says about it. This is the one vocabulary of all formats."""

import re
import string
from enum import StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["train", "validation"]


class Kind(StrEnum):
    LOSS = "loss"
    SCORE = "score"
    RATE = "rate"
    GRADIENT = "gradient"
    OTHER = "other"


class Meaning(NamedTuple):
    kind: Kind
    role: Role | None
    rank: int = 0
    """Among series of one kind, the lowest is the best candidate."""


# The ranks of losses: the whole loss, one term of it, a measure that may be minimised, and one that seldom is.
WHOLE, PART, STAND_IN, REMOTE_STAND_IN = range(4)
# The ranks of scores.
_MAIN_SCORE, _SECONDARY_SCORE = range(2)


class Axis(NamedTuple):
    what: Literal["step", "epoch", "wall"]
    rank: int
    """Among axes of one sort, the lowest is the best."""


_CACHED_NAMES = 1 << 16
"""Derived: above the limit on the series in a file, so that each name is worked out once."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


_TRAIN = _set("train training trn tr learn trl")
_VALIDATION = _set(
    "val valid validation validate validating eval evaluation evaluating dev tel test testing tst holdout heldout"
)
_ROLES = _TRAIN | _VALIDATION

_LOSS = _set("loss losses trl tel")
_ERRORS = _set("error err")
_PERPLEXITY = _set("perplexity ppl")
_REMOTE_STAND_INS = _PERPLEXITY | _set("mae mape wer cer fid lpips")
"""These fall with the loss, but are seldom what is minimised."""
_OBJECTIVES = _set(
    "nll logloss crossentropy xent ce bce mse rmse msle l1 l2 huber cost objective bpb bpc "
    "multiclass multiclassonevsall multirmse quantile poisson"
)
_STAND_INS = _REMOTE_STAND_INS | _ERRORS | _OBJECTIVES
_NOT_A_CURVE = _set(
    "scale scaler scaling weight weights coef coeff coefficient lambda factor best min max std var time runtime "
    "unscaled ratio fn func function type count num threshold hp grad gradient gradients norm diff delta len length"
)
_NAMES_NO_PART = _LOSS | _set(
    "total tot overall sum all epoch epochs step batch minibatch iter mean avg average running per lm full main global "
    "smooth smoothed ema moving raw current token metrics metric scalars perf charts log logs history vs iterations "
    "info learner default set"
)
"""Beside `loss`, these say how it was logged and not which term of it this is."""

_RATES = _set("lr lrs learningrate")
_RATE_IN_WORDS = _set("learning rate")
_NOT_THE_RATE = _set("momentum decay best min max scale samples tokens")
"""Megatron logs everything a second time `vs samples`."""
_GRADIENT_NORMS = (_set("grad norm"), _set("gnorm"), _set("gradnorm"))

_SHARES = _set(
    "acc acc1 acc5 accuracy accuracies top1 top5 prec1 prec5 map map50 ap ap50 f1 iou miou dice auc auroc hella "
    "hellaswag precision recall"
)
_REWARDS = _set("reward rewards rew return returns")
_OTHER_SCORES = _set(
    "bleu sacrebleu chrf rouge rouge1 rouge2 rougel psnr ssim r2 fitness score mrr ndcg spearman spearmanr pearson "
    "matthews mcc"
)
_SCORES = _SHARES | _REWARDS | _OTHER_SCORES
_SECONDARY_SCORES = _set("precision recall top5 acc5 prec5 score chosen rejected")
_PREFERENCE_TUNING = _set("chosen rejected margins accuracies")
"""DPO calls these rewards, but minimises an ordinary loss."""
_POLICY_LOSSES = _set("policy actor critic td qf1 pg")
_ADVERSARIAL_LOSSES = _set("discriminator disc dis gan adversarial adv")

_GENERIC = _set(
    "results result metrics progress summary log logs history trainer scalars loss losses output error model lcurve "
    "stats"
)

# Axes, the best of each sort first.
_STEP_NAMES = _phrases(
    "global step, global steps, step, current steps, num updates, iter, iteration, total timesteps, steps, iters, "
    "iterations, itr, it, iter num, timesteps total, timesteps, timestep, updates, update, batch idx, batch, round"
)
_EPOCH_NAMES = _phrases("epoch, epochs, ep, current epoch, epoch num, epoch number, epoch no")
_CLOCKS = _phrases(
    "wall time, walltime, timestamp, time total s, time elapsed, elapsed, elapsed time, elapsed s, datetime, date, "
    "wall, time"
)

_RUN_TOGETHER = re.compile(
    r"""
    (?<=[a-z]) (?=Loss|Acc|Step)                                                            # boxLoss
    | (?i: (?: (?<=^train) | (?<=^val) | (?<=^valid) | (?<=^test) | (?<=^eval) ) (?=loss|acc) )  # trainloss
    """,
    re.VERBOSE,
)
_V_FOR_VALIDATION = re.compile(r"(?<![a-z0-9])v(?=loss|acc)")
"""`vloss` is short for validation, but `v_loss` is a value function's."""
_WORD = re.compile(r"[^\W_]+")

_METRIC_WORDS = _ROLES.union(_LOSS, _STAND_INS, _SCORES, _RATES, _RATE_IN_WORDS, *_GRADIENT_NORMS)
_TELLING_WORDS = frozenset(
    spelling.encode() for word in (*_METRIC_WORDS, *_EPOCH_NAMES) for spelling in (word, word.rstrip(string.digits))
)
_ONLY_WORDS = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))


def may_name_a_metric(text: str) -> bool:
    """A quick test of a whole line, with its digits or without. It is false only if no word names a metric or epoch."""
    spaced = b" " + text.encode().lower().translate(_ONLY_WORDS)
    # These are also run together with other words, or numbered.
    if b"loss" in spaced or b"acc" in spaced or b" lr" in spaced:
        return True
    return not _TELLING_WORDS.isdisjoint(spaced.split())


@lru_cache(maxsize=_CACHED_NAMES)
def words(name: str) -> tuple[str, ...]:
    spaced = _RUN_TOGETHER.sub(" ", name).lower()
    return tuple(_WORD.findall(_V_FOR_VALIDATION.sub("val ", spaced)))


@lru_cache(maxsize=_CACHED_NAMES)
def roles_in(name: str) -> tuple[Role, ...]:
    return tuple("train" if word in _TRAIN else "validation" for word in words(name) if word in _ROLES)


def role_of(name: str) -> Role | None:
    """The last one named is the most specific: `eval/train_loss` is measured on the training set."""
    roles = roles_in(name)
    return roles[-1] if roles else None


@lru_cache(maxsize=_CACHED_NAMES)
def without_role(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in _ROLES)


def _loss_rank(found: set[str], rest: set[str]) -> int | None:
    """The rank of a name with these words if it is a loss's; `rest` is the words that name no role."""
    only_a_role = bool(found) and not rest
    if found & _LOSS or only_a_role:
        if rest & _PERPLEXITY:
            return REMOTE_STAND_IN
        return WHOLE if rest <= _NAMES_NO_PART or "total" in rest else PART
    if found & _SCORES and not found & _ERRORS:
        return None
    if any(word.endswith("loss") and word != "logloss" for word in found):
        return PART
    if found & _REMOTE_STAND_INS:
        return REMOTE_STAND_IN
    return STAND_IN if found & _STAND_INS else None


def _names_a_rate(found: set[str]) -> bool:
    """Rates may be numbered by parameter group, as in `lr0`."""
    return found >= _RATE_IN_WORDS or any(word.rstrip(string.digits) in _RATES for word in found)


@lru_cache(maxsize=_CACHED_NAMES)
def meaning_of(name: str) -> Meaning:
    found = set(words(name))
    rest = set(without_role(name))
    role = role_of(name)
    if _names_a_rate(found):
        return Meaning(Kind.OTHER if found & _NOT_THE_RATE else Kind.RATE, role=None)
    if rest in _GRADIENT_NORMS:
        return Meaning(Kind.GRADIENT, role)
    if found & _NOT_A_CURVE:
        return Meaning(Kind.OTHER, role)
    rank = _loss_rank(found, rest)
    if rank is not None:
        return Meaning(Kind.LOSS, role, rank)
    if found & _SCORES:
        is_secondary = found & _SECONDARY_SCORES and "f1" not in found
        return Meaning(Kind.SCORE, role, _SECONDARY_SCORE if is_secondary else _MAIN_SCORE)
    return Meaning(Kind.OTHER, role)


def is_generic(name: str) -> bool:
    """Whether a file or a folder is named for what it holds, like `train_log`, and not for its run."""
    return _GENERIC.issuperset(without_role(name))


def is_curve(name: str) -> bool:
    """Whether a run could be judged by a series of this name."""
    return meaning_of(name).kind in (Kind.LOSS, Kind.SCORE)


def is_share(name: str) -> bool:
    """Whether a score cannot pass 1, or 100 if it is given in percent."""
    return not _SHARES.isdisjoint(words(name))


def is_reward(name: str) -> bool:
    found = set(words(name))
    return meaning_of(name).kind is Kind.SCORE and bool(found & _REWARDS) and not found & _PREFERENCE_TUNING


@lru_cache
def measures_no_progress(names: tuple[str, ...]) -> str | None:
    """`reinforcement-learning` or `GAN` if a run with these series is one, whose losses need not fall."""
    losses = [name for name in names if meaning_of(name).kind is Kind.LOSS]
    found = {word for name in losses for word in words(name)}
    if found & _POLICY_LOSSES or any(map(is_reward, names)):
        return "reinforcement-learning"
    if found & _ADVERSARIAL_LOSSES or {"d", "g"} <= found:
        return "GAN"
    return None


@lru_cache(maxsize=_CACHED_NAMES)
def axis_of(name: str) -> Axis | None:
    """Whether a column counts steps, epochs or time, by its whole name or else by its last part."""
    for part in (name, name.rpartition("/")[2]):
        text = " ".join(without_role(part))
        if text in _STEP_NAMES:
            return Axis("step", rank=_STEP_NAMES.index(text))
        if text in _EPOCH_NAMES:
            return Axis("epoch", rank=0)
        if text in _CLOCKS and role_of(name) is None:
            return Axis("wall", rank=_CLOCKS.index(text))
    return None


def counts(name: str) -> Literal["step", "epoch", "wall"] | None:
    """What a column counts, if it is an axis."""
    axis = axis_of(name)
    return axis.what if axis else None
