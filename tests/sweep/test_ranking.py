from dataclasses import replace

import numpy as np
import pytest

from aitkenwatch.engine import Curve, Estimate, Metric
from aitkenwatch.sweep import Outclassed, Progress, Spared, Trial, grounds_for, rank, reason_for, rivals_among
from tests.sweep.trials import PLAN, falling, field, pruned, trial_of


def chances(trials):
    return {key: standing.chance for key, standing in rank(trials).standings.items()}


@pytest.mark.parametrize("total_steps", [PLAN, None, 100_000])
@pytest.mark.parametrize("points", [1, 3, 20, PLAN])
def test_chances_add_up_and_favour_the_best(points, total_steps):
    found = list(chances(field(points, total_steps=total_steps)).values())
    assert sum(found) == pytest.approx(1)
    assert found[0] == max(found) > 2 * found[-1]


def test_a_lead_counts_for_more_the_later_it_is():
    early, late, over = (chances(field(points))["t0"] for points in (2, 30, PLAN))
    assert early < late < over == 1


def test_a_run_with_no_point_has_an_even_chance_and_equal_winners_share():
    assert chances([trial_of("a", []), trial_of("b", [])]) == {"a": 0.5, "b": 0.5}
    assert chances([trial_of("a", falling(1)), trial_of("b", falling(1))]) == {"a": 0.5, "b": 0.5}
    assert chances([trial_of("a", falling(1)), trial_of("b", [])]) == {"a": 0.5, "b": 0.5}


def test_runs_far_behind_are_outclassed_with_a_reason():
    assert {"t4", "t5", "t6", "t7"} <= pruned(field())
    standing = rank(field()).standings["t7"]
    assert standing.steps_left == 20
    assert reason_for(standing.grounds) == (
        "Its chance of ending best is under 1%. At 50% of its steps its best error is 1.65, "
        "where t0 had 0.25, and it trails 7 of 7 runs"
    )


def test_every_reason_to_spare_has_words_of_its_own():
    assert len({reason_for(grounds) for grounds in Spared}) == len(Spared)


def test_a_finished_run_leads_one_that_is_forecast_to_end_worse():
    live = trial_of("live", falling(0.25, 10), final_best=Estimate(0.28, 0.2, 0.3, PLAN))
    assert list(rank([live, trial_of("done", falling(0.2))]).standings) == ["done", "live"]


def test_each_run_is_judged_at_its_own_plan():
    short = trial_of("short", np.linspace(2, 1, PLAN))
    slow = np.linspace(2, 1.5, 38)
    assert pruned([short, trial_of("slow", slow)]) == {"slow"}
    assert pruned([short, trial_of("slow", slow, total_steps=20 * PLAN)]) == set()


def test_a_run_that_is_closing_fast_outlives_one_that_is_flat_at_the_same_level():
    leader = trial_of("leader", falling(0.5, 10))
    trials = [leader, trial_of("flat", falling(0.6, 10)), trial_of("closing", np.linspace(2, 0.7, 10))]
    assert chances(trials)["closing"] > 3 * chances(trials)["flat"]
    assert "closing" not in pruned(trials)


def random_sweep(rng, count, scale=1.0, mode="min"):
    trials = []
    for place in range(count):
        points = int(rng.integers(0, PLAN + 1))
        values = falling(rng.random(), points) + rng.normal(0, 0.02, points)
        values[rng.random(points) < 0.03] = rng.choice([np.nan, np.inf])
        progress = Progress.FINISHED if points == PLAN else rng.choice([Progress.LIVE, Progress.CUT_SHORT])
        trials.append(trial_of(f"t{place}", scale * values, mode=mode, progress=Progress(progress)))
    return trials


@pytest.mark.parametrize("seed", range(8))
def test_the_unit_the_direction_and_the_order_change_nothing(seed):
    def sweep(**options):
        return random_sweep(np.random.default_rng(seed), 10 * seed + 3, **options)

    for other in (sweep(scale=1024.0), sweep(scale=-1.0, mode="max"), sweep()[::-1]):
        assert chances(other) == pytest.approx(chances(sweep()), abs=1e-4)
        assert pruned(other) == pruned(sweep())


@pytest.mark.parametrize("keep", [1, 3])
@pytest.mark.parametrize("count", [2, 12, 120])
def test_one_decision_agrees_with_the_ranking(count, keep):
    trials = random_sweep(np.random.default_rng(count), count)
    alone = {it.key for it in trials if it.live and isinstance(grounds_for(it, trials, keep), Outclassed)}
    assert alone == pruned(trials, keep)


def test_a_large_sweep_meets_a_bounded_choice_of_rivals_however_it_arrives():
    trials = random_sweep(np.random.default_rng(0), 300)
    chosen = []
    for trial in trials:
        chosen = rivals_among([*chosen, trial])
    assert chosen == rivals_among(trials)
    assert len(chosen) < 60


@pytest.mark.parametrize("seed", range(40))
def test_wild_values_still_give_chances_that_add_up(seed):
    rng = np.random.default_rng(seed)
    wild = [0.0, 1.0, -1.0, 1e-300, 1e18, 1e308, -1e308, np.nan, np.inf, -np.inf]
    trials = []
    for place in range(rng.integers(1, 6)):
        points = rng.integers(0, 15)
        steps = np.cumsum(rng.integers(1, 4, points)) - rng.integers(0, 3)
        trials.append(
            Trial(
                key=str(place),
                metric=Metric(Curve(rng.choice(wild, points), steps, rng.choice(wild, points)), "score", "min"),
                progress=list(Progress)[rng.choice([0, 0, 1, 2])],
                total_steps=[None, 1, 30, 1e12][rng.integers(4)],
                training_loss=Curve(rng.choice(wild, points), steps),
                params={"lr": rng.choice(wild), "seed": place % 2},
            )
        )
    standings = rank(trials, keep=int(rng.integers(1, 3))).standings.values()
    assert sum(standing.chance for standing in standings) == pytest.approx(1)
    assert all(reason_for(standing.grounds) for standing in standings if standing.trial.live)


def test_a_bad_argument_is_named():
    with pytest.raises(ValueError, match="at least one trial"):
        rank([])
    with pytest.raises(ValueError, match="keep must be at least 1, not 0"):
        rank(field(), keep=0)
    with pytest.raises(ValueError, match="key of its own"):
        rank([replace(trial, key="same") for trial in field()])
