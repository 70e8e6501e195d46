import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from aitkenwatch.integrations.optuna import REASON, ForecastPruner
from tests.sweep.trials import PLAN, falling

LIMITS = [0.6, 1.4, 0.2, 1.0, 1.8, 0.8, 1.2, 1.6]

optuna.logging.set_verbosity(optuna.logging.ERROR)


def objective_of(curve_of, first_step=1):
    def objective(trial):
        values = curve_of(trial.number)
        for step, value in enumerate(values, first_step):
            trial.report(value, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return values[-1]

    return objective


def by_limit(number):
    return falling(LIMITS[number % len(LIMITS)])


def study_of(curve_of=by_limit, pruner=None, direction="minimize", first_step=1, trials=8, **options):
    study = optuna.create_study(direction=direction, pruner=pruner or ForecastPruner(total_steps=PLAN))
    study.optimize(objective_of(curve_of, first_step), n_trials=trials, **options)
    return study


def lengths(study):
    return [len(trial.intermediate_values) for trial in study.trials]


@pytest.mark.parametrize("total_steps", [PLAN, None])
def test_it_prunes_the_hopeless_and_says_why(total_steps):
    study = study_of(pruner=ForecastPruner(total_steps))
    assert (study.best_trial.number, study.best_value) == (2, by_limit(2)[-1])
    assert sum(lengths(study)) < 0.5 * PLAN * len(LIMITS)
    hopeless = study.trials[4]
    assert hopeless.state is TrialState.PRUNED
    assert hopeless.user_attrs[REASON].startswith("Its chance of ending best is ")
    assert "trial 2" in hopeless.user_attrs[REASON]
    assert study.best_trial.user_attrs[REASON] == "It is among the best, which are kept"


def test_the_direction_and_the_first_step_change_nothing():
    expected = lengths(study_of())
    assert lengths(study_of(lambda number: -by_limit(number), direction="maximize")) == expected
    assert lengths(study_of(first_step=0)) == expected


def test_a_trial_that_reports_only_nan_is_pruned():
    study = study_of(lambda number: np.full(PLAN, np.nan) if number == 3 else by_limit(number))
    assert lengths(study)[3] < PLAN / 4
    assert "it has no value" in study.trials[3].user_attrs[REASON]


def test_a_sudden_zero_is_a_value_like_any_other():
    study = study_of(lambda number: [0.75] + [0.0] * (PLAN - 1) if number == 7 else by_limit(number))
    assert (study.best_trial.number, study.best_value) == (7, 0)


def test_a_trial_that_failed_outclasses_no_other():
    study = study_of(lambda number: falling(2.0), trials=1)
    failed = study.ask()
    for step, value in enumerate(falling(0.1, PLAN - 1), 1):
        failed.report(value, step)
    study.tell(failed, state=TrialState.FAIL)
    study.optimize(objective_of(lambda number: falling(1.5)), n_trials=1)
    assert study.best_trial.number == 2


def test_no_trial_is_pruned_within_its_warm_up():
    assert min(lengths(study_of())) < 12
    assert min(lengths(study_of(pruner=ForecastPruner(PLAN, warm_up_steps=12)))) == 13


def test_keep_lets_the_runner_up_finish():
    def curve_of(number):
        return falling([0.2, 1.0, 1.4, 1.8, 0.6][number])

    assert lengths(study_of(curve_of, trials=5))[4] < PLAN
    assert lengths(study_of(curve_of, ForecastPruner(PLAN, keep=2), trials=5))[4] == PLAN


def test_trials_that_wait_fail_or_report_nothing_are_passed_over():
    study = optuna.create_study(pruner=ForecastPruner(PLAN))
    study.tell(study.ask(), state=TrialState.FAIL)
    study.tell(study.ask(), 0.0)
    silent = study.ask()
    study.enqueue_trial({})
    assert not silent.should_prune()
    study.optimize(objective_of(by_limit), n_trials=3)
    assert [trial.state for trial in study.trials[3:5]] == [TrialState.COMPLETE, TrialState.PRUNED]


def test_a_process_that_joins_late_decides_as_one_that_saw_everything():
    rng = np.random.default_rng(0)
    storage = optuna.storages.InMemoryStorage()
    study = optuna.create_study(storage=storage, study_name="shared", pruner=ForecastPruner(6))
    decisions = []
    for _ in range(30):
        going = {study.ask(): falling(rng.random(), 6) + rng.normal(0, 0.02, 6) for _ in range(3)}
        for step in range(6):
            for trial, values in list(going.items()):
                trial.report(values[step], step)
                decisions.append(trial.should_prune())
                if trial.number % 5 == 0:
                    said = study.trials[trial.number].user_attrs[REASON]
                    late = optuna.load_study(study_name="shared", storage=storage)
                    assert ForecastPruner(6).prune(late, late.trials[trial.number]) == decisions[-1]
                    assert late.trials[trial.number].user_attrs[REASON] == said
                if decisions[-1]:
                    study.tell(trial, state=TrialState.PRUNED)
                    del going[trial]
        for trial, values in going.items():
            study.tell(trial, values.min())
    assert set(decisions) == {True, False}


def work_on(url):
    study = optuna.load_study(study_name="shared", storage=url, pruner=ForecastPruner(PLAN))
    study.optimize(objective_of(by_limit), n_trials=4)


def test_two_processes_share_one_database(tmp_path):
    url = f"sqlite:///{tmp_path}/study.db"
    study = optuna.create_study(study_name="shared", storage=url)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(work_on, [url, url], chunksize=1)
    assert study.best_trial.number == 2
    pruned = study.get_trials(states=[TrialState.PRUNED])
    assert len(pruned) >= 4
    assert all("chance of ending best" in trial.user_attrs[REASON] for trial in pruned)


def test_threads_share_a_study_which_can_be_pickled_and_go_on():
    study = pickle.loads(pickle.dumps(study_of(n_jobs=3)))
    study.optimize(objective_of(lambda number: falling(3.0)), n_trials=1)
    assert (study.best_trial.number, study.trials[-1].state) == (2, TrialState.PRUNED)


@pytest.mark.parametrize(
    "options",
    [{"total_steps": 0}, {"total_steps": "9"}, {"total_steps": np.nan}, {"keep": 0}, {"warm_up_steps": -1}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        ForecastPruner(**options)


def test_no_framework_is_imported_until_it_is_asked_for():
    code = "import sys, aitkenwatch.integrations.pruning; print({'optuna', 'ray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
