"""Each decision in one sentence, with its numbers. No other module words a verdict or a veto."""

import math

from aitkenwatch.engine.curves.curve import MIN_POINTS, Curve
from aitkenwatch.engine.curves.regimes import Phase
from aitkenwatch.engine.curves.run_curves import RunCurves
from aitkenwatch.engine.model.network import LOW
from aitkenwatch.engine.model.prediction import Prediction
from aitkenwatch.engine.stopping.decision import Decision
from aitkenwatch.engine.stopping.failures import Cause, Failure
from aitkenwatch.engine.stopping.rules import Assessment
from aitkenwatch.engine.stopping.target import TargetChance
from aitkenwatch.engine.stopping.verdict import Trend, Verdict
from aitkenwatch.engine.stopping.vetoes import Hold, Veto
from aitkenwatch.engine.stopping.vetoes.rate import decay_has_yet_to_begin, decay_is_mostly_ahead
from aitkenwatch.engine.stopping.words import amount_of, chance_of, is_a_coin_flip, plural, whole

_VETOES = {
    Hold.CALLER: "{own_reason}",
    Hold.GUESSED_METRIC: "it is only a guess that {series} should {move} (--metric with --mode settles it)",
    Hold.MIXED_METRIC: "{series} seems to be written by two jobs in turns",
    Hold.GAME_LOSS: "a {game} loss measures no progress (log a reward or a quality score)",
    Hold.JUST_RESUMED: "the run has just resumed",
    Hold.LATEST_IS_NAN: "its latest value is not a number",
    Hold.SPARSE_VALIDATION: f"training loss decides nothing while {{series}} has under {MIN_POINTS} usable points",
    Hold.MEASURE_IMPROVING: "{series} is still improving",
    Hold.GUESS_MOVING: "{series} is still moving, and may be improving (--metric judges one series alone)",
    Hold.RAMP: "{series} is still being changed",
    Hold.SPIKE: "a spike has yet to heal",
    Hold.CLIMB: "the training loss is rising, which may be meant",
    Hold.YOUNG_REGIME: "what is being trained has changed before, and may again",
    Hold.CYCLES: "it goes in cycles, and one of the last three set its best",
    Hold.RESTART_LIKELY: "the learning rate looks about to restart",
    Hold.RECOVERING: "{series} has turned and is improving again",
    Hold.LATE_START: "it has been flat almost from the start, and may yet begin to learn",
    Hold.VALIDATION_LAGS: "validation has not begun to learn, and may only be lagging",
    Hold.RATE_STILL_HIGH: "the learning rate is higher than it was at its best, and is due to fall",
    Hold.DECAY_AHEAD: "a decay of the learning rate is still to come",
    Hold.RATE_CUT_POSSIBLE: "a cut in the learning rate would end a plateau like this one",
}
_DECAYS = {"linear": "linear decay", "cosine": "cosine decay", "step": "stepped decay", "other": "decaying"}
_TIMES_FROM = 3
"""A loss this many times its best is given as a multiple, and not in percent."""


def _at(run: RunCurves, step: float) -> str:
    return f"{run.unit} {whole(step)}"


def veto_clause(veto: Veto, run: RunCurves) -> str:
    return _VETOES[veto.hold].format(
        series=veto.series,
        game=run.game,
        move="rise" if run.metric.mode == "max" else "fall",
        own_reason=run.reason_to_go_on,
    )


def _failure_sentence(failure: Failure, run: RunCurves) -> str:
    loss = "Validation loss" if failure.metric.role == "validation" else "Training loss"
    since = _at(run, failure.since)
    if failure.cause is Cause.NAN:
        return f"{loss} has been NaN or infinite since {since}"
    as_logged = failure.metric.curve.until(failure.metric.measured.step[-1])
    change = f"from {failure.level_before:.4g} to {as_logged.loss[-1]:.4g}"
    if failure.cause is Cause.EXPLODED:
        return f"{loss} has exploded, {change}, and has been out of bounds since {since}"
    return f"{loss} has gone {change} since {since}, and is not recovering"


def _regime_sentence(decision: Decision) -> str:
    """What has lately happened to the run, if it bears on the forecast."""
    regime, run = decision.regime, decision.run
    if regime.start is None or regime.phase is Phase.CYCLES:
        return ""
    cause = f" with a change in {regime.cause}" if regime.cause else ""
    if regime.phase is Phase.SPIKE:
        return f"The loss spiked at {_at(run, regime.start)}; the forecast assumes that it heals. "
    if regime.phase is Phase.CLIMBING:
        return f"The training loss has been rising since {_at(run, regime.start)}{cause}. "
    return f"A new regime began at {_at(run, regime.start)}{cause}. "


