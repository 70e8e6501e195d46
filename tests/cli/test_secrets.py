import json

import pytest

from aitkenwatch.logs.params.secrets import masked
from tests.helpers import cli
from tests.monitor.sweeps.grids import FLOORS, RATES, pruned, snapshot, statuses, write_run

WORDS = ("swordfish", "letmein", "swordfish")


def params_shown(folder, configs):
    for number, config in enumerate(configs):
        write_run(folder / f"t{number}", FLOORS[number], {"lr": RATES[number], **config})
    return [status.place.params for _, status in sorted(statuses(folder).items())]


@pytest.mark.parametrize("key", ["dbpass", "pswd", "wandb_api", "db_conn", "openai", "hf", "zork", "opt.zork"])
def test_text_under_an_unrecognised_key_has_a_stand_in(tmp_path, key):
    shown = params_shown(tmp_path, [{key: word} for word in WORDS])
    assert [params[key] for params in shown] == ["#1", "#2", "#1"]


def test_a_pin_has_a_stand_in_and_ordinary_values_are_shown(tmp_path):
    ordinary = [
        {"optimizer": "sgd", "model.name": "vit", "seed": 12345, "buffer": 25000, "noise": 0.125, "flip": True},
        {"optimizer": "adam", "model.name": "mlp", "seed": 54321, "buffer": 4096, "noise": 3, "flip": False},
    ]
    shown = params_shown(tmp_path, [ordinary[0] | {"door": 4821}, ordinary[1] | {"door": "7000"}])
    assert shown == [ordinary[0] | {"lr": 0.1, "door": "#1"}, ordinary[1] | {"lr": 0.03, "door": "#2"}]


def test_a_difference_behind_a_stand_in_still_spares_a_run(tmp_path):
    for number, (lr, floor) in enumerate(zip(RATES, FLOORS, strict=True)):
        write_run(tmp_path / f"t{number}", floor, {"lr": lr, "zork": f"word{number}"})
    assert not pruned(tmp_path)
    assert pruned(tmp_path, same_task=True)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("lr0.1_password=swordfish", "lr0.1_password=***"),
        ("db.pswd=12,lr=0.1/version_0", "db.pswd=***,lr=0.1/version_0"),
        ("hfToken=hf_ab_cd_lr=0.1_pin=4821", "hfToken=***_lr=0.1_pin=***"),
        ("lr=0.1_api-key=ab_cd==", "lr=0.1_api-key=***"),
        ("bert_hf_" + "aB3" * 11, "bert_***"),
        ("lr=0.1,zork=x7Kq2mP9vLw4", "lr=0.1,zork=***"),
        ("db=bob:swordfish@host", "db=bob:***@host"),
    ],
)
def test_a_secret_in_a_name_is_masked(name, shown):
    assert masked(name) == masked(shown) == shown


@pytest.mark.parametrize(
    "name",
    [
        *("pat=5_lr0.1", "key_dim=64,max_tokens=4096", "hf_model=bert", "target_key=y,auth=true"),
        *("variant=ResNet50V2", "model=l12h768a12bert", "commit=3f9a1c7e2b4d", "noise=0.1_bs64_wd0_seed1_v2"),
    ],
)
def test_other_names_are_left_alone(name):
    assert masked(name) == name


def test_no_command_shows_a_secret_and_paths_stay_usable(tmp_path):
    folders = [tmp_path / "token=hunter" / f"password=x_hunter{number}7_wd=0" for number in range(3)]
    for folder, floor, lr in zip(folders, FLOORS, RATES, strict=False):
        write_run(folder, floor, {"lr": lr, "openai": f"hunter{floor}"}, points=100)
    for command in (("report", tmp_path), ("backtest", tmp_path), ("explain", folders[0])):
        done = cli(*command)
        assert "password=***" in done.stdout
        assert "hunter" not in done.stdout + done.stderr
    document = json.loads(cli("report", tmp_path, "--json").stdout)
    assert [run.pop("path") for run in document["runs"]] == list(map(str, folders))
    assert len({run["name"] for run in document["runs"]}) == len(folders)
    assert "hunter" not in json.dumps(document)


def test_a_piece_of_a_secret_is_no_param(tmp_path):
    for lr, floor, number in zip(RATES, FLOORS, (17, 452, 93), strict=False):
        write_run(tmp_path / f"token=x_hunter{number}_lr={lr}", floor)
    [sweep] = snapshot(tmp_path).sweeps.values()
    assert sweep.params == ("lr",)
