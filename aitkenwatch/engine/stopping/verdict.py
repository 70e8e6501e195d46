"""From an outlook to a verdict. A wrong stop costs far more than a late one, so every doubt counts against it."""

import math
from dataclasses import replace

import numpy as np

from aitkenwatch.aitken.stopping import MIN_WINDOW_STAGE
from aitkenwatch.engine.curves.curve import Curve
from aitkenwatch.engine.curves.orientation import Orientation
from aitkenwatch.engine.curves.stages import MIN_POINTS, Stages, median, part_means, stages_of
from aitkenwatch.engine.model.network import BEST_QUANTILES
from aitkenwatch.engine.model.outlook import Outlook, Question, outlook_of
from aitkenwatch.engine.result import Trend, Verdict

# Tuned on real curves, by cross-validation.
HOPEFUL_WITH_PLAN, HOPEFUL_WITHOUT_PLAN, HOPEFUL_BY_DEFAULT = 0.14, 0.11, 0.055
"""The quantile of the best level to come that counts as the hopeful end. The automatic tolerance is the strictest."""
HOPEFUL_ONCE_STOPPED = 0.22
"""A stop that was due stands until even this quantile regains the tolerance, so that it does not flicker."""
CUTS = (1.0, 0.985, 0.97, 0.94, 0.91, 0.87, 0.83)
AGREEING_CUTS = 3
FAR_ABOVE = 0.25
"""A training loss this share above its best, with no recovery forecast, has diverged."""
FROZEN = 0.001
"""A smooth log that has gained less than this share is not learning, however steadily it creeps."""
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
    learned |= outlook.smooth and (outlook.limit_known or first - last > FROZEN)
    return Trend.ORDINARY if learned or len(stages.calm) < 20 else Trend.STUCK


def decay_pending(question: Question, outlook: Outlook) -> bool:
    schedule = outlook.situation.schedule
    if (outlook.situation.decay_likely and question.schedule != "constant") or (schedule and schedule.decaying):
        return True
    return question.schedule not in (None, "constant") and (schedule is None or schedule.rate > 0.5)


def hopeful_best(question: Question, outlook: Outlook, stopped: bool = False) -> float:
    """The best level that the run can be hoped to reach by the horizon."""
    if outlook.projection.trust == 1:
        return float(outlook.ending[0])
    quantile = HOPEFUL_WITH_PLAN if outlook.situation.planned else HOPEFUL_WITHOUT_PLAN
    quantile = HOPEFUL_ONCE_STOPPED if stopped else HOPEFUL_BY_DEFAULT if question.tolerance.auto else quantile
    return min(float(np.interp(quantile, BEST_QUANTILES, outlook.best_ahead)), outlook.likely_best)


