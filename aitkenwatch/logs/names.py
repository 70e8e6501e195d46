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
_VALIDATION = _set("val valid validation validate validating eval evaluation evaluating dev tel test testing tst")
_LOSS = _set("loss losses trl tel")
_OTHER_LOSSES = _set(
    "nll logloss crossentropy xent ce bce mse rmse mae mape msle l1 l2 huber error err cost objective bpb bpc "
    "perplexity ppl multiclass multiclassonevsall multirmse quantile poisson wer cer"
)
_NOT_A_CURVE = _set(
    "scale scaler scaling weight weights coef coeff coefficient lambda factor best min max std var time runtime "
    "unscaled ratio fn func function type count num threshold hp grad gradient gradients norm diff delta len length"
)
_WHOLE = _set("total tot overall sum all epoch epochs step batch iter mean avg average running per lm full main")
_WHOLE |= _set("metrics metric scalars perf charts log logs history vs iterations info learner default set")
_SHARES = _set("acc accuracy top1 top5 map map50 ap ap50 f1 iou miou dice auc auroc hella hellaswag precision recall")
_REWARDS = _set("reward rewards rew return returns")
_SCORES = _SHARES | _REWARDS | _set("bleu rouge rouge1 rouge2 rougel psnr ssim r2 fitness score mrr ndcg")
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
    spaced = re.sub(r"(?<=[a-z])(?=Loss|Acc|Step)|(?i:(?<=^train)(?=loss|acc)|(?<=^val)(?=loss|acc))", " ", name)
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def role_of(name: str) -> Role | None:
    found = words(name)
    if not _VALIDATION.isdisjoint(found):
        return "validation"
    return None if _TRAIN.isdisjoint(found) else "train"


def without_role(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in _TRAIN and word not in _VALIDATION)


@lru_cache(maxsize=1 << 16)
def meaning_of(name: str) -> Meaning:
    found, role = set(words(name)), role_of(name)
    rest = set(without_role(name))
    if any(re.fullmatch(r"lrs?\d*|learningrate", word) for word in found) or {"learning", "rate"} <= found:
        other = not found.isdisjoint(("momentum", "decay", "best", "min", "max"))
        return Meaning(Kind.OTHER if other else Kind.RATE, None, 0)
    if rest in ({"grad", "norm"}, {"gnorm"}, {"gradnorm"}):
        return Meaning(Kind.GRADIENT, role, 0)
    if found.isdisjoint(_NOT_A_CURVE):
        if not found.isdisjoint(_LOSS) or (role and not rest):
            return Meaning(Kind.LOSS, role, WHOLE if rest <= _LOSS | _WHOLE or "total" in rest else PART)
        if not found.isdisjoint(_SCORES):
            secondary = not found.isdisjoint(("precision", "recall", "top5", "score")) and "f1" not in found
            return Meaning(Kind.SCORE, role, int(secondary))
        if any(word.endswith("loss") and word != "logloss" for word in found):
            return Meaning(Kind.LOSS, role, PART)
        if not found.isdisjoint(_OTHER_LOSSES):
            return Meaning(Kind.LOSS, role, STAND_IN + (not found.isdisjoint(("perplexity", "ppl", "mae", "mape"))))
    return Meaning(Kind.OTHER, role, 0)


def is_curve(name: str) -> bool:
    """Whether a run could be judged by a series of this name."""
    return meaning_of(name).kind in (Kind.LOSS, Kind.SCORE)


def is_share(name: str) -> bool:
    """Whether a score cannot pass 1, or 100 if it is given in percent."""
    return not _SHARES.isdisjoint(words(name))


def is_reward(name: str) -> bool:
    return meaning_of(name).kind is Kind.SCORE and not _REWARDS.isdisjoint(words(name))


def measures_no_progress(names: tuple[str, ...]) -> str | None:
    """`reinforcement-learning` or `GAN` if a run with these series is one, whose losses need not fall."""
    found = {word for name in names if meaning_of(name).kind is Kind.LOSS for word in words(name)}
    if not found.isdisjoint(("policy", "actor", "critic", "td", "qf1", "pg")) or any(map(is_reward, names)):
        return "reinforcement-learning"
    adversarial = not found.isdisjoint(("discriminator", "disc", "dis", "gan", "adversarial", "adv"))
    return "GAN" if adversarial or {"d", "g"} <= found else None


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
