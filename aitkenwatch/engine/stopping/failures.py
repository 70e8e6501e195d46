"""Failures that need no forecast to be seen: lasting NaN, an exploded loss, and a loss that is not recovering."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.placeholders import Flags
from aitkenwatch.engine.curves.regimes import Phase, Regime
from aitkenwatch.engine.curves.rises import Rise
from aitkenwatch.engine.curves.run_curves import Metric, RunCurves
from aitkenwatch.engine.curves.smoothing import median
from aitkenwatch.engine.curves.trend import CLEAR_SIGMAS, fall_of, last_share
from aitkenwatch.engine.stopping.progress import has_learned, noise_of

LASTING_POINTS = 3
LASTING_SHARE = 0.1
_MOST_POINTS_NEEDED = 50
"""Tuned: bad values last if they are three in a row and a tenth of the log, but fifty are always enough."""
TIMES_SURVIVED = 3
"""Tuned: they must also far outlast any that the run has survived, or that stand on other series' rows."""
SKIPPED_STEPS = 30
"""Derived: mixed precision skips a batch for each halving of its loss scale, which starts at 2**16 or a little more."""
_SKIPPED_SHARE_OF_PLAN = 0.05
_SKIPPED_SHARE_OF_RUN = 0.2
"""Tuned: fewer are allowed in a short plan or a short log, which may count epochs whatever it calls them."""
_LOST_WHILE_NAN = 0.1
_LOST_IN_A_RISE = 0.5
"""Tuned: the share of its gain that a measure may lose and still speak for the run. A change of regime sets it back."""

LEAST_EXPLODED = 10.0
"""Some losses start at all but zero, as GRPO's does, and grow many times over while staying small."""
EXPLODED = 100
"""Tuned: a loss this many times its first has exploded, if it is still growing."""
FAR_EXPLODED = 1e4
"""Tuned: at this many times, it need only not be coming back."""
RUN_OFF = 1e6
"""Tuned: a likelihood may go far below zero and a critic's loss far up, but neither to this many times their first."""
_OPENING_POINTS = 3

FAR_ABOVE = 0.5
"""Tuned: a loss that has diverged is this share above its level before."""
GIVEN_BACK_BY_JUMP = 1 / 3
GIVEN_BACK_BY_CLIMB = 2 / 3
"""Tuned: it has also lost this share of all that it had gained. People ramp losses up on purpose, but not so far."""
PATIENCE = 0.2
EXPLAINED_PATIENCE = 0.6
"""Tuned: it is given this share of the run before it to recover; more if a logged change explains the rise."""
_RECOVERY_SHARE = 0.1
"""Tuned: it is not recovering if it cannot have won back more than this share of its excess."""
_FAR_ABOVE_ITS_START = 5
"""Tuned: at this many times its first value, a loss no longer has the benefit of the doubt."""
_OVERDUE = 1.25
"""A validation is awaited for this many of its intervals."""
_START_PART = 20
_LEAST_GAIN = 0.1
"""Tuned: a loss that started, over its first twentieth, within this share of its lowest has never fallen."""


class Cause(Enum):
    NAN = auto()
    EXPLODED = auto()
    NO_RECOVERY = auto()


@dataclass(frozen=True)
class Failure:
    cause: Cause
    metric: Metric
    since: float
    level_before: float = math.nan


def _bad_since(curve: Curve, good: Flags, resumed_at: float | None = None) -> float | None:
    """The step since which no point has been good, if that has lasted."""
    places = np.flatnonzero(good)
    if not len(places):
        return float(curve.step[0]) if len(curve) >= MIN_POINTS else None
    first_bad = places[-1] + 1
    gaps = np.diff(places, prepend=-1) - 1
    if resumed_at is not None:
        # The stretch that a resume put an end to was not survived.
        ended = curve.step[places].searchsorted(resumed_at, "right")
        gaps[ended : ended + 1] = 0
    longest_survived = int(gaps.max())
    for_its_length = min(LASTING_SHARE * len(curve), _MOST_POINTS_NEEDED)
    needed = max(LASTING_POINTS, TIMES_SURVIVED * longest_survived, for_its_length)
    return float(curve.step[first_bad]) if len(curve) - first_bad >= needed else None