def _rounded_flat(outlook: Outlook) -> bool:
    """Whether the log repeats itself only because it has too few digits to show a gain of the tolerance."""
    loss = outlook.situation.stages.curve.loss
    if loss[-1] != loss[-2] or not loss[-1]:
        return False
    gaps = np.diff(np.unique(loss[len(loss) // 2 :][-1000:]))
    return bool(len(gaps) and gaps.min() > 2 * outlook.tolerance)


def _nothing_to_gain(question: Question, outlook: Outlook, stopped: bool) -> bool:
    situation, clean = outlook.situation, outlook.projection.clean
    if clean is not None:
        errors = clean.diagnosis.estimates.error
        if outlook.limit_known and len(situation.stages.curve) > MIN_WINDOW_STAGE:
            # The paper's window rule, with the gain until the plan in place of the limit where there is a plan.
            gain = errors[-1] - outlook.ending[0] if situation.planned else clean.remaining
            return bool(gain < outlook.tolerance and clean.diagnosis.limit_drift * gain < outlook.tolerance / 2)
        # A smooth log that the diagnostics reject is in a transient, unless it has all but stopped moving.
        if not situation.planned and errors[len(errors) // 2] - errors[-1] > outlook.tolerance / 10:
            return False
    if _rounded_flat(outlook) or (question.tolerance.auto and trend_of(outlook) is Trend.STUCK):
        return False
    best = min(situation.best, outlook.current) if outlook.smooth else situation.best
    return best - hopeful_best(question, outlook, stopped) < outlook.tolerance


def _reached(target: float, outlook: Outlook) -> bool:
    """One lucky batch is not enough."""
    lately = outlook.current if outlook.smooth else median(outlook.situation.stages.curve.loss[-3:])
    return max(outlook.current, lately) <= target


def _unreachable(target: float, outlook: Outlook) -> bool:
    # With no plan the horizon is only a convention, so a run that is still gaining may yet get there.
    bounded = outlook.situation.planned or outlook.limit_known
    hoped = outlook.ending[0] if outlook.projection.trust == 1 else min(outlook.best_ahead[0], outlook.ending[0])
    return bool(bounded and min(hoped, outlook.situation.best) > target)


def _far(outlook: Outlook) -> float:
    best = outlook.situation.best
    return max(FAR_ABOVE * abs(best), 0.1 * (outlook.start - best))


def _blown_up(question: Question, outlook: Outlook) -> bool:
    excess = outlook.current - outlook.situation.best
    return not question.orientation.rises and excess > _far(outlook) and _above_best(outlook)


def _diverged(question: Question, outlook: Outlook) -> bool:
    hopeless = outlook.best_ahead[0] - outlook.situation.best > 0.2 * _far(outlook)
    return hopeless and not question.validation and _blown_up(question, outlook)


def _stop_at_one_cut(question: Question, outlook: Outlook, stopped: bool = False) -> Verdict | None:
    if _warming_up(outlook):
        return None
    if _diverged(question, outlook):
        return Verdict.DIVERGED
    # The network sees a smooth decay coming, but not one that has yet to begin.
    unseen_decay = question.schedule in ("wsd", "step") or outlook.situation.decay_likely
    unseen_decay = unseen_decay and decay_pending(question, outlook)
    if _nothing_to_gain(question, outlook, stopped):
        if question.validation and _above_best(outlook) and _falling(outlook.train):
            return Verdict.OVERFITTING
        if not (unseen_decay or (question.tolerance.auto and decay_pending(question, outlook))):
            return Verdict.DIVERGED if _blown_up(question, outlook) else Verdict.CONVERGED
    if question.target is not None and not unseen_decay and _unreachable(question.target, outlook):
        return Verdict.TARGET_UNREACHABLE
    return None


def _warming_up(outlook: Outlook) -> bool:
    return outlook.situation.schedule is not None and outlook.situation.schedule.shape == "warm-up"


def _settled_stop(question: Question, outlook: Outlook) -> Verdict | None:
    """A stop that was due at several cuts in a row, and has not been clearly withdrawn since.

    Recomputing earlier cuts, where a monitor might remember them, makes the verdict depend on the log alone.
    """
    verdict = _stop_at_one_cut(question, outlook, stopped=True)
    count, agreeing = len(question.curve), 0
    for back, share in enumerate(CUTS if verdict else ()):
        earlier = min(int(share * count), count - back)
        if earlier < MIN_POINTS or len(CUTS) - back + agreeing < AGREEING_CUTS:
            break
        then = outlook_of(question, earlier) if back else outlook
        agreeing = agreeing + 1 if _stop_at_one_cut(question, then) else 0
        if agreeing == AGREEING_CUTS:
            return verdict
        if not agreeing and not _stop_at_one_cut(question, then, stopped=True):
            break
    return None


def verdict_of(question: Question, outlook: Outlook) -> Verdict:
    """The verdict on the curve alone, before any veto."""
    if question.target is not None and _reached(question.target, outlook):
        return Verdict.TARGET_REACHED
    if _warming_up(outlook):
        return Verdict.TOO_EARLY
    if stop := _settled_stop(question, outlook):
        return stop
    gain = min(outlook.situation.best, outlook.current) - outlook.likely_best
    return Verdict.IMPROVING if gain > outlook.tolerance and trend_of(outlook) is Trend.ORDINARY else Verdict.PLATEAU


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
    return _settled_stop(alone, outlook_of(alone, len(train))) is Verdict.DIVERGED
