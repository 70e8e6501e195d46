"""Sets the intervals' widths and the risk's correction from forecasts of sources that the networks had not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from aitkenwatch.aitken.family import Floats
from aitkenwatch.engine.model.history import with_history
from aitkenwatch.engine.model.mixture import Array, Mixture
from aitkenwatch.engine.model.network import Network, beliefs_from
from aitkenwatch.engine.model.outcome import BEST_LEVEL, FINAL
from aitkenwatch.engine.model.parameters import Caution
from calibration.descent import joined
from calibration.examples import Answers, Examples
from calibration.families import Trials

_MISSED = 0.1
"""The share of true values that may fall outside an interval."""
_LOW_RISK = 0.3
"""Tuned: only risks under this are corrected for, since no stop is made at a higher one."""
_LEAST_CHANCE = 1e-4
_FEWEST_CASES = 200
"""With fewer held-out cases than this, a figure keeps its default."""


class HeldOut(NamedTuple):
    """How one fold's forecasts turned out."""

    loss_tails: Floats
    score_tails: Floats
    history_tails: Floats
    """The chance that each forecast gave to a final value as far out, on its side, as the true one."""
    risks: Floats
    premature: Array


def _tails(ends: Mixture, answers: Answers) -> Floats:
    under = ends.of(FINAL).chance_under(answers.ends[:, FINAL, None])[:, 0]
    return np.where(answers.ends_known[:, FINAL], np.minimum(under, 1 - under), np.nan)


def held_out(network: Network, examples: Examples, history: Network, trials: Sequence[Trials]) -> HeldOut:
    answers = examples.answers
    ends = beliefs_from(network.outputs(examples.inputs.astype(np.float32))).ends
    tails = _tails(ends, answers)
    history_tails = [_tails(with_history(history, it.ends, it.comparison), it.answers) for it in trials]
    return HeldOut(
        loss_tails=tails[~examples.is_score],
        score_tails=tails[examples.is_score],
        history_tails=np.concatenate([[], *history_tails]),
        risks=ends.of(BEST_LEVEL).chance_under(answers.tolerances).ravel(),
        premature=(answers.ends[:, BEST_LEVEL, None] < answers.tolerances).ravel(),
    )


def _tail(tails: Floats) -> float:
    known = tails[np.isfinite(tails)]
    return float(np.quantile(known, _MISSED)) if len(known) >= _FEWEST_CASES else _MISSED / 2


def _risk_line(risks: Floats, premature: Array) -> tuple[float, float]:
    """Logistic regression on the log odds."""
    low = (risks > _LEAST_CHANCE) & (risks < _LOW_RISK)
    if np.count_nonzero(premature[low]) < _FEWEST_CASES:
        return 1.0, 0.0
    log_odds, sign = logit(risks[low].astype(np.float64)), np.where(premature[low], -1, 1)

    def cost(line: Floats) -> float:
        return float(np.logaddexp(0, sign * (line[0] * log_odds + line[1])).mean())

    slope, shift = minimize(cost, [1.0, 0.0]).x
    return float(slope), float(shift)


def fit_caution(folds: Sequence[HeldOut]) -> Caution:
    if not folds:
        return Caution()
    every: HeldOut = joined(folds)
    slope, shift = _risk_line(every.risks, every.premature)
    return Caution(
        loss_tail=_tail(every.loss_tails),
        score_tail=_tail(every.score_tails),
        history_tail=_tail(every.history_tails),
        risk_slope=slope,
        risk_shift=shift,
    )