class _Sentence:
    """The parts of the reason for a verdict that rests on the forecast."""

    def __init__(self, decision: Decision, now: Assessment) -> None:
        self._verdict = decision.vetoed or decision.verdict
        self._run = decision.run
        self._now = now
        self._deciding = decision.deciding or now
        self._prediction = now.prediction
        self._turn = now.metric.direction.turn
        score = self._run.score
        self._name = now.metric.name if score is not None and score.name != now.metric.name else None
        """The metric's, where its figures might be taken for the score's."""
        self._it = self._name or "It"

    @property
    def _subject(self) -> str:
        return self._it if self._deciding is self._now else "Its score"

    @property
    def _by_horizon(self) -> str:
        horizon = self._prediction.horizon
        return "in the limit" if math.isinf(horizon) else f"by {_at(self._run, horizon)}"

    @property
    def _bests(self) -> Curve:
        """A checkpoint is chosen by the best value logged, but one batch's training loss is only luck."""
        metric = self._now.metric
        return self._prediction.features.parts if metric.role == "train" else metric.loss

    @property
    def _its_best(self) -> str:
        best = self._bests.loss.argmin()
        level = " level" if self._now.metric.role == "train" else ""
        value, step = self._turn(self._bests.loss[best]), self._bests.step[best]
        return f"its best{level} of {value:.4g} at {_at(self._run, step)}"

    @property
    def _worse(self) -> str:
        best, current = float(self._bests.loss.min()), self._prediction.current
        amount = amount_of(current - best, self._turn(best))
        if self._now.metric.direction.rises:
            return f"{amount} below {self._its_best}"
        if 0 < _TIMES_FROM * best < current:
            return f"{current / best:.3g} times {self._its_best}"
        return f"{amount} above {self._its_best}"

    @property
    def _risk(self) -> str:
        """The paper's rule gives a bound, and no chance."""
        now = self._deciding
        prediction, level = now.prediction, now.metric.direction.turn(now.best_so_far)
        it = "it" if now is self._now else now.metric.name
        if prediction.trust == 1:
            left = amount_of(now.best_so_far - prediction.ending[LOW], level)
            return f"{it} has at most {left} left to gain {self._by_horizon}"
        if now.flat_through_decay:
            return f"{it} has gained nothing from most of the decay of the learning rate"
        when = "ever" if prediction.plan is None else "still"
        return f"the chance that {it} will {when} gain {amount_of(now.tolerance, level)} is {chance_of(now.risk)}"

    def _improving(self) -> str:
        now = self._now if self._now.improving else self._deciding
        prediction = now.prediction
        gain = amount_of(prediction.current - prediction.likely_best, now.metric.direction.turn(prediction.current))
        if now is self._now:
            about = f"{self._name} has about" if self._name else "About"
            return f"{about} {gain} left to gain {self._by_horizon}"
        metric_is = self._worse if self._now.above_best else "flat"
        return f"{self._it} is {metric_is}, but {now.metric.name} has about {gain} left to gain {self._by_horizon}"

    def _plateau(self) -> str:
        now = self._now
        if now.trend is Trend.STUCK:
            return f"{self._it} is still at {self._turn(self._prediction.start):.4g}, though a late start is possible"
        if now.trend is Trend.WORSENING:
            return f"{self._it} is {self._worse}, and {self._risk}"
        if decay_has_yet_to_begin(self._run, now) or decay_is_mostly_ahead(self._run, now):
            return f"{self._it} looks flat, but {_VETOES[Hold.DECAY_AHEAD]}"
        if self._deciding.stop_due():
            return f"{self._it} looks flat, but has not been so for long enough to be sure"
        return f"{self._it} looks flat, but {self._risk}"

    def outcome(self) -> str:
        """For a run that is complete, and so has nothing ahead of it."""
        current = self._turn(self._prediction.current)
        if self._verdict is Verdict.STUCK:
            return f"It finished without having learned, at {current:.4g}"
        if self._now.trend is Trend.WORSENING:
            return f"{self._it} finished {self._worse}"
        if self._verdict is Verdict.TARGET_REACHED:
            return f"{self._it} finished at {current:.4g}, having reached the target"
        if self._verdict is Verdict.IMPROVING:
            return f"{self._it} finished at {current:.4g}, still improving"
        return f"{self._it} finished at {current:.4g}"

    def vetoed_claim(self) -> str:
        if self._verdict in (Verdict.TARGET_REACHED, Verdict.TARGET_UNREACHABLE, Verdict.STUCK):
            return self.claim()
        return f"{self._it} is {self._worse}" if self._now.above_best else f"{self._it} looks flat"

    def claim(self) -> str:
        now, prediction, turn = self._now, self._prediction, self._turn
        target = math.nan if now.target is None else turn(now.target)
        match self._verdict:
            case Verdict.TOO_EARLY if now.metric.as_logged:
                return f"Only {len(self._run.metric.measured)} of its values are real measurements, so this is rough"
            case Verdict.TOO_EARLY if now.trend is Trend.WORSENING:
                return f"{self._it} is {self._worse}, while the learning rate is still rising"
            case Verdict.TOO_EARLY:
                return "The learning rate is still warming up"
            case Verdict.IMPROVING:
                return self._improving()
            case Verdict.PLATEAU:
                return self._plateau()
            case Verdict.STUCK:
                stands = f"{self._name} stands" if self._name else "stands"
                return f"It has not learned in over half of its plan, and {stands} at {turn(prediction.current):.4g}"
            case Verdict.OUTCLASSED:
                raise ValueError("only a sweep gives this verdict")
            case Verdict.TARGET_REACHED:
                return f"At {turn(prediction.current):.4g} {self._name or 'it'} has reached the target of {target:.4g}"
            case Verdict.TARGET_UNREACHABLE:
                furthest = turn(min(float(prediction.ending[LOW]), prediction.best))
                return f"Even the hopeful end, {furthest:.4g} {self._by_horizon}, misses the target of {target:.4g}"
            case Verdict.OVERFITTING if not now.above_best:
                return f"{self._deciding.metric.name} is past its best while training loss falls; {self._risk}"
            case Verdict.OVERFITTING:
                return f"Validation is {self._worse} while training loss falls; {self._risk}"
            case Verdict.DIVERGED | Verdict.CONVERGED if now.above_best:
                return f"{self._it} is {self._worse}; {self._risk}"
            case Verdict.DIVERGED | Verdict.CONVERGED:
                return f"{self._subject} has levelled off: {self._risk}"

    def context(self) -> str:
        prediction, schedule = self._prediction, self._prediction.features.schedule
        notes = []
        if schedule is not None and schedule.shape in _DECAYS and self._now.metric is self._run.metric:
            notes.append(f"{_DECAYS[schedule.shape]}, {schedule.rate:.0%} of peak rate")
        if prediction.plan is None and not prediction.limit_known:
            notes.append("no plan known" if self._run.total_steps is None else "it has passed its plan")
        if prediction.history_used:
            notes.append(f"helped by {plural(prediction.history_used, 'finished run')}")
        return f" ({'; '.join(notes)})" if notes else ""

    def _more_than_planned(self, step: float, plan: float) -> str:
        return f"{plural(math.ceil(step - plan), self._run.unit)} more than planned"

    def _limit_clause(self) -> str:
        prediction = self._prediction
        if prediction.clean is None or not prediction.limit_known or prediction.plan is None or self._verdict.stop:
            return ""
        limit = prediction.clean.limit if prediction.smoothed.signed else max(prediction.clean.limit, 0.0)
        settled = prediction.step_reaching(limit + self._now.tolerance)
        if settled is None or settled <= prediction.plan:
            return ""
        return f"; nearing the limit takes {self._more_than_planned(settled, prediction.plan)}"

    def _when_due(self, target: TargetChance) -> str:
        """By the likely course, as a clause about the target."""
        if target.step is not None:
            return f"is due at {_at(self._run, target.step)}"
        plan, reached = self._prediction.plan, self._prediction.step_reaching(self._turn(target.value))
        return "" if plan is None or reached is None else f"needs about {self._more_than_planned(reached, plan)}"

    def target_clause(self, target: TargetChance | None) -> str:
        is_settled = self._verdict in (Verdict.TARGET_REACHED, Verdict.DIVERGED, Verdict.STUCK)
        if target is None or target.chance is None or is_settled:
            return self._limit_clause()
        if target.met and target.step is not None:
            return f"; it met the target at {_at(self._run, target.step)}, but is not there now"
        due = self._when_due(target)
        if self._verdict is Verdict.TARGET_UNREACHABLE:
            return due and f"; the target {due}"
        by_horizon = "" if self._prediction.plan else f" {self._by_horizon}"
        if is_a_coin_flip(target.chance):
            return f"; the target is a coin flip{by_horizon} ({chance_of(target.chance)})"
        return f"; the target is {chance_of(target.chance)} likely{by_horizon}" + (due and f", and {due}")


