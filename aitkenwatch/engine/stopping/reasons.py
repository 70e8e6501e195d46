"""Each decision in one sentence, with its numbers. No other module words a verdict or a veto."""

import math

from aitkenwatch.engine.curves.curve import MIN_POINTS
from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.model.network import LOW
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping.decision import Decision, Ground
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.verdict import Trend, Verdict
from aitkenwatch.engine.stopping.vetoes import Veto

_DECAYS = {"linear": "linear decay", "cosine": "cosine decay", "step": "stepped decay", "other": "decaying"}
_LARGEST_SHARE = 10
"""Past this, the level is too near zero for a share of it to mean much."""
_TIMES_FROM = 3
"""A loss this many times its best is given as a multiple, and not in percent."""


def whole(step: float) -> str:
    """A step as people write it."""
    return f"{step:,.0f}" if abs(step) >= 100 or step == round(step) else f"{step:.3g}"


def plural(amount: int, noun: str) -> str:
    return f"1 {noun}" if amount == 1 else f"{amount:,} {noun}s"


def _amount(change: float, level: float) -> str:
    """A change as a share of the level, where that means something."""
    share = abs(change / level) if level else math.inf
    if share > _LARGEST_SHARE:
        return f"{abs(change):.3g}"
    if share >= 0.1:
        return f"{share:.0%}"
    if share >= 0.001:
        return f"{share:.1%}"
    return f"{max(share, 1e-4):.2%}"


def _veto_clause(veto: Veto, run: RunCurves) -> str:
    match veto:
        case Veto.CALLER:
            return str(run.reason_to_go_on)
        case Veto.GAME_LOSS if run.reward_name:
            return f"a {run.game} loss measures no progress (try --metric {run.reward_name})"
        case Veto.GAME_LOSS:
            return f"a {run.game} loss measures no progress (watch the reward or a quality score instead)"
        case Veto.SPARSE_VALIDATION:
            name = run.sparse_validation_name
            return f"training loss decides nothing while {name} has under {MIN_POINTS} usable points"
        case Veto.JUST_RESUMED:
            return "the run has just resumed"
        case Veto.LATEST_IS_NAN:
            return "its latest value is not a number"
        case Veto.SCORE_IMPROVING:
            return "a validation score is still improving"


