import json
import signal
import subprocess

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from aitkenwatch import aitken
from aitkenwatch.trainer import problems
from aitkenwatch.trainer.reproduction import epochs_to, hybrid_curves, shipped_curves
from aitkenwatch.trainer.training import Recipe, errors_of, train
from tests.helpers import COMMAND, ROOT, cli, eventually, report


@pytest.mark.parametrize(
    ("name", "seed", "expected"),
    [
        ("alphanumeric", 0, (345.3566218288941, 122.4891232147184)),
        ("car", 4, (832.1212849549016, 240.6709877613783)),
        ("xor", 0, (1.040419974905587, 1.0214246085126415)),
        ("thyroid", 0, (142.61424119817534, 46.737139250849424)),
        ("tic-tac-toe", 0, (274.509082391445, 17.436719374933826)),
    ],
)
def test_first_stage_matches_the_reference(name, seed, expected):
    assert errors_of(problems.BUILT_IN[name](), Recipe(seed=seed, epochs=100)) == pytest.approx(expected, rel=1e-8)


def test_the_compiled_run_is_the_shipped_one_and_matches_numpy():
    errors = errors_of(problems.alphanumeric(), Recipe())
    assert errors[[150, 600]] == pytest.approx([0.5494670758410682, 0.12213261103455195], rel=1e-8)
    assert errors == pytest.approx(shipped_curves()["alphanumeric"], rel=1e-8)
    recipe = Recipe(epochs=200, momentum=0.5)
    plain, compiled = ([it.error for it in train(problems.alphanumeric(), recipe, flag)] for flag in (False, True))
    assert plain == pytest.approx(compiled, rel=1e-10)
    assert plain[-1] < errors[2]


@pytest.mark.parametrize("name", ["alphanumeric", "car"])
def test_sample_logs_are_the_shipped_curves(name):
    logged = np.loadtxt(ROOT / "sample_logs/papers" / name / "log.csv", delimiter=",", skiprows=1, usecols=2)
    assert logged == pytest.approx(shipped_curves()[name], rel=1e-10)


def test_the_papers_claims_hold_on_our_runs():
    errors, car = shipped_curves()["alphanumeric"], shipped_curves()["car"]
    assert car[600] == pytest.approx(3.19994426, rel=1e-8)
    found = [aitken.estimate(errors, method) for method in ("aitken", "paper", "centred")]
    assert [it.limit[150] for it in found] == pytest.approx([0.268367, 0.000942, 0.008053], abs=2e-6)
    misses = [abs(it.error_at(250)[150] - errors[250]) / (errors[150] - errors[250]) for it in found]
    assert 0.088 <= misses[0] <= 0.092
    assert misses[1] < 0.003
    assert misses[2] < 0.005
    assert found[2].error_at(6000)[600] == pytest.approx(0.01124, abs=0.003 * (errors[600] - 0.01124))
    assert 36 <= aitken.first_stage_of(aitken.naive_rule(errors, 0.1)) <= 39
    assert 362 <= aitken.first_stage_of(aitken.limit_rule(found[0], 0.1, hold=1)[20:], 20) <= 408
    assert aitken.first_stage_of(aitken.limit_rule(found[2], 0.1)) is None
    assert abs(aitken.estimate(car, "paper").error_at(600)[450] - car[600]) < 0.01 * (car[450] - car[600])


@pytest.mark.parametrize("output", ["linear", "logistic"])
def test_the_hybrid_needs_at_most_half_the_epochs(output):
    plain, hybrid = (shipped_curves()[f"mackey-glass {output} {name}"] for name in ("lm", "lm-ls"))
    assert np.median(epochs_to(1.2e-5, hybrid)) <= np.median(epochs_to(1.2e-5, plain)) / 2
    fresh = errors_of(problems.mackey_glass(), Recipe("lm-ls", epochs=12, logistic_output=output == "logistic"))
    assert fresh == pytest.approx(hybrid[0, :13], rel=1e-3)


