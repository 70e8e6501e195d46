"""Only a run that is known to be in the race may be stopped, and then once and for good."""

import json
import os
import time

import pytest

from aitkenwatch.alerts.ledger import Ledger
from aitkenwatch.monitor import Settings, Tracker
from tests.helpers import append, power_law
from tests.monitor.sweeps.grids import DAY, FLOORS, PLAN, RATES, pruned, statuses, write_grid, write_run

WORST = "lr=0.0003"


def write_trials(folder, last_name="t5", last_config=None, config=None, **options):
    """Five runs of a grid, and a far worse one that may not belong to it."""
    for number, (lr, floor) in enumerate(zip(RATES[:-1], FLOORS, strict=False)):
        write_run(folder / f"t{number}", floor, {"lr": lr, "width": 8} | (config or {}), **options)
    write_run(folder / last_name, 6, {"lr": 1e-5, "width": 8} | (config or {}) | (last_config or {}), **options)


def test_it_is_advice_without_the_flag(tmp_path):
    write_grid(tmp_path)
    worst = statuses(tmp_path)[WORST]
    assert (worst.place.mark.name, worst.forecast.stop) == ("BEATEN", False)
    assert WORST in pruned(tmp_path)
    assert "lr=0.1" not in pruned(tmp_path)
    assert not pruned(tmp_path, keep=6)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"noise_rate": 0}, {"noise_rate": 0.4}),
        ({"pred_len": 96}, {"pred_len": 720}),
        ({"train_size": 50_000}, {"train_size": 500}),
        ({"source": "/a/x.bin"}, {"source": "/a/y.bin"}),
        ({"data": "/en/corpus"}, {"data": "/de/corpus"}),
        ({"label_smoothing": 0}, {"label_smoothing": 0.2}),
        ({"model": "gpt2"}, {"model": "llama"}),
        ({"max_steps": 100}, {"max_steps": 60}),
        ({"run_name": "sentiment"}, {"run_name": "topic"}),
        ({"checkpoint": "gpt2"}, {"checkpoint": "bloom"}),
        ({"model_dir": "/w/gpt2"}, {"model_dir": "/w/bloom"}),
        ({"config": "configs/iris.yaml"}, {"config": "configs/wine.yaml"}),
        ({"url": "s3://b/iris"}, {"url": "s3://b/wine"}),
        ({"dataset_key": "iris"}, {"dataset_key": "wine"}),
        ({"dim": 2}, {"dim": 100}),
    ],
)
def test_a_run_that_may_have_another_task_is_left_alone_until_the_user_says(tmp_path, theirs, ours):
    write_trials(tmp_path, config=theirs, last_config=ours)
    assert "t5" not in pruned(tmp_path)
    assert statuses(tmp_path)["t5"].place.doubt
    assert "t5" in pruned(tmp_path, same_task=True)


@pytest.mark.parametrize(
    "name", ["german", "horizon720", "user2", "pretrain", "A", "T", "猫", "🐱", "sort_key=x", "tiny"]
)
def test_a_name_may_mean_another_task_whatever_the_config_says(tmp_path, name):
    write_trials(tmp_path, last_name=name, config={"dataset": "birds", "optimizer": "adam"})
    assert name not in pruned(tmp_path)
    assert name in pruned(tmp_path, same_task=True)


@pytest.mark.parametrize("name", ["f{}", "noise0.{}", "{}0pct", "{}-shot"])
def test_a_number_in_the_names_may_mean_another_task(tmp_path, name):
    for number, (lr, floor) in enumerate(zip(RATES, FLOORS, strict=True)):
        write_run(tmp_path / "runs" / name.format(number), floor, {"lr": lr, "dataset": "birds"})
    assert not pruned(tmp_path)
    assert pruned(tmp_path, same_task=True)


@pytest.mark.parametrize("name", ["cifar10", "dataset=cars"])
def test_a_data_set_in_the_name_parts_runs_that_share_a_root(tmp_path, name):
    write_trials(tmp_path, last_name=name, config={"data_dir": "./data"})
    assert name not in pruned(tmp_path, same_task=True)


def test_where_a_run_writes_is_no_doubt(tmp_path):
    for number, (lr, floor) in enumerate(zip(RATES, FLOORS, strict=True)):
        places = {"checkpoint_dir": f"runs/t{number}/ckpt", "output_dir": f"/o/{lr}", "dist_url": f"tcp://h:{number}"}
        write_run(tmp_path / f"t{number}", floor, {"lr": lr, "api_key": "same"} | places)
    assert "t5" in pruned(tmp_path)


