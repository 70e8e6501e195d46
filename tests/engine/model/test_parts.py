import numpy as np
import pytest

from aitkenwatch import Curve
from aitkenwatch.engine.model.parts import gain_given_up, levels_so_far


def test_the_levels_so_far_are_fortieths_of_the_plan():
    whole = Curve(np.arange(401.0), np.arange(401.0))
    assert levels_so_far(whole[:101], plan=400).loss.tolist() == [5, *np.arange(15.5, 100, 10)]


def test_a_part_that_has_just_begun_sets_no_best():
    loss = np.ones(203)
    loss[-2:] = 0
    assert levels_so_far(Curve(loss, np.arange(203.0)), plan=400).loss.min() == 1


def test_each_point_of_a_short_run_is_a_level():
    assert levels_so_far(Curve(np.arange(10.0)), plan=20).loss.tolist() == list(range(10))


@pytest.mark.parametrize(("later", "gain"), [(0.7, 0.3), (1.2, -0.2)])
def test_the_gain_given_up_is_between_the_best_levels_on_each_side(later, gain):
    whole = Curve(np.where(np.arange(401) > 200, later, 1.0), np.arange(401.0))
    assert gain_given_up(whole[:201], whole) == pytest.approx(gain)
    assert gain_given_up(whole[:400], whole) is None
