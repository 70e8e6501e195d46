"""Which series a run is judged by, and its plan on that series' axis."""

import pytest

from tests.logs.writers import csv, table

STEPS = range(1, 21)
FIVE_AN_EPOCH = csv("step,epoch,loss", ([n, (n - 1) // 5, 1] for n in STEPS))


@pytest.mark.parametrize(
    ("names", "training", "metric"),
    [
        ("loss_scale,loss,best_loss,loss_weight", "loss", "loss"),
        ("best_val_loss,val_loss_std,train_loss,val_loss", "train_loss", "val_loss"),
        ("Loss/train,Loss/test", "Loss/train", "Loss/test"),
        ("trainLoss,testLoss,valLoss", "trainLoss", "valLoss"),
        ("loss_cls,loss_box,total_loss", "total_loss", "total_loss"),
        ("loss_cls,loss_box,loss_scale", "train/loss (sum)", "train/loss (sum)"),
        ("loss,val_cls_loss,val_box_loss", "loss", "val/loss (sum)"),
        ("lm loss,lm loss validation ppl,lm loss validation", "lm loss", "lm loss validation"),
        ("mae,loss,val_mae,val_loss", "loss", "val_loss"),
        ("train_rmse,valid_rmse", "train_rmse", "valid_rmse"),
        ("val_acc,loss", "loss", "loss"),
        ("train_acc,val_acc", None, "val_acc"),
    ],
)
def test_the_series_that_a_run_is_judged_by(runs, names, training, metric):
    (run,) = runs({"a.csv": csv(f"step,{names}", ([n, *[1 / n] * len(names.split(","))] for n in STEPS))}).values()
    assert (run.training_loss and run.training_loss.name, run.metric.name) == (training, metric)


@pytest.mark.parametrize(("finite", "metric"), [(7, "loss"), (8, "val_loss")])
def test_validation_takes_over_at_eight_finite_points(runs, finite, metric):
    text = csv("step,loss,val_loss", ([n, 1, 1 if n <= finite else "nan"] for n in STEPS))
    assert runs({"a.csv": text})["a.csv"].metric.name == metric


@pytest.mark.parametrize(
    ("config", "log", "plan"),
    [
        ("max_steps: 100", table(range(20)), 99),
        ("max_steps: 100", table(STEPS), 100),
        ("max_steps: 100", table(range(9, 50, 10)), 99),
        ("max_steps: 100", table(range(0, 50, 10)), 100),
        ("max_steps: 10", table(STEPS), None),
        ("epochs: 100", table(STEPS), None),
        ("max_steps: 100", csv("epoch,loss", ([n, 1] for n in STEPS)), None),
        ("epochs: 100", csv("epoch,loss", ([n, 1] for n in range(20))), 99),
        ("epochs: 10", csv("step,epoch,loss", ([n, n / 8, 1] for n in STEPS)), 80),
        ("epochs: 10", csv("step,epoch,loss", ([n, (n - 1) // 5, 1] for n in STEPS)), 50),
        ("epochs: 10", csv("step,epoch,loss", ([n, 0, 1] for n in STEPS)), None),
        ("max_epochs: 10\nmax_steps: 9000", FIVE_AN_EPOCH, 50),
        ("max_epochs: 10\nmax_steps: 30", FIVE_AN_EPOCH, 30),
        ("max_epochs: 10\nmax_steps: 9000", csv("step,epoch,loss", ([n, 0, 1] for n in STEPS)), None),
        ("max_epochs: 1000\nmax_steps: 9000", csv("step,epoch,loss", ([n, 0, 1] for n in STEPS)), 9000),
        ("max_epochs: 100\nmax_steps: 9000", csv("epoch,loss", ([n, 1] for n in STEPS)), None),
        ("epochs: 10\nmax_steps: 9000", FIVE_AN_EPOCH, None),
        ("epochs: 10\nmax_steps: 30", FIVE_AN_EPOCH, 30),
        ("epochs: 100\ntotal_steps: 9000", csv("epoch,loss", ([n, 1] for n in STEPS)), 100),
    ],
)
def test_the_plan_on_the_axis_of_the_log(runs, config, log, plan):
    assert runs({"a/metrics.csv": log, "a/config.yaml": config})["a"].total_steps == plan