@pytest.mark.parametrize("size", ["n_layer", "d_model", "hidden_size"])
@pytest.mark.parametrize(("folder", "is_a_search"), [("runs", False), ("sweep", True)])
def test_sizes_of_a_model_race_only_in_a_search(tmp_path, size, folder, is_a_search):
    for number, floor in enumerate(FLOORS):
        write_run(tmp_path / folder / f"run{number}", floor, {"lr": 0.1, size: 64 >> number})
    assert bool(pruned(tmp_path)) == is_a_search


@pytest.mark.parametrize(
    ("folder", "config_name"),
    [
        ("fit_2027-01-04_10-00-00/fit_a1b2c_0000{n}_{n}_lr={lr:.4f}_2027-01-04_10-00-0{n}", "params.json"),
        ("multirun/2027-01-04/10-00-00/{n}", ".hydra/config.yaml"),
        ("outputs/2027-01-0{n}/10-00-00", ".hydra/config.yaml"),
        ("lightning_logs/version_{n}", "hparams.yaml"),
    ],
)
def test_the_sweeps_of_frameworks_are_pruned(tmp_path, folder, config_name):
    for number, (lr, floor) in enumerate(zip(RATES, FLOORS, strict=True)):
        config = write_run(tmp_path / folder.format(n=number, lr=lr), floor).parent / config_name
        config.parent.mkdir(exist_ok=True)
        config.write_text(json.dumps({"optim": {"lr": lr}, "width": 8}))
    worst = folder.format(n=5, lr=RATES[5])
    assert worst in pruned(tmp_path)
    assert statuses(tmp_path)[worst].place.params == {"optim.lr": RATES[5]}


def test_another_data_set_is_no_rival_whatever_the_user_says(tmp_path):
    write_trials(tmp_path, config={"dataset": "birds"}, last_config={"dataset": "cars"})
    assert "t5" not in pruned(tmp_path, same_task=True)


@pytest.mark.parametrize(
    ("param", "series", "comparable"),
    [
        ("dropout", "loss", False),
        ("dropout", "val_loss", True),
        ("label_smoothing", "val_acc", True),
        ("api_key", "val_acc", False),
    ],
)
def test_what_may_differ_depends_on_the_series(tmp_path, param, series, comparable):
    write_trials(tmp_path, config={param: 0}, last_config={param: 0.5}, series=series)
    assert ("t5" in pruned(tmp_path)) == comparable


def test_steps_of_another_batch_size_are_compared_only_under_a_plan(tmp_path):
    write_trials(tmp_path, config={"batch_size": 512}, last_config={"batch_size": 8})
    for number in range(10, 30):
        write_run(tmp_path / f"t{number}", 1 + number / 100, {"lr": number, "width": 8, "batch_size": 512})
    assert "t5" in pruned(tmp_path)
    assert "t5" in pruned(tmp_path, total_steps=None, same_task=True)
    assert "t5" not in pruned(tmp_path, total_steps=None)


def test_what_is_drawn_in_a_random_search_is_tuned(tmp_path):
    for number, (floor, draw) in enumerate(zip(FLOORS, (3, 1, 5, 2, 6, 4), strict=True)):
        config = {"lr": 0.01234567 * draw, "zeta": 0.1234567 * draw}
        write_run(tmp_path / f"mlp_{number}", floor, config, series="val_acc")
    assert "mlp_5" in pruned(tmp_path)


@pytest.mark.parametrize(("name", "is_a_search"), [("version_", False), ("fold", False), ("trial_", True)])
def test_runs_with_no_params_race_only_if_they_are_called_trials(tmp_path, name, is_a_search):
    for number, floor in enumerate(FLOORS):
        write_run(tmp_path / "runs" / f"{name}{number}", floor)
    assert bool(pruned(tmp_path)) == is_a_search


@pytest.mark.parametrize("same_task", [False, True])
def test_a_hard_fold_is_compared_with_the_same_fold(tmp_path, same_task):
    for lr in range(10, 20):
        write_run(tmp_path / f"lr={lr}/fold=0", 4 + lr / 100, points=PLAN)
        for fold in (1, 2, 3):
            write_run(tmp_path / f"lr={lr}/fold={fold}", 1 + lr / 100, points=PLAN)
    write_run(tmp_path / "lr=1/fold=0", 3.8, points=20)
    write_run(tmp_path / "lr=9/fold=0", 6, points=20)
    assert pruned(tmp_path, same_task=same_task) == {"lr=9/fold=0"}