def nan_since(metric: Metric, resumed_at: float | None) -> float | None:
    curve = metric.curve
    if np.isfinite(curve.loss[-LASTING_POINTS:]).any():
        return None
    return _bad_since(curve, np.isfinite(curve.loss), resumed_at)


def missing_since(metric: Metric) -> float | None:
    """The step since which it has logged only NaN or zeros in place of values that it used to have."""
    curve, measured = metric.curve, metric.measured
    if not len(measured) or measured.step[-1] == curve.step[-1] or measured.loss[-1] == curve.loss[-1]:
        return None
    return _bad_since(curve, np.isfinite(curve.loss) & (curve.loss != 0))


def _holds_up_since(metric: Metric, step: float, share_lost: float) -> bool:
    """Whether it has been measured since a step, and has lost no more than noise or this share of its gain."""
    after = metric.loss.since(step)
    before = metric.loss[: len(metric.loss) - len(after)]
    if not len(after):
        return False
    if not len(before):
        return has_learned(metric)
    if not metric.known:
        return bool(after.loss.mean() < before.loss.min())
    level_before = median(before.loss[-LASTING_POINTS:])
    margin = max(CLEAR_SIGMAS * noise_of(before), share_lost * (before.loss[0] - level_before))
    return median(after.loss[-LASTING_POINTS:]) <= level_before + margin and has_learned(metric)


def _shows_life(measure: Metric, since: float) -> bool:
    """A network of NaN gives one and the same score every time, be it ever so good a one."""
    last = measure.loss.since(since).loss[-LASTING_POINTS:]
    is_frozen = len(last) == LASTING_POINTS and last.min() == last.max()
    return not is_frozen and _holds_up_since(measure, since, share_lost=_LOST_WHILE_NAN)


def _awaits_validation(run: RunCurves, since: float) -> bool:
    """Whether a validation is due that will be the first since a step. Only it can tell whether the model is broken."""
    for measure in run.measures:
        steps = measure.loss.step
        if len(steps) > 1 and steps[-1] < since and run.step < steps[-1] + _OVERDUE * (steps[-1] - steps[-2]):
            return True
    return False


def _may_be_skipped_batches(run: RunCurves, train: Metric, since: float) -> bool:
    if run.unit == "epoch":
        # One skipped batch makes an epoch's mean NaN.
        return _awaits_validation(run, since)
    allowed = min(SKIPPED_STEPS, _SKIPPED_SHARE_OF_PLAN * (run.total_steps or math.inf))
    if len(train.measured):
        allowed = min(allowed, _SKIPPED_SHARE_OF_RUN * since)
    return run.step - since < allowed


def _has_gone_wrong_too(train: Metric | None, since: float) -> bool:
    """Validation can be NaN for one bad sample, so it takes a training loss that is missing or far worse as well."""
    if train is None or missing_since(train) is not None:
        return True
    before, after = train.loss.until(since).loss, train.loss.since(since).loss
    if not len(before) or not len(after):
        return False
    level_before = float(np.quantile(before, 1 / 4))
    return median(after[-MIN_POINTS:]) - level_before > FAR_ABOVE * abs(level_before)


def _lasting_nan(run: RunCurves) -> Failure | None:
    train, validation = run.training_loss, run.validation_loss
    train_since = None if train is None else nan_since(train, run.resumed_at)
    validation_since = None if validation is None else nan_since(validation, run.resumed_at)
    had_validation = validation is not None and len(validation.measured) > 0
    if train is not None and train_since is not None:
        # The loss of a game is NaN until it has something to learn from.
        not_begun = run.game is not None and not len(train.measured)
        confirmed = had_validation and validation_since is not None
        if not_begun or any(_shows_life(measure, train_since) for measure in run.measures):
            return None
        if confirmed or not _may_be_skipped_batches(run, train, train_since):
            return Failure(Cause.NAN, train, train_since)
    elif validation is not None and validation_since is not None and had_validation:
        is_alive = any(_shows_life(measure, validation_since) for measure in run.measures)
        if not is_alive and _has_gone_wrong_too(train, validation_since):
            return Failure(Cause.NAN, validation, validation_since)
    return None


