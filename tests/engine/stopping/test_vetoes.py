"""Each veto has a run that it alone saves: without it, the policy stops that run."""

from dataclasses import replace

import numpy as np
import pytest

from aitkenwatch.engine import forecast_of
from aitkenwatch.engine.stopping import rules, vetoes
from aitkenwatch.engine.stopping.vetoes import Hold
from tests.engine.shapes import accuracy, cosine, decide, metric, noisy, run_of, settling, steps

STEP = steps(600)
SETTLED = noisy(settling(STEP))
FITTING = noisy(3 * STEP**-0.8)
WEIGHT = STEP / 1000


def validation(values, **options):
    return metric(values, "validation", **options)


def restarting(period):
    return cosine((STEP - 1) % period, period)


RUNS = {
    Hold.CALLER: run_of(SETTLED, reason_to_go_on="I say so"),
    Hold.GUESSED_METRIC: run_of(metric(SETTLED, known=False)),
    Hold.MIXED_METRIC: run_of(metric(SETTLED, known=False, is_mixed=True)),
    Hold.GAME_LOSS: run_of(SETTLED, game="GAN"),
    Hold.JUST_RESUMED: run_of(SETTLED, resumed_at=592),
    Hold.LATEST_IS_NAN: run_of(np.append(SETTLED, np.nan)),
    Hold.SPARSE_VALIDATION: run_of(SETTLED, validation(SETTLED[99::100], step=STEP[99::100])),
    Hold.MEASURE_IMPROVING: run_of(validation(SETTLED), validation(noisy(9 - STEP / 100), name="val_loss_ema")),
    Hold.GUESS_MOVING: run_of(
        validation(SETTLED), metric(noisy(9 - STEP / 100), "score", known=False, name="val_chamfer")
    ),
    Hold.RAMP: run_of(SETTLED, controls={"sparsity": WEIGHT}),
    Hold.SPIKE: run_of(SETTLED + (STEP > 590) * 3 * np.exp(-np.abs(STEP - 590) / 10)),
    Hold.CLIMB: run_of(SETTLED + np.maximum(STEP - 400, 0) / 1000),
    Hold.YOUNG_REGIME: run_of(noisy(np.where(STEP > 320, settling(STEP - 320, 1.5, 1, 8), settling(STEP)))),
    Hold.CYCLES: run_of(metric(noisy(1 + 3 / STEP**0.5 + restarting(50) / 5), lr=restarting(50))),
    Hold.RESTART_LIKELY: run_of(metric(SETTLED, lr=cosine(STEP, 610)), total_steps=1800),
    Hold.RECOVERING: run_of(validation(noisy(settling(STEP) + np.sin(np.pi * STEP / 750) ** 2)), FITTING),
    Hold.LATE_START: run_of(noisy(settling(STEP, time=2)), total_steps=1300),
    Hold.VALIDATION_LAGS: run_of(validation(noisy(1 + STEP / 300)), FITTING, accuracy(np.full(600, 0.1))),
    Hold.RATE_STILL_HIGH: run_of(
        validation(noisy(settling(STEP) + STEP / 1500), lr=np.interp(STEP, [0, 450, 1500], [0, 1, 0])), FITTING
    ),
    Hold.DECAY_AHEAD: run_of(SETTLED, schedule="wsd"),
    Hold.RATE_CUT_POSSIBLE: run_of(validation(noisy(settling(STEP), 0.06)), SETTLED, total_steps=1000),
}


@pytest.fixture(autouse=True)
def no_risk(monkeypatch):
    """A veto is for when the model is wrong, so here the model is sure that there is nothing to gain."""
    monkeypatch.setattr(rules.Assessment, "_is_risk_small", lambda self, stopped: True)
    monkeypatch.setattr(rules.Assessment, "improving", False)


@pytest.mark.parametrize("hold", Hold, ids=lambda hold: hold.name.lower())
def test_a_veto_alone_saves_its_run_and_says_why(hold, monkeypatch):
    run = RUNS[hold] if RUNS[hold].total_steps else replace(RUNS[hold], total_steps=900)
    decision = decide(run)
    assert (decision.verdict, decision.veto.hold) == ("plateau", hold)
    assert ", but " in forecast_of(decision).reason
    finder = {Hold.GUESS_MOVING: Hold.MEASURE_IMPROVING, Hold.MIXED_METRIC: Hold.GUESSED_METRIC}.get(hold, hold)
    others = [test for test in vetoes.AGAINST_FORECAST if test.__name__ != finder.name.lower()]
    monkeypatch.setattr(vetoes, "AGAINST_FORECAST", tuple(others))
    assert decide(run).verdict.stop


@pytest.mark.parametrize(
    "run",
    [
        run_of(SETTLED, resumed_at=580),
        run_of(np.where(STEP % 10 == 1, SETTLED, np.nan)),
        run_of(validation(SETTLED), metric(noisy(settling(STEP) + STEP / 2000), "score", known=False)),
        run_of(SETTLED, controls={"beta": np.minimum(WEIGHT, 0.1)}),
        run_of(noisy(np.where(STEP > 150, settling(STEP - 150, 1.5, 1, 8), settling(STEP)))),
        run_of(metric(SETTLED, lr=cosine(np.minimum(STEP, 300), 310))),
        run_of(validation(noisy(1 + STEP / 300)), FITTING, accuracy(np.full(600, 0.9))),
        run_of(validation(noisy(settling(STEP), 0.06)), FITTING),
        run_of(validation(noisy(settling(STEP), 0.06)), SETTLED, schedule="constant"),
        run_of(validation(SETTLED), accuracy(noisy(0.2 + STEP / 1000)), metric_was_chosen=True),
    ],
    ids=[
        "resumed a while ago",
        "NaN only on other rows",
        "a measure that peaked long ago",
        "a ramp that is over",
        "an old regime",
        "a rate that has come to rest",
        "validation that was good from the start",
        "a noisy plateau while training still fits",
        "a rate that is declared constant",
        "a chosen metric",
    ],
)
def test_a_veto_ends_with_its_cause(run):
    decision = decide(replace(run, total_steps=900))
    assert (decision.veto, decision.verdict.stop) == (None, True)