def test_folds_that_nothing_names_are_not_compared_with_each_other(tmp_path):
    for lr, floor in zip(RATES, FLOORS, strict=True):
        write_run(tmp_path / f"runs/lr={lr}/version_0", floor)
        write_run(tmp_path / f"runs/lr={lr}/version_1", 20 - floor)
    found = pruned(tmp_path / "runs")
    assert f"{WORST}/version_0" in found
    assert f"{WORST}/version_1" not in found


def test_a_twin_of_the_leader_differs_in_something_unrecorded(tmp_path):
    write_trials(tmp_path, last_config={"lr": RATES[0]})
    assert "t5" not in pruned(tmp_path)


def test_a_guessed_direction_or_the_loss_of_a_game_prunes_nothing(tmp_path):
    write_grid(tmp_path / "guess", series="val_zeta", loss=power_law(40))
    assert not pruned(tmp_path / "guess", metric="val_zeta")
    assert pruned(tmp_path / "guess", metric="val_zeta", mode="min")
    write_grid(tmp_path / "gan", series="generator_loss", discriminator_loss=power_law(40))
    assert not pruned(tmp_path / "gan")


def test_the_last_live_run_is_kept_when_its_betters_have_died(tmp_path):
    write_grid(tmp_path, age=1000)
    write_run(tmp_path / WORST, FLOORS[-1])
    assert not pruned(tmp_path)


class Watch:
    def __init__(self, folder, **settings):
        self.tracker = Tracker([str(folder)], Settings(**{"total_steps": PLAN, "prune": True} | settings))
        self.ledger, self.fired = Ledger(), []
        self.look()

    def look(self):
        self.tracker.workspace.check()
        self.tracker.advance(review_states=True)
        self.fired += [(it.status.run.name, it.trigger) for it in self.ledger.update(self.tracker.snapshot)[1]]
        return {status.run.name: status for status in self.tracker.snapshot.runs.values()}


def test_a_pruned_run_fires_once_and_stays_outclassed_after_it_has_stopped(tmp_path, monkeypatch):
    log = write_grid(tmp_path)[-1]
    watch = Watch(tmp_path)
    assert not watch.fired
    for step in range(41, 60):
        append(log, f"{step},{6 + 2 / step**0.5},{60 * step}\n")
        assert watch.look()[WORST].forecast.verdict == "outclassed"
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 1000)
    stopped = watch.look()[WORST]
    assert (stopped.state, stopped.forecast.verdict, stopped.should_stop) == ("silent", "outclassed", False)
    assert watch.fired == [(WORST, "outclassed")]


def test_a_verdict_that_is_only_held_fires_nothing_and_a_new_start_clears_it(tmp_path):
    *others, log = write_grid(tmp_path)
    watch = Watch(tmp_path)
    for other in others:
        os.utime(other, (time.time() - 1000,) * 2)
    watch.look()
    append(log, "41,6.31,2400\n")
    assert watch.look()[WORST].forecast.verdict == "outclassed"
    assert not watch.fired
    write_run(log.parent, 0.5, points=3)
    assert not watch.look()[WORST].forecast.stop


def test_a_run_that_comes_back_is_released(tmp_path):
    log = write_grid(tmp_path)[-1]
    watch = Watch(tmp_path)
    append(log, "".join(f"{step},{30 / step},{60 * step}\n" for step in range(41, 70)))
    assert not watch.look()[WORST].forecast.stop


def test_pruned_runs_are_still_rivals_but_no_history(tmp_path):
    logs = write_grid(tmp_path) + [write_run(tmp_path / f"lr={lr}", 1 + lr / 100) for lr in range(10, 30)]
    watch = Watch(tmp_path, total_steps=None)
    runs = watch.look()
    stopped = [log for log in logs if runs[log.parent.name].forecast.verdict == "outclassed"]
    assert stopped
    for log in stopped:
        os.utime(log, (time.time() - DAY,) * 2)
    runs = watch.look()
    assert runs[WORST].state == "ended"
    assert not any(status.curves.history for status in runs.values())
    assert len(watch.tracker.snapshot.sweep_of(runs[WORST]).keys) == len(logs)


