"""Each guard is tested against a network that would prune everything, so that the guard alone saves the run."""

from dataclasses import replace

import numpy as np
import pytest

from aitkenwatch.engine import Estimate
from aitkenwatch.sweep import Progress, Spared, grounds_for, rank
from aitkenwatch.sweep.chance import Prospects
from aitkenwatch.sweep.table import Channel
from tests.sweep.trials import PLAN, falling, field, pruned, trial_of


def believe(monkeypatch, chance_of):
    def prospects_in(contest, network):
        chance = np.array([chance_of(best) for best in contest.now(Channel.BEST)])
        return Prospects(chance, chance, worth_finishing=np.zeros(len(chance), bool))

    monkeypatch.setattr("aitkenwatch.sweep.judge.prospects_in", prospects_in)


@pytest.fixture(autouse=True)
def ruthless(monkeypatch):
    believe(monkeypatch, lambda best: 1e-6 / best**8)


def forecast(value):
    return Estimate(value, value - 0.01, value + 0.01, PLAN)


def finished(limit=0.2, key="done", **facts):
    return trial_of(key, falling(limit), **facts)


def grounds(trials, key, keep=1):
    return rank(trials, keep).standings[key].grounds


def test_with_no_guard_all_but_the_leader_go():
    assert pruned(field()) == {f"t{place}" for place in range(1, 8)}
    assert pruned([finished(), trial_of("poor", falling(1.0, 10))]) == {"poor"}


def test_the_leader_by_forecast_is_spared_although_it_trails():
    assert grounds([finished(), trial_of("late", falling(1.0, 10), final_best=forecast(0.1))], "late") is Spared.LEADER


def test_the_holder_of_the_best_value_is_spared_although_it_trailed_when_last_compared(monkeypatch):
    believe(monkeypatch, lambda best: 1e-6 if best == 0.1 else 0.5)
    holder = trial_of("holder", [*falling(1.0, 9), 0.1])
    rival = trial_of("rival", falling(0.2, 9), final_best=forecast(0.05))
    assert grounds([holder, rival, finished(2.0)], "holder") is Spared.KEPT


def test_the_likeliest_winner_is_spared_however_small_its_chance(monkeypatch):
    believe(monkeypatch, lambda best: 0.09 if best > 5 else 0.05)
    assert grounds([*field(count=20), finished(3.0, "done"), trial_of("dark", falling(5.0, 20))], "dark") is Spared.KEPT


def test_keep_protects_the_best_n():
    assert pruned(field(), keep=3) == {f"t{place}" for place in range(3, 8)}
    assert pruned(field(), keep=20) == set()
    second = trial_of("second", falling(1.0, 10), final_best=forecast(0.3))
    assert grounds([finished(), finished(0.5, "third"), second], "second", keep=2) is Spared.KEPT


def test_the_last_live_run_is_spared_until_one_has_finished():
    last = trial_of("last", falling(1.0, 10))
    crashed = trial_of("crashed", falling(0.2, 20), progress=Progress.CUT_SHORT)
    assert grounds([crashed, last], "last") is Spared.LAST_LIVE
    assert pruned([crashed, last, trial_of("worse", falling(1.5, 10))]) == {"worse"}
    assert pruned([crashed, last, finished(0.5)]) == {"last"}


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        pytest.param([1.0] * 10, [1.0] * 10, id="both at chance"),
        pytest.param(falling(1.0005, 10), falling(1.0, 10), id="within rounding"),
        pytest.param([1.0] * 10, [1.0] * 4 + [0.95] + [1.0] * 5, id="one lucky point earlier"),
        pytest.param([1.0] * 10, [1.0] * 9 + [0.95], id="one lucky point now"),
        pytest.param([1.01, 1.2] * 5, [1.2, 1.0] * 5, id="within noise"),
    ],
)
def test_a_run_that_is_only_tied_is_spared(own, theirs):
    took_off_later = trial_of("done", [*theirs, *np.linspace(0.9, 0.2, PLAN - 10)])
    assert grounds([took_off_later, trial_of("tied", own)], "tied") is Spared.TIED


def test_a_run_in_warm_up_is_spared():
    def poor(**facts):
        return [finished(), trial_of("poor", falling(1.0, 10), **facts)]

    assert grounds(poor(lr=np.linspace(0.01, 0.1, 10)), "poor") is Spared.WARMING_UP
    assert grounds(poor(warm_up_steps=10), "poor") is Spared.WARMING_UP
    assert pruned(poor(lr=np.minimum(np.linspace(0.01, 0.2, 10), 0.1), warm_up_steps=5)) == {"poor"}


def test_a_slow_warm_up_shows_although_the_rate_is_logged_often():
    rising = trial_of("poor", falling(1.0, 3000), lr=np.arange(1, 3001) * 1e-7, total_steps=10_000)
    assert grounds([trial_of("good", falling(0.2, 3000), total_steps=10_000), rising], "poor") is Spared.WARMING_UP


def test_nothing_is_pruned_by_a_guessed_direction():
    trials = field(known=False)
    assert {standing.grounds for standing in rank(trials).standings.values()} == {Spared.GUESSED_DIRECTION}
    assert grounds_for(trials[-1], trials) is Spared.GUESSED_DIRECTION


def test_one_point_prunes_nothing_and_with_no_plan_it_takes_eight():
    assert grounds([finished(), trial_of("poor", [9.0])], "poor") is Spared.TOO_EARLY
    assert pruned(field(7, total_steps=None)) == set()
    assert pruned(field(8, total_steps=None))


def test_a_half_written_number_is_no_evidence():
    poor = trial_of("poor", [9.0, 8.0])
    assert pruned([finished(), poor]) == {"poor"}
    assert pruned([finished(), replace(poor, metric=replace(poor.metric, unfinished_points=1))]) == set()


def test_a_run_is_not_compared_with_one_that_has_barely_begun():
    fast_start = trial_of("young", falling(0.0, 5))
    assert grounds([fast_start, trial_of("old", falling(1.0, 30))], "old") is Spared.TOO_EARLY


def test_a_run_at_the_end_of_its_plan_is_left_to_finish():
    assert grounds([finished(), finished(1.0, "poor", progress=Progress.LIVE)], "poor") is Spared.NEARLY_DONE


def test_a_fair_chance_is_never_called_outclassed(monkeypatch):
    believe(monkeypatch, lambda best: 0.2)
    assert grounds([finished(), trial_of("poor", falling(1.0, 10))], "poor") is Spared.IN_CONTENTION


def seeds(rate, *curves):
    return [trial_of(f"{rate}/{seed}", curve, params={"lr": rate, "seed": seed}) for seed, curve in enumerate(curves)]


def test_the_seeds_of_a_setting_go_together_or_not_at_all():
    leading = seeds(0.1, falling(0.2), falling(0.25))
    assert pruned(leading + seeds(0.5, falling(1.0, 10), falling(1.1, 10))) == {"0.5/0", "0.5/1"}
    assert grounds(leading + seeds(0.5, falling(1.0, 10), [2.0]), "0.5/0") is Spared.WITH_ITS_SETTING
    assert grounds(seeds(0.1, falling(0.2), falling(0.9, 10)) + seeds(0.5, falling(1.0)), "0.1/1") is Spared.LEADER


def test_a_setting_within_the_leaders_seed_noise_is_tied():
    close = seeds(0.5, falling(0.55), falling(0.7, 10))
    assert grounds(seeds(0.1, falling(0.2), falling(0.8)) + close, "0.5/1") is Spared.TIED
    assert pruned(seeds(0.1, falling(0.49), falling(0.51)) + close) == {"0.5/1"}
