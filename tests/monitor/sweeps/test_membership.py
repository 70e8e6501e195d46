"""Who competes, by what, and with which params."""

import numpy as np
import pytest

from tests.helpers import power_law, write_csv
from tests.monitor.sweeps.grids import DAY, PLAN, members, snapshot, statuses, write_grid, write_run


@pytest.mark.parametrize(
    "sweeps",
    [
        ["lr=0.1/version_0 lr=0.1/version_1 lr=1/version_0"],
        ["a/seed0 a/seed1 b/seed0 b/seed1"],
        ["multirun/2027-01-04/10-00-00/0 multirun/2027-01-04/10-00-00/1", "x/0 x/1"],
        ["speech/version_0 speech/version_1", "vision/version_0 vision/version_1"],
        ["cifar100_lr0.1 cifar100_lr1", "cifar10_lr0.1 cifar10_lr1"],
        ["dataset=a/lr=1 dataset=a/lr=2", "dataset=b/lr=1 dataset=b/lr=2"],
    ],
)
def test_who_competes_by_the_paths(tmp_path, sweeps):
    for name in " ".join(sweeps).split():
        write_run(tmp_path / name, 1, points=5)
    assert members(tmp_path) == sorted(sorted(names.split()) for names in sweeps)


def test_unrelated_runs_in_the_folder_do_not_compete(tmp_path):
    config = {"lr": 0.1, "width": 8, "data": {"root": "/scratch/1/birds"}}
    write_run(tmp_path / "a", 1, config)
    write_run(tmp_path / "b", 2, config | {"lr": 1, "momentum": 0.9, "data": {"root": "/scratch/2/birds"}})
    write_run(tmp_path / "other-data", 2, config | {"data": {"root": "/scratch/3/cars"}})
    write_run(tmp_path / "other-shape", 2, {"trees": 5, "leaves": 3, "data": config["data"]})
    write_run(tmp_path / "other-metric", 2, config, series="val_nll")
    write_run(tmp_path / "other-axis", 2, config, epoch=range(40))
    write_run(tmp_path / "no-config", 2)
    assert members(tmp_path) == [["a", "b"]]
    assert statuses(tmp_path)["other-data"].place is None


def test_mlflow_experiments_are_sweeps(tmp_path):
    for number, experiment in enumerate("1123"):
        run = tmp_path / "mlruns" / experiment / f"{number}abc".ljust(32, "0")
        (run / "metrics").mkdir(parents=True)
        (run / "params").mkdir()
        (run / "metrics/loss").write_text("".join(f"1 {1 / step} {step}\n" for step in range(1, 9)))
        (run / "params/lr").write_text(str(number))
        meta = f"experiment_id: '{experiment}'\nlifecycle_stage: active\nrun_name: bold-fox-{number}\nstatus: 1\n"
        (run / "meta.yaml").write_text(meta + f"run_id: {run.name}\nstart_time: 179891421960{number}\n")
    places = [status.place for _, status in sorted(statuses(tmp_path).items())]
    assert [place and place.params for place in places] == [{"lr": 0}, {"lr": 1}, None, None]


def test_params_vary_are_flat_and_are_given_once(tmp_path):
    for number, lr in enumerate((0.1, 0.01)):
        config = {"optim": {"lr": lr}, "width": 8, "out_dir": f"/o/{number}", "init": f"/w/{number}.pt"}
        write_run(tmp_path / f"lr{lr}_seed{number}", 1, config)
    assert statuses(tmp_path)["lr0.1_seed0"].place.params == {"optim.lr": 0.1, "seed": 0}


def test_a_config_behind_another_still_counts(tmp_path):
    for data in ("birds", "cars"):
        write_run(tmp_path / data, 1, {"dataset": data})
        (tmp_path / data / "metrics.plan.json").write_text('{"last_step": 100}')
    assert not members(tmp_path)


def test_seeds_make_settings_but_a_hidden_difference_parts_them(tmp_path):
    for number, (weights, seed) in enumerate((path, seed) for path in ("/w/a.pt", "/w/b.pt") for seed in (0, 1)):
        write_run(tmp_path / f"t{number}", 1 + number / 10, {"weights": weights, "seed": seed})
    [sweep] = snapshot(tmp_path).sweeps.values()
    assert [[trial.key for trial in it.trials] for it in sweep.ranking.settings] == [["t0", "t1"], ["t2", "t3"]]
    assert sweep.ranking.leader.spread > 0


def test_it_is_ranked_by_the_metric_asked_for_else_by_a_score_that_all_log(tmp_path):
    def leader(**settings):
        [sweep] = snapshot(tmp_path, **settings).sweeps.values()
        return sweep.metric, sweep.ranking.leader.trials[0].key

    rise = np.linspace(0.1, 0.2, 40)
    write_run(tmp_path / "a", 1, val_acc=rise)
    write_run(tmp_path / "b", 2, val_acc=rise + 0.5)
    assert leader() == ("val_acc", "b")
    assert leader(metric="val_loss") == ("val_loss", "a")
    write_run(tmp_path / "c", 3)
    assert leader() == ("val_loss", "a")


def test_a_run_that_has_yet_to_validate_joins_and_changes_nothing(tmp_path):
    for name, points in {"a": 50, "b": 30, "new": 4}.items():
        score = [step / 100 if step % 10 == 0 else "" for step in range(1, points + 1)]
        write_csv(tmp_path / name / "log.csv", loss=power_law(points), val_acc=score)
    [sweep] = snapshot(tmp_path).sweeps.values()
    assert (sweep.metric, len(sweep.keys)) == ("val_acc", 3)


def test_a_finished_run_keeps_the_lead_from_one_that_will_end_worse(tmp_path):
    write_run(tmp_path / "done", 1, {"max_steps": 30}, points=30, age=DAY)
    write_run(tmp_path / "long", 2, {"max_steps": PLAN})
    runs = statuses(tmp_path, total_steps=None)
    assert (runs["done"].place.mark.name, runs["done"].state) == ("WINNER", "finished")


def test_chances_add_up_and_come_before_a_forecast(tmp_path):
    write_grid(tmp_path, points=4)
    runs = statuses(tmp_path)
    assert sum(status.place.chance for status in runs.values()) == pytest.approx(1, abs=1e-3)
    assert runs["lr=0.1"].place.chance > runs["lr=0.0003"].place.chance
