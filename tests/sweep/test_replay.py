import numpy as np
import optuna
import pytest

from aitkenwatch.sweep import replay
from tests.sweep.trials import PLAN, falling, field, trial_of


@pytest.mark.parametrize("workers", [1, 3, 8])
def test_a_replay_saves_steps_and_keeps_the_winner(workers):
    ours, _, _ = replay(field(PLAN), workers)
    assert (ours.winner, ours.winner_survived, ours.regret) == ("t0", True, 0)
    assert ours.saved == pytest.approx(sum(PLAN - step for step in ours.pruned_at.values()) / (8 * PLAN))
    assert ours.saved > 0.4


def test_a_slow_starter_that_a_rule_loses_is_its_regret():
    trials = [trial_of("quick", falling(0.5)), trial_of("slow", np.linspace(3, 0.2, PLAN))]
    asha = replay(trials, workers=1)[2]
    assert (asha.rule, asha.winner, asha.winner_survived, asha.pruned_at) == ("ASHA", "slow", False, {"slow": 1})
    assert (asha.best, asha.regret) == (0.525, 1)


@pytest.mark.parametrize(
    ("place", "pruner"),
    [(1, optuna.pruners.MedianPruner()), (2, optuna.pruners.SuccessiveHalvingPruner(min_resource=1))],
)
def test_the_peers_prune_as_optunas_own_do(place, pruner):
    rng = np.random.default_rng(0)
    curves = {str(run): falling(rng.random()) + rng.normal(0, 0.1, PLAN) for run in range(16)}
    study, pruned_at = optuna.create_study(pruner=pruner), {}
    for key, values in curves.items():
        trial = study.ask()
        for step, value in enumerate(values, 1):
            trial.report(value, step)
            if step < PLAN and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                pruned_at[key] = step
                break
        else:
            study.tell(trial, values.min())
    assert pruned_at
    assert replay([trial_of(key, values) for key, values in curves.items()], workers=1)[place].pruned_at == pruned_at


def test_a_replay_needs_a_worker_and_a_value():
    with pytest.raises(ValueError, match="workers must be at least 1"):
        replay(field(PLAN), workers=0)
    with pytest.raises(ValueError, match="has logged a value"):
        replay([trial_of("empty", [])], workers=1)