def test_the_hybrid_never_raises_the_error_on_a_random_walk():
    walk = np.cumsum(np.random.default_rng(0).standard_normal(300))
    curves = hybrid_curves("dow-jones", problems.series_problem(walk, 3, 6), seeds=2)
    assert len(curves) == 4
    assert all((np.diff(errors) <= 0).all() for errors in curves.values())


@pytest.mark.parametrize("problem", [problems.thyroid, problems.mackey_glass])
def test_the_solve_helps_back_propagation_and_lm_handles_any_problem(problem):
    plain, hybrid = (
        errors_of(problem(), Recipe(name, epochs=12, epochs_per_stage=2, switch_at=1)) for name in ("bp", "bp-ls")
    )
    assert hybrid[-1] < plain[-1]
    assert errors_of(problem(), Recipe("lm", epochs=12))[-1] < plain[-1]


def test_log_plan_and_refusal_to_overwrite(tmp_path):
    out = tmp_path / "xor.csv"
    assert cli("train", "xor", "--epochs", 1050, "--out", out).returncode == 0
    lines = out.read_text().splitlines()
    assert (lines[0], lines[1], lines[-1][:8]) == ("stage,epoch,error", "0,0,1.040419974905587", "11,1050,")
    [run] = report(tmp_path).values()
    assert (run["metric"], run["step"], run["total_steps"], run["state"]) == ("error", 11, 11, "finished")
    again = cli("train", "xor", "--out", out)
    assert (again.returncode, "--overwrite" in again.stderr, out.read_text().splitlines()) == (1, True, lines)


def test_tensorboard_itself_reads_the_event_file(tmp_path):
    assert cli("train", "xor", "--epochs", 300, "--out", tmp_path, "--format", "tensorboard").returncode == 0
    scalars = EventAccumulator(str(tmp_path)).Reload().Scalars("error")
    assert [it.step for it in scalars] == [0, 1, 2, 3]
    assert scalars[0].value == pytest.approx(1.04042, rel=1e-5)
    assert next(iter(report(tmp_path).values()))["total_steps"] == 3


def test_ctrl_c_ends_cleanly(tmp_path):
    command = [*COMMAND, "train", "thyroid", "--algorithm", "bp", "--epochs", "1390", "--epochs-per-stage", "1"]
    with subprocess.Popen([*command, "--out", tmp_path], stdout=subprocess.PIPE, text=True) as trainer:
        eventually(lambda: (tmp_path / "log.csv").exists() and (tmp_path / "log.csv").read_text().count("\n") > 3)
        trainer.send_signal(signal.SIGINT)
        assert "Interrupted at stage" in trainer.stdout.read()
    assert trainer.returncode == 0
    assert json.loads((tmp_path / "log.plan.json").read_text()) == {"last_step": 1390, "finished": True}


@pytest.mark.parametrize(
    ("kind", "last"), [("series", lambda x: x), ("dow-jones", lambda x: x), ("table", lambda x: "ab"[x > 0])]
)
def test_a_users_own_data(tmp_path, kind, last):
    data = tmp_path / "data.csv"
    data.write_text(
        "My data\nx;y\n" + "".join(f"{x};{last(x)}\n".replace(".", ",") for x in np.sin(np.arange(60) / 3).tolist())
    )
    assert (
        cli("train", kind, "--data", data, "--algorithm", "lm", "--epochs", 20, "--out", tmp_path / "out").returncode
        == 0
    )
    errors = np.loadtxt(tmp_path / "out/log.csv", delimiter=",", skiprows=1, usecols=2)
    assert errors[-1] < errors[0] / 20


def test_reproduce_says_what_does_not():
    said = cli("reproduce").stdout
    assert all(
        f"Table {number}, {name}" in said for number in ("II", "III", "IV", "V") for name in ("alphanumeric", "car")
    )
    holds, fails = said.split("What reproduces")[1].split("What does not reproduce")
    assert "the hybrid needs" in holds
    assert "only after the 600 stages" in fails
