"""Several fits or folds in one file, of which the latest is judged. Each file is also read a line at a time."""

import json
import random

import numpy as np
import pytest

from aitkenwatch.logs.model.fits import FitLabel
from tests.logs.writers import notes, points, read

LOSSES = [4.0, 3.0, 2.5, 2.25]
FOLDS = [(fold, epoch, loss + fold) for fold in range(3) for epoch, loss in enumerate(LOSSES, start=1)][:-1]
LATEST = [6.0, 5.0, 4.5]


def lines(template, rows=FOLDS):
    return "".join(
        template.format(step=step, fold=fold, letter="abc"[fold], epoch=epoch, loss=loss) + "\n"
        for step, (fold, epoch, loss) in enumerate(rows, start=1)
    )


FILES = {
    "a fold column": ("a.csv", "step,fold,loss\n" + lines("{step},{fold},{loss}")),
    "a run's name": ("a.csv", "step,run_name,loss\n" + lines("{step},try-{letter},{loss}")),
    "a phase's name": ("a.csv", "step,phase,loss\n" + lines("{step},part-{letter},{loss}")),
    "no step": ("a.csv", "fold,loss\n" + lines("{fold},{loss}")),
    "epochs under a step": ("a.csv", "step,epoch,loss\n" + lines("{step},{epoch},{loss}")),
    "JSON": ("a.jsonl", lines('{{"step": {step}, "fold": {fold}, "loss": {loss}}}')),
    "a printed fold": ("a.log", lines("Fold {fold} step {step} loss {loss}")),
    "printed epochs": ("a.log", lines("Epoch {epoch} loss {loss}")),
    "boosting": ("a.log", lines("[{epoch}]\ttrain-rmse:{loss}")),
}


@pytest.mark.parametrize(("name", "text"), FILES.values(), ids=FILES)
def test_the_latest_fit_is_the_curve(tmp_path, name, text):
    run = read(tmp_path / name, text)
    assert run.training_loss.value.tolist() == LATEST
    assert notes(run) == ("holds several fits or folds; only the latest is judged",)


@pytest.mark.parametrize("template", ["[{epoch}]\ttrain-rmse:{loss}", "iter {epoch} loss {loss} val_loss {loss}"])
def test_fits_on_ever_smaller_targets_are_no_epochs(tmp_path, template):
    rows = [(fold, epoch, loss / 10**fold) for fold in range(3) for epoch, loss in enumerate(LOSSES)]
    assert read(tmp_path / "a.log", lines(template, rows)).training_loss.step.tolist() == [0, 1, 2, 3]


def test_an_earlier_folds_validation_is_left_out(tmp_path):
    first = lines("epoch {epoch} step 1 loss {loss}\nepoch {epoch} val loss 9.0", FOLDS[:4])
    assert points(read(tmp_path / "a.log", first + "epoch 1 step 1 loss 5.0\n")) == {"loss": {1: 5.0}}


def test_a_fit_may_validate_before_it_trains(tmp_path):
    fit = "epoch 0 val loss 9.0\nepoch 1 loss 4.0 val loss 5.0\nepoch 2 loss 3.0 val loss 4.0\n"
    assert points(read(tmp_path / "a.log", fit * 2))["val loss"] == {0: 9.0, 1: 5.0, 2: 4.0}


WHOLE = {
    "roles": "step,phase,loss\n1,train,4\n2,train,3\n2,val,9\n2,val,9\n3,train,2\n4,train,1\n",
    "taking turns": "step,phase,loss\n1,0,4\n2,1,3\n3,0,2\n4,1,1\n",
    "a count of rows": "step,run,loss\n1,1,4\n2,2,3\n3,3,2\n4,4,1\n",
    "an inner loop": "step,epoch,loss\n1,1,4\n2,2,3\n3,1,2\n4,2,1\n",
}


@pytest.mark.parametrize("text", WHOLE.values(), ids=WHOLE)
def test_what_begins_no_new_fit(tmp_path, text):
    assert read(tmp_path / "a.csv", text).training_loss.value.tolist() == [4, 3, 2, 1]


def test_a_label_says_the_same_however_its_rows_arrive():
    rng = random.Random(0)
    for _ in range(300):
        values = np.repeat(rng.choices(range(9), k=3), rng.choices(range(1, 5), k=3)).astype(float)
        rows = np.arange(float(len(values)))
        cut = rng.randrange(len(values))
        in_pieces = FitLabel().after(rows[:cut], values[:cut]).after(rows[cut:], values[cut:])
        assert in_pieces == FitLabel().after(rows, values)


@pytest.mark.parametrize(
    "row",
    [
        lambda loss: {"model/loss": loss, "model/aux_loss": 0.5},
        lambda loss: {"joint_loss": loss, "text_loss": loss - 0.5, "image_loss": 0.5},
    ],
)
def test_a_total_is_not_added_to_its_own_parts(tmp_path, row):
    text = "".join(json.dumps({"step": step, **row(loss)}) + "\n" for step, loss in enumerate(LOSSES))
    assert read(tmp_path / "a.jsonl", text).training_loss.value.tolist() == LOSSES