class _Sentence:
    """The parts of the reason for a verdict that rests on the forecast."""

    def __init__(self, verdict: Verdict, now: Assessment) -> None:
        self._verdict = verdict
        self._now = now
        self._prediction = now.prediction
        self._turn = now.run.metric.direction.turn

    @property
    def _by_horizon(self) -> str:
        horizon = self._prediction.horizon
        return "in the limit" if math.isinf(horizon) else f"by step {whole(horizon)}"

    @property
    def _its_best(self) -> str:
        prediction = self._prediction
        return f"its best of {self._turn(prediction.best):.4g} at step {whole(prediction.features.best_step)}"

    @property
    def _worse(self) -> str:
        best, current = self._prediction.best, self._prediction.current
        amount = _amount(current - best, self._turn(best))
        if self._now.run.metric.direction.rises:
            return f"{amount} below {self._its_best}"
        if 0 < _TIMES_FROM * best < current:
            return f"{current / best:.3g} times {self._its_best}"
        return f"{amount} above {self._its_best}"

    @property
    def _hoped_gain(self) -> float:
        return self._now.best_so_far - self._now.hopeful_best()

    def _share(self, gain: float) -> str:
        return _amount(gain, self._turn(self._prediction.current))

    def _plateau(self) -> str:
        now = self._now
        if now.trend is Trend.STUCK:
            start = self._turn(self._prediction.start)
            return f"It has not improved since it began, at {start:.4g}, though a late start is possible"
        if now.trend is Trend.WORSENING:
            return f"It is {self._worse}, but a recovery cannot be ruled out"
        if now.decay_pending:
            return "Flat for now, but a decay of the learning rate is still to come"
        if self._hoped_gain < now.tolerance:
            return "It looks flat, but has not been so for long enough to be sure"
        return (
            f"It looks flat, but a gain of up to {self._share(self._hoped_gain)} {self._by_horizon} cannot be ruled out"
        )

    def claim(self) -> str:
        now, prediction, turn = self._now, self._prediction, self._turn
        target = math.nan if now.target is None else turn(now.target)
        match self._verdict:
            case Verdict.TOO_EARLY if now.trend is Trend.WORSENING:
                return f"It is {self._worse}, while the learning rate is still rising"
            case Verdict.TOO_EARLY:
                return "The learning rate is still warming up"
            case Verdict.IMPROVING:
                return (
                    f"About {self._share(prediction.current - prediction.likely_best)} left to gain {self._by_horizon}"
                )
            case Verdict.PLATEAU:
                return self._plateau()
            case Verdict.TARGET_REACHED:
                return f"At {turn(prediction.current):.4g} it has reached the target of {target:.4g}"
            case Verdict.TARGET_UNREACHABLE:
                furthest = turn(min(now.hopeful_best(), float(prediction.ending[LOW]), prediction.best))
                return f"Even the hopeful end, {furthest:.4g} {self._by_horizon}, misses the target of {target:.4g}"
            case Verdict.DIVERGED:
                role = "Validation" if now.run.metric.role == "validation" else "Training"
                return f"{role} loss is {self._worse}, and no recovery is forecast"
            case Verdict.OVERFITTING:
                return f"Validation is {self._worse} while training loss falls, and is not forecast to beat it"
            case Verdict.CONVERGED if now.trend is Trend.WORSENING or now.hopeful_best() >= prediction.best:
                return f"It is not forecast to beat {self._its_best}"
            case Verdict.CONVERGED:
                return f"At most {self._share(max(self._hoped_gain, 0.0))} left to gain {self._by_horizon}"

    def context(self) -> str:
        prediction, schedule = self._prediction, self._prediction.features.schedule
        if self._now.run.total_steps == prediction.smoothed.curve.step[-1]:
            return " (had it gone on past its plan)"
        notes = []
        if schedule is not None and schedule.shape in _DECAYS:
            notes.append(f"{_DECAYS[schedule.shape]}, {schedule.rate:.0%} of peak rate")
        if prediction.plan is None and not prediction.limit_known:
            notes.append("no plan known")
        if prediction.history_used:
            notes.append(f"helped by {plural(prediction.history_used, 'finished run')}")
        return f" ({'; '.join(notes)})" if notes else ""

    def _limit_clause(self) -> str:
        prediction = self._prediction
        if prediction.clean is None or not prediction.limit_known or prediction.plan is None or self._verdict.stop:
            return ""
        limit = prediction.clean.limit if prediction.smoothed.signed else max(prediction.clean.limit, 0.0)
        settled = prediction.step_reaching(limit + self._now.tolerance)
        if settled is None or settled <= prediction.plan:
            return ""
        return f"; nearing the limit takes {whole(settled - prediction.plan)} steps more than planned"

    def target_clause(self) -> str:
        target, plan = self._now.target, self._prediction.plan
        if target is None or self._verdict in (Verdict.TARGET_REACHED, Verdict.DIVERGED):
            return self._limit_clause()
        reached = self._prediction.step_reaching(target)
        if reached is None:
            return "" if self._verdict is Verdict.TARGET_UNREACHABLE else "; the target looks out of reach"
        if plan is not None and reached > plan:
            return f"; the target needs about {whole(math.ceil(reached - plan))} steps more than planned"
        return f"; the target is due at step {whole(math.ceil(reached))}"


def reason_for(decision: Decision) -> str:
    run, veto = decision.run, decision.veto
    if decision.nan_since is not None:
        return f"Training loss has been NaN or infinite since step {whole(decision.nan_since)}."
    if decision.assessment is None:
        return f"Only {plural(len(run.metric.loss), 'usable point')} so far, and a forecast takes {MIN_POINTS}."
    if veto and decision.vetoed:
        return f"The curve alone says {decision.vetoed}, but {_veto_clause(veto, run)}."
    if decision.ground is Ground.TRAINING_DIVERGED:
        return "Training loss is far above its best, and no recovery is forecast."
    sentence = _Sentence(decision.verdict, decision.assessment)
    aside = f"; {_veto_clause(veto, run)}" if veto and decision.verdict is Verdict.PLATEAU else ""
    return f"{sentence.claim()}{sentence.context()}{sentence.target_clause()}{aside}."


def why_no_limit(prediction: Prediction | None) -> str | None:
    if prediction is None:
        return "there are too few points"
    if prediction.limit_known:
        return None
    schedule = prediction.features.schedule
    if schedule is not None and schedule.shape != "constant":
        return "the learning rate is changing"
    if prediction.clean is None:
        return "the log is too noisy, or no longer improving"
    if prediction.trust == 1:
        return "the estimate lies below zero"
    return prediction.clean.diagnosis.reason or "it predicts earlier stages only roughly"
