import math

import numpy as np
import pytest

from aitkenwatch.sweep import Progress, names_a_repeat, rank, varying_params
from aitkenwatch.sweep.params import rate_among
from tests.sweep.trials import PLAN, falling, trial_of


def ended_at(value, key=None, **params):
    return trial_of(key or str(params), falling(value - 1 / PLAN), params=params)


@pytest.mark.parametrize("name", ["seed", "data.seed", "randomSeed", "SEED", "fold_idx", "cv/fold", "random_state"])
def test_a_seed_or_fold_is_known_by_its_name(name):
    assert names_a_repeat(name)


@pytest.mark.parametrize("name", ["lr", "n_folds", "num_fold", "k_fold", "seed_size", "unfold", "state", "idx", ""])
def test_other_names_are_not(name):
    assert not names_a_repeat(name)


def test_the_rate_is_read_only_where_one_param_gives_it():
    assert rate_among({"optim.lr": 0.1, "min_lr": 0.001}) == rate_among({"learningRate": 0.1}) == 0.1
    for params in ({"lr": "auto"}, {"lr": 0}, {"head_lr": 0.1, "body_lr": 0.01}, {"log10_learning_rate": 2}, {}):
        assert math.isnan(rate_among(params))


def test_settings_are_ranked_by_their_mean_and_not_by_their_luckiest_seed():
    lucky = [ended_at(value, lr=0.1, depth=2, seed=seed) for seed, value in enumerate((0.2, 0.8))]
    steady = [ended_at(value, lr=0.01, depth=2, seed=seed) for seed, value in enumerate((0.3, 0.4))]
    ranking = rank(lucky + steady)
    assert [setting.params for setting in ranking.settings] == [{"lr": 0.01}, {"lr": 0.1}]
    assert ranking.leader.final_best.value == pytest.approx(0.35)
    assert ranking.leader.spread == pytest.approx(np.std([0.3, 0.4], ddof=1))
    assert varying_params(lucky + steady) == ["lr", "seed"]


def test_a_seed_that_was_cut_short_does_not_drag_its_setting_down():
    lost = trial_of("lost", [5.0], params={"seed": 1}, progress=Progress.CUT_SHORT)
    (setting,) = rank([ended_at(0.3, seed=0), lost]).settings
    assert (setting.final_best.value, setting.spread) == (pytest.approx(0.3), None)


def test_equal_params_or_none_make_no_setting():
    assert len(rank([ended_at(0.3, "a", lr=1, seed=0), ended_at(0.4, "b", lr=1, seed=0)]).settings) == 2
    assert len(rank([ended_at(0.3, "a"), ended_at(0.4, "b")]).settings) == 2


def random_search(rng, count, result):
    draws = [{"lr": rng.random(), "width": int(rng.integers(3)), "act": str(rng.integers(2))} for _ in range(count)]
    return rank([ended_at(result(params) + 0.02 * rng.random(), **params) for params in draws])


def test_a_param_with_its_best_in_the_middle_is_found():
    ranking = random_search(np.random.default_rng(0), 40, lambda params: 1 + abs(params["lr"] - 0.5))
    assert [influence.param for influence in ranking.influences] == ["lr"]
    assert ranking.influences[0].share > 0.7


def test_params_that_do_not_matter_are_seldom_named():
    rng = np.random.default_rng(0)
    assert sum(bool(random_search(rng, 15, lambda params: 1).influences) for _ in range(100)) <= 10


def test_nothing_is_named_when_the_data_cannot_tell():
    assert not random_search(np.random.default_rng(0), 5, lambda params: 1 + params["lr"]).influences
    assert not rank([ended_at(1 + size, width=size, depth=2 * size) for size in range(20)]).influences