def test_only_the_sweep_that_changed_is_ranked_again(tmp_path):
    log = write_grid(tmp_path / "birds")[0]
    write_grid(tmp_path / "cars")
    watch = Watch(tmp_path)
    before = watch.tracker.snapshot.sweeps
    append(log, "41,1.3,2400\n")
    watch.look()
    after = watch.tracker.snapshot.sweeps
    assert [after[name] is before[name] for name in sorted(before)] == [False, True]


def test_a_run_that_is_planned_shorter_is_left_alone(tmp_path):
    for lr, floor in zip(RATES, FLOORS, strict=True):
        plan = 90 if lr == RATES[-1] else PLAN
        lines = (f"step {step}/{plan} loss {floor + 2 / step**0.5:.3f}\n" for step in range(1, 31))
        (tmp_path / f"lr={lr}").mkdir()
        (tmp_path / f"lr={lr}/train.log").write_text("".join(lines))
    assert WORST not in pruned(tmp_path, total_steps=None)
    assert WORST in pruned(tmp_path, total_steps=None, same_task=True)


@pytest.mark.parametrize(
    ("name", "is_a_race"),
    [
        ("runs/slurm-77_{n}.out", False),
        ("runs/{n}/train.log", False),
        ("runs/lr{lr}.out", True),
        ("sweep/slurm-77_{n}.out", True),
    ],
)
def test_printed_params_alone_are_no_evidence_of_a_race(tmp_path, name, is_a_race):
    for number, (lr, floor) in enumerate(zip(RATES, FLOORS, strict=True)):
        log = tmp_path / name.format(n=number, lr=lr)
        log.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"step {step}/{PLAN} loss {floor + 2 / step**0.5:.3f}\n" for step in range(1, 41))
        log.write_text(f"lr: {lr}\nbatch_size: 32\n" + "".join(lines))
    assert bool(pruned(tmp_path)) == is_a_race
    assert pruned(tmp_path, same_task=True)


WIDTHS = (2048, 1024, 768, 512, 256, 128)


@pytest.mark.parametrize(
    "rates",
    [RATES[::-1], (0.001, 0.001, 0.003, 0.003, 0.003, 0.01), [0.01 / width**0.51 for width in WIDTHS]],
    ids=["typed", "shared", "computed"],
)
def test_a_ladder_of_sizes_is_no_race_though_each_has_its_own_rate(tmp_path, rates):
    for number, (floor, width, lr) in enumerate(zip(FLOORS, WIDTHS, rates, strict=True)):
        write_run(tmp_path / f"runs/run{number}", floor, {"lr": lr, "d_model": width})
    assert not pruned(tmp_path)
    assert "scaling" in statuses(tmp_path / "runs")["run5"].place.doubt
    assert pruned(tmp_path, same_task=True)


@pytest.mark.parametrize(
    ("widths", "rates"),
    [((64, 64, 64, 8, 8, 8), RATES[:3] * 2), (WIDTHS, [0.01234567 * it for it in (3, 1, 5, 2, 6, 4)])],
    ids=["a grid", "a random search"],
)
def test_sizes_race_where_the_rate_is_tuned_apart_from_them(tmp_path, widths, rates):
    for number, (floor, width, lr) in enumerate(zip(FLOORS, widths, rates, strict=True)):
        write_run(tmp_path / f"runs/run{number}", floor, {"lr": lr, "d_model": width})
    assert "run5" in pruned(tmp_path / "runs")
    assert not statuses(tmp_path / "runs")["run3"].place.doubt


@pytest.mark.parametrize(
    ("names", "only_count"),
    [
        ((24, 48, 96, 192, 336, 720), False),
        ((50000, 20000, 10000, 100000, 200000, 500000), False),
        ([f"{share}_adam" for share in (100, 50, 20, 10, 5, 1)], False),
        (range(6), True),
        (range(481203, 481503, 50), True),
    ],
    ids=["horizons", "sizes of data", "shares", "counters", "job ids"],
)
def test_a_bare_number_in_a_name_may_be_an_amount(tmp_path, names, only_count):
    for name, lr, floor in zip(names, RATES, FLOORS, strict=True):
        write_run(tmp_path / f"runs/{name}", floor, {"lr": lr})
    assert bool(pruned(tmp_path)) == only_count
    assert pruned(tmp_path, same_task=True)


def test_a_bare_number_that_repeats_a_param_is_no_doubt(tmp_path):
    for warm_up, floor in zip((0, 2, 5, 10, 20, 30), FLOORS, strict=True):
        write_run(tmp_path / f"runs/{warm_up}", floor, {"patience": warm_up})
    assert pruned(tmp_path)
