"""Ray is large and slow to start, so `make test-frameworks` runs these in an environment of their own."""

import pickle
import tempfile
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="run `make test-frameworks`")

PLAN = 20
LIMITS = [0.6, 1.4, 0.2, 1.0, 1.8, 1.2]


@pytest.fixture(scope="module")
def tune():
    # A short path, because Ray puts sockets in it.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Despite its name, this keeps Ray to the loopback address on every system.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray
        from ray import tune

        # With the dashboard and statistics off, this server still starts, and asks cloud metadata services where it is.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *args, **kwargs: None)
        ray.init(
            address="local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=100_000_000,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
        )
        yield tune
        ray.shutdown()


def scheduler_of(**options):
    from aitkenwatch.integrations.ray import ForecastScheduler

    return ForecastScheduler(**options)


def fit(tune, folder, scheduler, sign=1, workers=1, fails=None, stop=None, **ranking):
    def train(config):
        for step in range(1, PLAN + 1 if stop is None else 1000):
            if config["limit"] == fails and step == 3:
                raise RuntimeError("out of memory")
            tune.report({"value": sign * (config["limit"] + 1 / step)})

    results = tune.Tuner(
        train,
        param_space={"limit": tune.grid_search(LIMITS)},
        tune_config=tune.TuneConfig(scheduler=scheduler, max_concurrent_trials=workers, reuse_actors=True, **ranking),
        run_config=tune.RunConfig(storage_path=str(folder), verbose=0, stop=stop),
    ).fit()
    return {result.config["limit"]: result.metrics for result in results}


@pytest.mark.parametrize(("mode", "sign", "workers"), [("min", 1, 1), ("max", -1, 2)])
def test_it_stops_the_hopeless_and_says_why(tune, tmp_path, mode, sign, workers):
    scheduler = scheduler_of(total_steps=PLAN)
    last = fit(tune, tmp_path, scheduler, sign=sign, workers=workers, metric="value", mode=mode)
    assert last[0.2]["training_iteration"] == PLAN
    assert last[1.8]["training_iteration"] < PLAN / 2
    assert scheduler.reasons[last[1.8]["trial_id"]].startswith("Its chance of ending best is ")
    assert pickle.loads(pickle.dumps(scheduler)).reasons == scheduler.reasons


def test_it_learns_the_length_from_a_stopping_criterion_and_outlives_a_failure(tune, tmp_path):
    scheduler = scheduler_of(metric="value", mode="min")
    last = fit(tune, tmp_path, scheduler, fails=0.2, stop={"training_iteration": PLAN})
    assert (last[0.6]["training_iteration"], last[0.2]["training_iteration"]) == (PLAN, 2)
    assert last[1.8]["training_iteration"] < PLAN / 2


def test_a_missing_or_unknown_mode_is_refused(tune, tmp_path):
    with pytest.raises(ValueError, match="mode must be 'min' or 'max'"):
        scheduler_of(mode="minimize")
    with pytest.raises(ValueError, match="give a metric and a mode"):
        fit(tune, tmp_path, scheduler_of())