def _without_a_forecast(decision: Decision) -> str:
    run = decision.run
    if decision.missing_since is not None:
        return (
            f"{run.metric.name} has had no real value since {_at(run, decision.missing_since)}, so there is no forecast"
        )
    points = plural(len(run.metric.loss), "usable point")
    return f"Only {points}{'' if run.finished else ' so far'}, and a forecast takes {MIN_POINTS}"


def reason_for(decision: Decision, target: TargetChance | None) -> str:
    run = decision.run
    veto = veto_clause(decision.veto, run) if decision.veto else None
    if decision.failure is not None:
        sentence = _failure_sentence(decision.failure, run)
        return f"{sentence}, but {veto}." if veto else f"{sentence}."
    if decision.of_metric is None:
        return f"{_without_a_forecast(decision)}."
    parts = _Sentence(decision, decision.of_metric)
    if run.finished:
        return f"{parts.outcome()}."
    if decision.vetoed:
        return f"{_regime_sentence(decision)}{parts.vetoed_claim()}, but {veto}."
    aside = f"; {veto}" if veto and (decision.verdict is Verdict.PLATEAU or not run.metric.known) else ""
    return f"{_regime_sentence(decision)}{parts.claim()}{parts.context()}{parts.target_clause(target)}{aside}."


def why_no_limit(prediction: Prediction | None) -> str | None:
    if prediction is None:
        return "there is no forecast"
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
