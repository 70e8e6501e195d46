import gzip
import json

import numpy as np
import pytest
from click.testing import CliRunner

from aitkenwatch import Forecaster, forecast
from aitkenwatch.engine.model.parameters import Parameters
from calibration.__main__ import main
from calibration.caution import HeldOut, fit_caution
from calibration.corpus import read_corpora
from calibration.drawing import simulated_examples
from calibration.folds import FOLDS, SHARED_RECIPES, assign_folds
from calibration.members import input_names
from calibration.simulator import simulate
from tests.helpers import power_law


def write_table(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


@pytest.fixture
def corpora(tmp_path):
    step = np.arange(1, 61)
    write_table(
        tmp_path / "curves/index.csv",
        id=["t", "v"],
        source=["ann/a"] * 2,
        run=["one"] * 2,
        column=["loss", "val_loss"],
        kind=["train", "val"],
    )
    write_table(tmp_path / "curves/t.csv.gz", step=step, loss=power_law(60))
    write_table(tmp_path / "curves/v.csv.gz", step=step, loss=power_law(60, seed=1))
    write_table(
        tmp_path / "runs/index.csv", id=["r"], source=["ann/b"], score_column=["acc"], mode=["max"], ceiling=[1]
    )
    write_table(
        tmp_path / "runs/r.csv.gz",
        step=step,
        score=1 - power_law(60) / 10,
        val_loss=[""] * 60,
        train_loss=power_law(60),
        lr=1 - step / 61,
    )
    write_table(
        tmp_path / "sweeps/index.csv", id=["s"], source=["bob/c"], domain=["rl"], metric=["return"], mode=["max"]
    )
    write_table(tmp_path / "sweeps/s.csv.gz", run=np.repeat([0, 1], 60), step=[*step, *step], value=-power_law(120))
    return tmp_path


def test_each_corpus_is_read_with_the_meaning_of_its_series(corpora):
    meanings = [[(it.role, it.ceiling) for it in run.curves.every_metric] for run in read_corpora(corpora)]
    assert meanings == [
        [("validation", None), ("train", None)],
        [("train", None), ("score", 1.0)],
        [("score", None)],
        [("score", None)],
    ]


def test_a_rebuild_gives_parameters_that_forecast_and_that_ignore_what_was_left_out(corpora):
    options = ["--effort", "0.002", "--members", "1", "--workers", "1", "--without", "family fits"]
    paths = ["--corpora", corpora, "--out", corpora / "all.npz", "--folds", corpora / "folds"]
    result = CliRunner().invoke(main, [*options, *map(str, paths)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    fold_of = json.loads((corpora / "folds/folds.json").read_text())
    assert fold_of["ann/a"] == fold_of["ann/b"] != fold_of["bob/c"]
    parameters = Parameters.load(corpora / f"folds/{fold_of['bob/c']}.npz")
    final = forecast(power_law(200), total_steps=400, forecaster=Forecaster(parameters)).final
    assert final.value == pytest.approx(2.25, rel=0.1)
    is_used = parameters.network.weights[0][0].any(axis=1)
    assert is_used.tolist() == (input_names() != "family fits").tolist()


def test_a_folder_with_no_runs_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["--corpora", str(tmp_path), "--out", str(tmp_path / "all.npz")])
    assert result.exit_code == 1 and "holds no runs" in result.output


def test_the_examples_depend_on_the_seed_alone():
    first, again, other = (simulated_examples([seed], 40)[0] for seed in (0, 0, 1))
    assert np.array_equal(first.inputs, again.inputs) and not np.array_equal(first.inputs[:40], other.inputs[:40])
    assert np.isfinite(first.inputs).all() and np.isfinite(first.answers.ends).all()


@pytest.mark.parametrize("seed", range(10))
def test_runs_of_one_recipe_differ_only_by_luck(seed):
    one, other = (simulate(np.random.default_rng(seed), luck=np.random.default_rng(luck)) for luck in (100, 101))
    assert [(it.role, len(it.curve)) for it in one.every_metric] == [
        (it.role, len(it.curve)) for it in other.every_metric
    ]
    assert not np.array_equal(one.metric.curve.loss, other.metric.curve.loss)


def test_copies_of_a_recipe_share_a_fold_and_the_folds_are_even():
    copies = [source for sources in SHARED_RECIPES.values() for source in sources]
    fold_of = assign_folds(np.random.default_rng(0), [*copies, *(f"owner{number}/x" for number in range(50))])
    assert all(len({fold_of[source] for source in sources}) == 1 for sources in SHARED_RECIPES.values())
    assert np.ptp(np.bincount(list(fold_of.values()), minlength=FOLDS)) <= 1


def test_caution_widens_narrow_intervals_and_raises_risks_that_were_too_low():
    rng = np.random.default_rng(0)
    fair = rng.uniform(0, 0.5, 20_000)
    risks = rng.uniform(0.001, 0.05, 20_000)
    record = HeldOut(fair, fair / 2, fair[:0], risks, premature=rng.random(20_000) < 2 * risks)
    caution = fit_caution([record])
    assert (caution.loss_tail, caution.score_tail, caution.history_tail) == pytest.approx((0.05, 0.025, 0.05), rel=0.1)
    assert caution.risk_slope * np.log(0.02) + caution.risk_shift == pytest.approx(np.log(0.04), abs=0.2)
