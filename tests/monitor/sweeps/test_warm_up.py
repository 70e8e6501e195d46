"""A run that may still be warming up is never outclassed."""

import numpy as np
import pytest

from tests.monitor.sweeps.grids import FLOORS, PLAN, RATES, pruned, write_run

POINTS = 40


def is_worst_pruned(folder, config, axis, name="t{}", **series):
    for number, (lr, floor) in enumerate(zip(RATES, FLOORS, strict=True)):
        columns = {axis: range(1, POINTS + 1)} | series
        write_run(folder / name.format(number), floor, {"lr": lr} | config, points=POINTS, **columns)
    return name.format(5) in pruned(folder)


@pytest.mark.parametrize(
    ("config", "axis", "is_over"),
    [
        ({"warmup_ratio": 0.5}, "step", False),
        ({"warmup_ratio": 0.1}, "step", True),
        ({"warmup_ratio": 0.5, "num_train_epochs": PLAN}, "epoch", False),
        ({"warmup_ratio": 0.1, "warmup_steps": 0, "num_train_epochs": PLAN}, "epoch", True),
        ({"warmup_ratio": 0.5, "warmup_steps": 10}, "step", True),
        ({"warmup_steps": 5000, "steps_per_epoch": 100}, "epoch", False),
        ({"warmup_steps": 500, "steps_per_epoch": 100}, "epoch", True),
        ({"warmup_steps": 500}, "epoch", False),
        ({"warmup_epochs": 2}, "step", False),
        ({"warmup_epochs": 2, "epochs": 20}, "step", True),
        ({"warmup": {"length": 500}}, "step", False),
        ({"warmup_steps": 0, "warmup_lr": 1e-6}, "epoch", True),
    ],
)
def test_a_stated_warm_up_spares_a_run_until_it_is_known_to_be_over(tmp_path, config, axis, is_over):
    assert is_worst_pruned(tmp_path, config, axis) == is_over


def test_a_name_may_state_it(tmp_path):
    assert not is_worst_pruned(tmp_path, {}, "step", name="t{},warmup_steps=50")


@pytest.mark.parametrize(("last_rate", "is_over"), [(0.05, True), (0.1, False), (0.2, False)])
def test_a_logged_rate_that_falls_shows_that_it_is_over(tmp_path, last_rate, is_over):
    rate = np.linspace(0.1, last_rate, POINTS)
    assert is_worst_pruned(tmp_path, {"warmup_steps": 500}, "epoch", lr=rate) == is_over
