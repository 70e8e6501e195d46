import pytest

from aitkenwatch.sweep import rank, reason_for, replay
from tests.sweep.trials import PLAN, field, pruned


@pytest.mark.parametrize("points", [1, 3, 20, PLAN])
def test_chances_add_up_and_favour_the_best(points):
    chances = [standing.chance for standing in rank(field(points)).standings.values()]
    assert sum(chances) == pytest.approx(1)
    assert chances[0] == max(chances) > 2 * chances[-1]


def test_runs_far_behind_are_outclassed_with_a_reason():
    assert {"t4", "t5", "t6", "t7"} <= pruned(field())
    assert reason_for(rank(field()).standings["t7"].grounds) == (
        "Its chance of ending best is under 1%. At 50% of its steps its best error is 1.65, "
        "where t0 had 0.25, and it trails 7 of 7 runs"
    )


@pytest.mark.parametrize("workers", [1, 3, 8])
def test_a_replay_saves_steps_and_keeps_the_winner(workers):
    ours, _, _ = replay(field(PLAN), workers)
    assert ours.saved > 0.4
    assert (ours.winner, ours.winner_survived, ours.regret) == ("t0", True, 0)