def _exploded(loss: Metric, in_a_game: bool) -> Failure | None:
    curve = loss.measured
    if len(curve) <= _OPENING_POINTS:
        return None
    first = abs(float(curve.loss[0]))
    opening = float(np.abs(curve.loss[:_OPENING_POINTS]).max())
    # An explosion can begin at once, in which case only the very first value shows the loss's ordinary size.
    ordinary = first if opening > EXPLODED * first > 0 and abs(curve.loss[-1]) > opening else opening
    runs_free = in_a_game or curve.loss[-1] < 0
    bound = RUN_OFF * max(ordinary, 1.0) if runs_free else max(EXPLODED * ordinary, LEAST_EXPLODED)
    if abs(curve.loss[-1]) <= bound:
        return None
    since = _bad_since(curve, np.abs(curve.loss) <= bound)
    if since is None:
        return None
    size = np.abs(curve.since(since).loss)
    third = max(len(size) // 3, 1)
    growth = median(size[-third:]) / median(size[:third])
    is_far = runs_free or size[-1] > FAR_EXPLODED * ordinary
    if growth > 2 or (is_far and growth > 1 / 2):
        return Failure(Cause.EXPLODED, loss, since, level_before=float(curve.loss[0]))
    return None


def hopeless_failure(run: RunCurves) -> Failure | None:
    """A failure that no veto holds back. Only a series that is known to be a loss can show one."""
    for loss in (run.training_loss, run.validation_loss):
        # Validation can blow up by itself for a while, as it does before batch norm's statistics settle.
        is_evidence = loss is not None and (loss.role == "train" or run.training_loss is None)
        if loss is not None and is_evidence and (failure := _exploded(loss, in_a_game=run.game is not None)):
            return failure
    return _lasting_nan(run)


def _is_far_above(loss: Curve, rise: Rise, level_now: float, supervised: bool) -> bool:
    before = loss.until(rise.last_before).loss
    gained = float(before[: max(1, len(before) // _START_PART)].mean()) - rise.level_before
    # A loss that climbs from its first point may be a critic's, unless the run validates as supervised ones do.
    never_fell = gained < _LEAST_GAIN * abs(rise.level_before)
    if never_fell and not (rise.sudden or supervised):
        return False
    given_back = GIVEN_BACK_BY_JUMP if rise.sudden else GIVEN_BACK_BY_CLIMB
    return level_now - rise.level_before > max(FAR_ABOVE * abs(rise.level_before), given_back * gained)


def _is_recovering(since: Curve, excess: float, first_value: float) -> bool:
    """Doubt counts as a recovery. One that fell at first and has lain flat for twice as long has ended."""
    later = fall_of(last_share(since, 2 / 3))
    if excess > _FAR_ABOVE_ITS_START * abs(first_value):
        return max(later.at_least, fall_of(since).at_least) > 0
    return later.at_least > 0 or later.at_most > _RECOVERY_SHARE * excess


def _others_hold_up(run: RunCurves, lead: Metric, step: float) -> bool:
    """Whether validation is as good as ever, or the loss has parts and none of them shares its rise."""
    others = [metric for metric in run.every_metric if metric is not lead]
    parts = [metric for metric in others if metric.role == "train"]
    if len(parts) > 1 and all(_holds_up_since(part, step, _LOST_IN_A_RISE) for part in parts):
        return True
    return any(_holds_up_since(metric, step, _LOST_IN_A_RISE) for metric in others if metric.role != "train")


def failed_recovery(run: RunCurves, regime: Regime) -> Failure | None:
    """A loss that has risen far, has had time to come down again, and is not doing so."""
    lead, rise = regime.lead, regime.rise
    if lead is None or rise is None or not lead.known:
        return None
    is_explained = regime.cause is not None
    if is_explained and regime.phase is Phase.CLIMBING:
        return None
    since = lead.loss.since(rise.start)
    waited = (since.step[-1] - rise.start) / (rise.start - lead.smoothed.origin)
    if len(since) < MIN_POINTS or waited < (EXPLAINED_PATIENCE if is_explained else PATIENCE):
        return None
    level_now = median(last_share(since, 1 / 4).loss)
    if not _is_far_above(lead.loss, rise, level_now, supervised=run.validation_loss is not None):
        return None
    stretch = since if regime.phase is Phase.CLIMBING else lead.loss.since(rise.top)
    if _is_recovering(stretch, excess=level_now - rise.level_before, first_value=float(lead.loss.loss[0])):
        return None
    if _awaits_validation(run, rise.start) or _others_hold_up(run, lead, rise.start):
        return None
    return Failure(Cause.NO_RECOVERY, lead, rise.start, level_before=rise.level_before)
