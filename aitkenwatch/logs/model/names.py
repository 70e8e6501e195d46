"""What the name of a series, a column or a folder says about it."""

import re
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


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split(" "))


_TRAIN = _set("train training trn tr learn trl")
_VALIDATION = _set(
    "val valid validation validate validating eval evaluation evaluating dev tel test testing tst holdout heldout"
)
_LOSS = _set("loss losses trl tel")
_ERRORS = _set("error err")
_REMOTE_STAND_INS = _set("perplexity ppl mae mape wer cer fid lpips")
"""These fall with the loss, but are seldom what is minimised."""
_STAND_INS = _REMOTE_STAND_INS | _ERRORS | _set(
    "nll logloss crossentropy xent ce bce mse rmse msle l1 l2 huber cost objective bpb bpc "
    "multiclass multiclassonevsall multirmse quantile poisson"
)  # fmt: skip
_NOT_A_CURVE = _set(
    "scale scaler scaling weight weights coef coeff coefficient lambda factor best min max std var time runtime "
    "unscaled ratio fn func function type count num threshold hp grad gradient gradients norm diff delta len length"
)
_NOT_THE_RATE = _set("momentum decay best min max scale samples tokens")
"""Megatron logs everything a second time `vs samples`."""
_NAMES_NO_PART = _LOSS | _set(
    "total tot overall sum all epoch epochs step batch minibatch iter mean avg average running per lm full main global "
    "smooth smoothed ema moving raw current token metrics metric scalars perf charts log logs history vs iterations "
    "info learner default set"
)
_SHARES = _set(
    "acc acc1 acc5 accuracy accuracies top1 top5 prec1 prec5 map map50 ap ap50 f1 iou miou dice auc auroc hella "
    "hellaswag precision recall"
)
_REWARDS = _set("reward rewards rew return returns")
_PREFERENCE_TUNING = _set("chosen rejected margins accuracies")
"""DPO calls these rewards, but minimises an ordinary loss."""
_SCORES = _SHARES | _REWARDS | _set(
    "bleu sacrebleu chrf rouge rouge1 rouge2 rougel psnr ssim r2 fitness score mrr ndcg spearman spearmanr pearson "
    "matthews mcc"
)  # fmt: skip
_SECONDARY_SCORES = _set("precision recall top5 acc5 prec5 score chosen rejected")
_POLICY_LOSSES = _set("policy actor critic td qf1 pg")
_ADVERSARIAL_LOSSES = _set("discriminator disc dis gan adversarial adv")
_GENERIC = _set(
    "results result metrics progress summary log logs history trainer scalars loss losses output error model lcurve "
    "stats"
)
_RATE = re.compile(r"lrs?\d*|learningrate")
_RUN_TOGETHER = re.compile(
    r"(?<=[a-z])(?=Loss|Acc|Step)|(?i:(?:(?<=^train)|(?<=^val)|(?<=^valid)|(?<=^test)|(?<=^eval))(?=loss|acc))"
)
_STEP_NAMES = (
    "global step", "global steps", "step", "current steps", "num updates", "iter", "iteration", "total timesteps",
    "steps", "iters", "iterations", "itr", "it", "iter num", "timesteps total", "timesteps", "timestep", "updates",
    "update", "batch idx", "batch", "round",
)  # fmt: skip
_EPOCH_NAMES = _set("epoch epochs ep") | {"current epoch", "epoch num", "epoch number", "epoch no"}
_CLOCKS = (
    "wall time", "walltime", "timestamp", "time total s", "time elapsed", "elapsed", "elapsed time", "elapsed s",
    "datetime", "date", "wall", "time",
)  # fmt: skip


class Meaning(NamedTuple):
    kind: Kind
    role: Role | None
    rank: int
    """Among series of one kind, the lowest is the best candidate. For losses: WHOLE, PART or STAND_IN."""


WHOLE, PART, STAND_IN = 0, 1, 2


@lru_cache(maxsize=1 << 16)
def words(name: str) -> tuple[str, ...]:
    spaced = _RUN_TOGETHER.sub(" ", name).lower()
    # `vloss` is short for validation, but `v_loss` is a value function's.
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<![a-z0-9])v(?=loss|acc)", "val ", spaced)))


@lru_cache(maxsize=1 << 16)
def roles_in(name: str) -> tuple[Role, ...]:
    return tuple("train" if word in _TRAIN else "validation" for word in words(name) if word in _TRAIN | _VALIDATION)


def role_of(name: str) -> Role | None:
    """The last one named is the most specific: `eval/train_loss` is measured on the training set."""
    return roles[-1] if (roles := roles_in(name)) else None


@lru_cache(maxsize=1 << 16)
def without_role(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in _TRAIN and word not in _VALIDATION)


def _loss_rank(found: set[str], rest: set[str]) -> int | None:
    """The rank of a name with these words if it is a loss's; `rest` is the words that name no role."""
    if found & _LOSS or (found and not rest):
        if rest & {"perplexity", "ppl"}:
            return STAND_IN + 1
        return WHOLE if rest <= _NAMES_NO_PART or "total" in rest else PART
    if found & _SCORES and not found & _ERRORS:
        return None
    if any(word.endswith("loss") and word != "logloss" for word in found):
        return PART
    return STAND_IN + bool(found & _REMOTE_STAND_INS) if found & _STAND_INS else None


@lru_cache(maxsize=1 << 16)
def meaning_of(name: str) -> Meaning:
    found, rest, role = set(words(name)), set(without_role(name)), role_of(name)
    if any(map(_RATE.fullmatch, found)) or {"learning", "rate"} <= found:
        return Meaning(Kind.OTHER if found & _NOT_THE_RATE else Kind.RATE, None, 0)
    if rest in ({"grad", "norm"}, {"gnorm"}, {"gradnorm"}):
        return Meaning(Kind.GRADIENT, role, 0)
    if found & _NOT_A_CURVE:
        return Meaning(Kind.OTHER, role, 0)
    if (rank := _loss_rank(found, rest)) is not None:
        return Meaning(Kind.LOSS, role, rank)
    if found & _SCORES:
        return Meaning(Kind.SCORE, role, int(bool(found & _SECONDARY_SCORES) and "f1" not in found))
    return Meaning(Kind.OTHER, role, 0)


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


@lru_cache(maxsize=1 << 8)
def measures_no_progress(names: tuple[str, ...]) -> str | None:
    """`reinforcement-learning` or `GAN` if a run with these series is one, whose losses need not fall."""
    found = {word for name in names if meaning_of(name).kind is Kind.LOSS for word in words(name)}
    if found & _POLICY_LOSSES or any(map(is_reward, names)):
        return "reinforcement-learning"
    return "GAN" if found & _ADVERSARIAL_LOSSES or {"d", "g"} <= found else None


class Axis(NamedTuple):
    what: Literal["step", "epoch", "wall"]
    rank: int


@lru_cache(maxsize=1 << 16)
def axis_of(name: str) -> Axis | None:
    """Whether a column counts steps, epochs or time; the lowest rank is the best of its sort."""
    for text in (" ".join(without_role(name)), " ".join(without_role(name.rpartition("/")[2]))):
        if text in _STEP_NAMES:
            return Axis("step", _STEP_NAMES.index(text))
        if text in _EPOCH_NAMES:
            return Axis("epoch", 0)
        if text in _CLOCKS and role_of(name) is None:
            return Axis("wall", _CLOCKS.index(text))
    return None
