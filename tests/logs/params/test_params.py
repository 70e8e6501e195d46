import random

import pytest

from aitkenwatch.logs.config.trees import settings_of
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.params import configured, folder_around, naming_of, sweep_folders


def values(params):
    return {name: param.value for name, param in params.items()}


def params_in(tree):
    return configured([Config(settings_of(tree))], series=["accuracy", "lr"]).params


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lr=0.1,wd=0", {"lr": 0.1, "wd": 0}),
        ("lr0.01_bs64_seed1", {"lr": 0.01, "bs": 64, "seed": 1}),
        ("lr_1e-3-batch_size_32.csv", {"lr": 0.001, "batch_size": 32}),
        ("adam_lr0p01_fold2", {"optimizer": "adam", "lr": 0.01, "fold": 2}),
        ("bert_weight_decay=0.1_learning_rate=3e-05", {"weight_decay": 0.1, "learning_rate": 3e-5}),
        ("opt=sgd_momentum=0.9/version_0", {"opt": "sgd", "momentum": 0.9}),
        ("model.hidden=64,+trainer.max_epochs=3", {"model.hidden": 64, "trainer.max_epochs": 3}),
        ("fit_a1b2c_00003_3_batch_size=32,lr=0.0100_2027-01-04_10-00-00", {"batch_size": 32, "lr": 0.01}),
        ("token=abc123,lr=1", {"lr": 1}),
    ],
)
def test_params_in_a_name(name, expected):
    assert values(naming_of(name).params) == expected


@pytest.mark.parametrize(
    "name",
    ["t14", "version_3", "slurm-123_4.out", "2027-01-04/10-00-00", "run-20270102_182343-toy1", "7c819e000b53457d9"],
)
def test_a_counter_a_time_or_an_id_says_nothing(name):
    naming = naming_of(name)
    assert not (naming.params or naming.numbered or naming.words)


def test_any_name_can_be_read():
    pieces = [*"=,_-./ e+", "lr", "seed", "1", "0.5", "1e999", "é", "²", "٣", "\n", "2027-01-04", "key", "l2"]
    draw = random.Random(0)
    for _ in range(3000):
        naming = naming_of("".join(draw.choices(pieces, k=draw.randint(0, 12))))
        assert all(param.value == param.value for param in naming.params.values())


@pytest.mark.parametrize(
    ("kind", "keys"),
    {
        "TUNED": "lr optim.eps model.hidden_size d_model num_layers key_dim warmup_steps task.lr",
        "BATCH": "per_device_train_batch_size data.batch_size",
        "REGULARISER": "weight_decay optimizer.weight_decay token_dropout",
        "OBJECTIVE": "label_smoothing kl_weight model.name seq_len",
        "SEED": "seed trainer.random_state",
        "FOLD": "fold data.seed split_seed",
        "TASK": "dataset data.name train_file env_id num_classes target_key",
        "UNKNOWN": "train_size noise_rate pred_len env.width num_folds start_date rank",
    }.items(),
)
def test_kinds(kind, keys):
    params = params_in(dict.fromkeys(keys.split(), 1))
    assert {name: param.kind.name for name, param in params.items()} == dict.fromkeys(keys.split(), kind)


def test_secrets_bookkeeping_and_printed_results_are_no_params():
    keys = "api_key hfToken WANDB_API_KEY db.password auth.user output_dir run_id start_time device accuracy"
    assert not params_in(dict.fromkeys(keys.split(), "x"))


@pytest.mark.parametrize(
    "value",
    [
        "/data/x",
        "a\\b",
        "best.pt",
        "https://u:p@h",
        "sk-abc",
        "Zk3j9Qw8Lm2x",
        "deadbeef01",
        "2027-01-04T10:00",
        1.8e9,
    ],
)
def test_a_path_a_token_an_id_or_a_time_is_not_shown_under_any_key(value):
    [param] = params_in({"thing": value}).values()
    assert not param.shown
    assert str(value) not in repr(param)


def test_values_have_one_form_whatever_the_source():
    params = params_in({"lr": "1e-3", "width": "64.0", "amp": "True", "clip": "inf", "act": "gelu"})
    assert repr(values(params)) == repr({"lr": 0.001, "width": 64, "amp": True, "clip": "inf", "act": "gelu"})


@pytest.mark.parametrize(
    ("folder", "runs"),
    [
        ("/r", "a b"),
        ("/r", "a.csv b/metrics.csv"),
        ("/r", "lr=1/version_0 lr=2/version_0"),
        ("/r", "lr=1/bs=2/seed=0 lr=2/bs=2/seed=0 lr=2/bs=2/seed=1 lr=2/bs=4/seed=0"),
        ("/r", "t1/lightning_logs/version_0 t2/lightning_logs/version_0"),
        ("/r/outputs", "2027-01-04/10-00-00 2027-01-04/11-00-00 2027-01-05/10-00-00"),
        ("/r/multirun/2027-01-04/10-00-00", "0 1"),
        ("/r/wandb", "run-20270102_182343-a run-20270102_182344-b"),
        ("/r/runs", "train train2"),
    ],
)
def test_the_folder_of_a_sweep(folder, runs):
    keys = [f"{folder}/{run}" for run in runs.split()]
    found = sweep_folders([*keys, "/r2/a", "/r2/b"])
    assert {found[key] for key in keys} == {folder_around(key) for key in keys} == {folder}
