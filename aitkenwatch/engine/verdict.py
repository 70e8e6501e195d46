"""From an outlook to a verdict. A wrong stop costs far more than a late one, so every doubt counts against it."""

import math
from dataclasses import replace

import numpy as np

from aitkenwatch import aitken
from aitkenwatch.engine.curve import Curve
from aitkenwatch.engine.orientation import Orientation
from aitkenwatch.engine.outlook import Outlook, Question, outlook_of
from aitkenwatch.engine.result import Trend, Verdict
from aitkenwatch.engine.stages import MIN_POINTS, Stages, median, part_means, stages_of

# Tuned on real curves, by cross-validation.
HOPEFUL = {(True, False): 3, (False, False): 2, (True, True): 1, (False, True): 1}
"""Which of the network's BEST_QUANTILES is the hopeful end, by (planned, automatic tolerance)."""
EARLIER_CUTS = (0.985, 0.97)
FAR_ABOVE = 0.25
"""A training loss this share above its best, with no recovery forecast, has diverged."""
LASTING_NAN = 3


def lasting_nan(curve: Curve) -> float | None:
    """The step since which the curve has been NaN or infinite, if that has lasted."""
    if len(curve) < LASTING_NAN or np.isfinite(curve.loss[-LASTING_NAN:]).any():
        return None
    finite = np.isfinite(curve.loss)
    if not finite.any():
        return float(curve.step[0]) if len(curve) >= MIN_POINTS else None
    since = len(curve) - int(finite[::-1].argmax())
    # Mixed precision skips bad batches and goes on: a stretch must outlast those that the run has survived.
    survived = int(np.diff(np.flatnonzero(finite), prepend=-1).max()) - 1
    needed = max(LASTING_NAN, 3 * survived, min(len(curve) // 200, 10))
    return float(curve.step[since]) if len(curve) - since >= needed else None


def score_improving(score: Curve) -> bool:
    """Whether a rising score has lately set a record, or is still climbing through its noise."""
    score = score.finite()
    if len(score) < MIN_POINTS:
        return len(score) > 1 and bool(score.loss[-2:].max() > score.loss[: -min(2, len(score) - 1)].max())
    level = part_means(score, (score.step[-1] - score.step[0]) / 24)[1]
    third = max(3, len(level) // 3)
    if len(level) <= third:
        return True
    slack = 0.002 * float(np.ptp(level))
    recent, before = level[-third:], level[:-third]
    return bool(recent.max() > before.max() + slack or median(recent) > median(before[-third:]) + slack)


def _falling(stages: Stages | None) -> bool:
    return stages is not None and stages.grid[-48:].mean() < stages.grid[-128:-64].mean()


def _above_best(outlook: Outlook) -> bool:
    """Whether the level stands clearly over the best, and not by noise or one spike."""
    situation, stages = outlook.situation, outlook.situation.stages
    lately = min(stages.level, median(stages.calm[-max(3, len(stages.calm) // 10) :]))
    noise = stages.noise * math.sqrt(min(1.0, 20 / len(stages.calm)))
    excess = lately - float(stages.height(situation.best))
    return excess > 3 * noise and float(stages.loss(lately)) - situation.best > max(outlook.tolerance, 1e-300)


def trend_of(outlook: Outlook) -> Trend:
    stages, best = outlook.situation.stages, outlook.situation.best
    if _above_best(outlook) and outlook.current - best > 0.03 * abs(best):
        return Trend.WORSENING
    first, last = stages.grid[:32].mean(), stages.grid[-64:].mean()
    wobble = 3 * stages.noise / math.sqrt(max(len(stages.calm) / 8, 1))
    learned = first - last > max(0.01, wobble) or outlook.start - outlook.current > 0.2 * abs(outlook.start)
    return Trend.ORDINARY if learned or outlook.smooth or len(stages.calm) < 20 else Trend.STUCK


def decay_pending(question: Question, outlook: Outlook) -> bool:
    schedule = outlook.situation.schedule
    if schedule is not None and schedule.decaying:
        return True
    return question.schedule not in (None, "constant") and (schedule is None or schedule.rate > 0.5)


def hopeful_best(question: Question, outlook: Outlook) -> float:
    """The best level that the run can be hoped to reach by the horizon."""
    if outlook.projection.trust == 1:
        return float(outlook.ending[0])
    quantile = HOPEFUL[outlook.situation.planned, question.tolerance.auto]
    return min(float(outlook.best_ahead[quantile]), outlook.likely_best)


def _nothing_to_gain(question: Question, outlook: Outlook) -> bool:
    best, clean = min(outlook.situation.best, outlook.current), outlook.projection.clean
    if clean is not None and (outlook.projection.trust == 1 or not outlook.situation.planned):
        errors = clean.diagnosis.estimates.error
        if outlook.limit_known and len(outlook.situation.stages.curve) > aitken.stopping.MIN_WINDOW_STAGE:
            gain = errors[-1] - outlook.ending[0] if outlook.situation.planned else clean.remaining
            return bool(gain < outlook.tolerance and clean.diagnosis.limit_drift * gain < outlook.tolerance / 2)
        # A smooth log that the diagnostics reject is in a transient, unless it has all but stopped moving.
        if not outlook.situation.planned and errors[len(errors) // 2] - errors[-1] > outlook.tolerance / 10:
            return False
    best = best if outlook.smooth else outlook.situation.best
    return best - hopeful_best(question, outlook) < outlook.tolerance


def _diverged(question: Question, outlook: Outlook) -> bool:
    if question.validation or question.orientation.rises or not _above_best(outlook):
        return False
    best = outlook.situation.best
    far = max(FAR_ABOVE * abs(best), 0.1 * (outlook.start - best))
    return outlook.current - best > far and outlook.best_ahead[0] - best > 0.2 * far


def proposed_verdict(question: Question, outlook: Outlook) -> Verdict:
    """The verdict at one cut, before earlier cuts and vetoes have their say."""
    schedule, target = outlook.situation.schedule, question.target
    if (
        target is not None
        and max(outlook.current, median(outlook.situation.stages.curve.loss[-3:]) if not outlook.smooth else -math.inf)
        <= target
    ):
        return Verdict.TARGET_REACHED
    if schedule is not None and schedule.shape == "warm-up":
        return Verdict.TOO_EARLY
    if _diverged(question, outlook):
        return Verdict.DIVERGED
    if _nothing_to_gain(question, outlook) and not (question.tolerance.auto and trend_of(outlook) is Trend.STUCK):
        if question.validation and _above_best(outlook) and _falling(outlook.train):
            return Verdict.OVERFITTING
        pending = decay_pending(question, outlook)
        unseen = question.schedule in ("wsd", "step")
        if not (pending and (question.tolerance.auto or unseen)):
            return Verdict.CONVERGED
    if target is not None and min(outlook.best_ahead[0], outlook.ending[0], outlook.situation.best) > target:
        # With no plan the horizon is only a convention, so a run that is still gaining may yet get there.
        settled = outlook.situation.planned or outlook.limit_known
        if settled and question.schedule not in ("wsd", "step"):
            return Verdict.TARGET_UNREACHABLE
    if (
        outlook.projection.trust == 1
        and outlook.limit_known
        and outlook.current - outlook.ending[0] < outlook.tolerance
    ):
        return Verdict.PLATEAU
    gain = min(outlook.situation.best, outlook.current) - outlook.likely_best
    promising = gain > outlook.tolerance and trend_of(outlook) is Trend.ORDINARY
    return Verdict.IMPROVING if promising else Verdict.PLATEAU


def held_earlier(question: Question, verdict: Verdict) -> bool:
    """Whether a stop was also due at a few earlier cuts."""
    count = len(question.curve)
    if verdict is Verdict.TARGET_REACHED:
        return True
    for back, share in enumerate(EARLIER_CUTS, start=1):
        earlier = min(int(share * count), count - back)
        if earlier < MIN_POINTS or not proposed_verdict(question, outlook_of(question, earlier)).stop:
            return False
    return True


def training_diverged(question: Question) -> bool:
    """Whether the training curve beside a validation curve has blown up for good."""
    train = question.train
    if train is None or len(train) < MIN_POINTS:
        return False
    stages = stages_of(train)
    if stages.level - stages.grid.min() < math.log1p(FAR_ABOVE):
        return False
    alone = replace(
        question, curve=train, train=None, validation=False, history=(), orientation=Orientation(), target=None
    )
    verdict = proposed_verdict(alone, outlook_of(alone, len(train)))
    return verdict is Verdict.DIVERGED and held_earlier(alone, verdict)
