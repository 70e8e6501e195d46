"""Each verdict in one sentence, with its numbers."""

import math

from aitkenwatch.engine.model.outlook import Outlook, Question
from aitkenwatch.engine.result import Forecast, Trend, Verdict
from aitkenwatch.engine.stopping.verdict import decay_pending, hopeful_best

_SHAPES = {"linear": "linear decay", "cosine": "cosine decay", "step": "stepped decay", "other": "decaying"}


def whole(step: float) -> str:
    """A step as people write it."""
    return f"{step:,.0f}" if abs(step) >= 100 or step == round(step) else f"{step:.3g}"


def _amount(change: float, level: float) -> str:
    """A change as a share of the level, or by itself where the level is too near zero for a share to mean much."""
    share = abs(change / level) if level else math.inf
    if share > 10:
        return f"{abs(change):.3g}"
    return f"{share:.0%}" if share >= 0.1 else f"{share:.1%}" if share >= 0.001 else f"{max(share, 1e-4):.2%}"


def _context(question: Question, outlook: Outlook) -> str:
    notes, schedule = [], outlook.situation.schedule
    if question.total_steps == outlook.situation.stages.curve.step[-1]:
        return " (had it gone on past its plan)"
    if schedule is not None and schedule.shape in _SHAPES:
        notes.append(f"{_SHAPES[schedule.shape]}, {schedule.rate:.0%} of peak rate")
    if not outlook.situation.planned and not outlook.limit_known:
        notes.append("no plan known")
    if used := outlook.history_used:
        notes.append(f"helped by {used} finished run{'s' * (used > 1)}")
    return f" ({'; '.join(notes)})" if notes else ""


def _target_clause(question: Question, outlook: Outlook, result: Forecast) -> str:
    if question.target is None or result.verdict in (Verdict.TARGET_REACHED, Verdict.DIVERGED):
        if outlook.limit_known and outlook.situation.planned and result.limit and not result.stop:
            settled = outlook.projection.step_reaching(
                question.orientation.turn(result.limit.value) + outlook.tolerance
            )
            if settled is not None and settled > outlook.horizon:
                return f"; nearing the limit takes {whole(settled - outlook.horizon)} steps more than planned"
        return ""
    reached = outlook.projection.step_reaching(question.target)
    if reached is None:
        return "" if result.verdict is Verdict.TARGET_UNREACHABLE else "; the target looks out of reach"
    if outlook.situation.planned and reached > outlook.horizon:
        return f"; the target needs about {whole(math.ceil(reached - outlook.horizon))} steps more than planned"
    return f"; the target is due at step {whole(math.ceil(reached))}"


def _claim(question: Question, outlook: Outlook, result: Forecast) -> str:
    turn, best, current = question.orientation.turn, outlook.situation.best, outlook.current
    by = "in the limit" if math.isinf(outlook.horizon) else f"by step {whole(outlook.horizon)}"
    hoped = hopeful_best(question, outlook)
    hope = _amount(max(min(best, current) - hoped, 0.0), turn(current))
    its_best = f"its best of {turn(best):.4g} at step {whole(outlook.situation.best_step)}"
    worse = f"{_amount(current - best, turn(best))} {'below' if question.orientation.rises else 'above'} {its_best}"
    if not question.orientation.rises and 0 < 3 * best < current:
        worse = f"{current / best:.3g} times {its_best}"
    target = math.nan if question.target is None else turn(question.target)
    match result.verdict:
        case Verdict.TOO_EARLY if result.trend is Trend.WORSENING:
            return f"It is {worse}, while the learning rate is still rising"
        case Verdict.TOO_EARLY:
            return "The learning rate is still warming up"
        case Verdict.IMPROVING:
            return f"About {_amount(current - outlook.likely_best, turn(current))} left to gain {by}"
        case Verdict.TARGET_REACHED:
            return f"At {turn(current):.4g} it has reached the target of {target:.4g}"
        case Verdict.TARGET_UNREACHABLE:
            furthest = turn(min(hoped, float(outlook.ending[0]), best))
            return f"Even the hopeful end, {furthest:.4g} {by}, misses the target of {target:.4g}"
        case Verdict.DIVERGED:
            return f"{'Validation' if question.validation else 'Training'} loss is {worse}, and no recovery is forecast"
        case Verdict.OVERFITTING:
            return f"Validation is {worse} while training loss falls, and is not forecast to beat it"
        case Verdict.CONVERGED if result.trend is Trend.WORSENING or hoped >= best:
            return f"It is not forecast to beat {its_best}"
        case Verdict.CONVERGED:
            return f"At most {hope} left to gain {by}"
    if result.trend is Trend.STUCK:
        return f"It has not improved since it began, at {turn(outlook.start):.4g}, though a late start is possible"
    if result.trend is Trend.WORSENING:
        return f"It is {worse}, but a recovery cannot be ruled out"
    if decay_pending(question, outlook):
        return "Flat for now, but a decay of the learning rate is still to come"
    if min(best, current) - hoped < outlook.tolerance:
        return "It looks flat, but has not been so for long enough to be sure"
    return f"It looks flat, but a gain of up to {hope} {by} cannot be ruled out"


def reason_for(question: Question, outlook: Outlook, result: Forecast) -> str:
    return (
        f"{_claim(question, outlook, result)}{_context(question, outlook)}{_target_clause(question, outlook, result)}."
    )
