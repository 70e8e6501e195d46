"""What each framework's own keys mean. The values follow its source."""

import json

import pytest

from aitkenwatch.logs.model.facts import Facts
from tests.logs.writers import csv, facts_of_file, facts_printed, table, wandb_file, wandb_items

STEPS = range(1, 21)


def facts_of(**settings):
    return facts_of_file("args.json", json.dumps(settings))


HUGGING_FACE = [
    ({"max_steps": -1, "lr_scheduler_type": "linear"}, Facts(epochs=3, schedule="linear")),
    ({"max_steps": 500}, Facts(steps=500)),
    ({"max_train_steps": 500}, Facts(steps=500)),
    ({"max_steps": 500, "warmup_steps": 0.1}, Facts(steps=500, warm_up_steps=50)),
    ({"max_steps": 500, "warmup_steps": 0, "warmup_ratio": 0.1}, Facts(steps=500, warm_up_steps=50)),
    ({"lr_scheduler_type": "cosine_with_restarts"}, Facts(epochs=3, schedule="cosine")),
    (
        {"lr_scheduler_type": "cosine_with_restarts", "lr_scheduler_kwargs": {"num_cycles": 3}},
        Facts(epochs=3, schedule="restarts"),
    ),
    ({"lr_scheduler_type": "reduce_lr_on_plateau"}, Facts(epochs=3, schedule="plateau")),
    (
        {"metric_for_best_model": "wer", "greater_is_better": False},
        Facts(epochs=3, selected_by="eval_wer", selected_mode="min"),
    ),
    ({"metric_for_best_model": "eval_f1", "greater_is_better": None}, Facts(epochs=3, selected_by="eval_f1")),
]


@pytest.mark.parametrize(("arguments", "facts"), HUGGING_FACE)
def test_the_arguments_of_hugging_face(arguments, facts):
    assert facts_of(num_train_epochs=3.0, **arguments) == facts


def banner(epochs, steps):
    return (
        f"***** Running training *****\n  Num examples = 10,000\n  Num Epochs = {epochs}\n"
        "  Total train batch size (w. parallel, distributed & accumulation) = 32\n"
        f"  Gradient Accumulation steps = 1\n  Total optimization steps = {steps}\n"
    )


PRINTED = [
    ("parameters Seq2SeqTrainingArguments(\nmax_steps=500,\nnum_train_epochs=3.0,\n)", Facts(steps=500)),
    ("SFTConfig(\nlr_scheduler_type=SchedulerType.COSINE,\nnum_train_epochs=3,\n)", Facts(epochs=3, schedule="cosine")),
    (banner(3, 939), Facts(steps=939, epochs=3)),
    (banner(1, 125), Facts(steps=125, epochs=0.4)),
    ("TrainingArguments(max_steps=125, num_train_epochs=3.0)\n" + banner(1, 125), Facts(steps=125, epochs=0.4)),
    (banner("9,223,372,036,854,775,807", 125), Facts(steps=125)),
    (
        "max_steps is given, it will override any value given in num_train_epochs\n"
        "  Num Epochs = 1\n  Total optimization steps = 125",
        Facts(steps=125),
    ),
    ("Overriding config with a.py:\nmax_iters = 5000\nOverriding: max_iters = 2000", Facts(steps=2000)),
    ("block_size = 256\nmax_iters = 5000\nlr_decay_iters = 5000 # the same", Facts(steps=5000, last_step=5000)),
    ("Scheduled epochs: 310 (epochs + cooldown_epochs).", Facts(epochs=310)),
    (
        "{'optimization': {'max_epoch': 0, 'max_update': 9000}, 'task': {'mode': complete}, "
        "'checkpoint': {'best_checkpoint_metric': 'bleu', 'maximize_best_checkpoint_metric': True}}",
        Facts(steps=9000, selected_by="valid_bleu", selected_mode="max"),
    ),
    ("{'optimization': {'max_epoch': 9, 'max_update': 90}}", Facts(steps=90, epochs=9, ends_at="the first")),
    ("{'optimization': {'max_update': 9000, 'stop_time_hours': 2.0}}", Facts()),
    ("  train_iters ...... None\n  train_samples .... 9000\n  eval_iters ....... 10", Facts()),
]


@pytest.mark.parametrize(("text", "facts"), PRINTED)
def test_what_frameworks_print(text, facts):
    assert facts_printed(text) == facts


@pytest.mark.parametrize(
    ("arguments", "epochs"),
    [
        ({"sched": "cosine"}, 110),
        ({"sched": "cosine", "warmup_prefix": True}, 115),
        ({"sched": "cosine", "lr_cycle_limit": 3}, 310),
        ({"sched": "poly", "lr_cycle_limit": 3, "lr_cycle_mul": 2.0, "warmup_prefix": True}, 715),
        ({"sched": "cosine", "lr_cycle_limit": 9000, "lr_cycle_mul": 2.0}, None),
        ({"sched": "step", "lr_cycle_limit": 3}, 100),
        ({"sched": "plateau"}, 100),
        ({"sched": "multistep", "warmup_prefix": True}, 105),
        ({"sched": "wsd", "lr_cycle_limit": 3}, 110),
        ({"sched": "cosine", "repeated_aug": True}, 100),
    ],
)
def test_the_length_that_timm_trains_for(arguments, epochs):
    assert facts_of(epochs=100, cooldown_epochs=10, warmup_epochs=5, **arguments).epochs == epochs


def test_the_cycles_and_the_metric_of_timm():
    facts = facts_of(epochs=100, sched="cosine", lr_cycle_limit=2, eval_metric="top1")
    assert (facts.schedule, facts.selected_by, facts.selected_mode) == ("restarts", "eval_top1", "max")


TITAN = "[training]\nsteps = 1000\n[validation]\nsteps = 50\n[lr_scheduler]\ndecay_type = 'cosine'\n"
FILES = [
    ("args.yaml", "epochs: 100\ntime: 2.5\ncos_lr: true", Facts(schedule="cosine")),
    ("args.yaml", "epochs: 100\ntime: null\ncos_lr: false", Facts(epochs=100, schedule="linear")),
    ("config.yaml", "trainer: {max_epochs: 100, max_steps: -1, max_time: null}", Facts(epochs=100)),
    ("config.yaml", "trainer: {max_epochs: 100, max_time: '00:12:00:00'}", Facts()),
    ("config.yaml", "trainer: {max_epochs: 100, max_time: {hours: 12}}", Facts()),
    ("config.py", "max_epochs = 300\ntrain_cfg = dict(max_epochs=50, val_interval=1)", Facts(epochs=50)),
    (
        "config.py",
        "default_hooks = dict(checkpoint=dict(save_best='coco/bbox_mAP', rule='greater'))",
        Facts(selected_by="coco/bbox_mAP", selected_mode="max"),
    ),
    (
        "config.py",
        "hook = dict(save_best=['FID', 'IS'], rule=['less', 'greater'])",
        Facts(selected_by="FID", selected_mode="min"),
    ),
    ("config.py", "hook = dict(save_best='auto')\nother = dict(save_best=True)", Facts()),
    ("config.toml", TITAN, Facts(steps=1000, schedule="cosine")),
    ("config.toml", TITAN + "decay_ratio = 0.2", Facts(steps=1000, schedule="wsd")),
    ("config.toml", TITAN + "total_steps = 9000", Facts(steps=1000)),
    ("params.json", '{"env": "maze", "framework": "torch", "num_epochs": 30}', Facts()),
    ("meta.yaml", "lifecycle_stage: active\nstatus: 3", Facts(finished=True)),
    ("meta.yaml", "status: 3", Facts()),
]


@pytest.mark.parametrize(("name", "text", "facts"), FILES)
def test_what_frameworks_save(name, text, facts):
    assert facts_of_file(name, text) == facts


def test_the_plan_of_catboost_in_a_file_that_is_long_and_half_written(runs):
    text = '{\n"meta":{"iteration_count":800},\n"iterations":[\n' + '{"learn":[0.5]},\n' * 50_000
    assert runs({"a/catboost_training.json": text, "a/learn_error.tsv": table(range(9))})["a"].total_steps == 799


def test_the_parameters_of_mlflow_keep_their_paths(runs):
    run = f"0/{'a' * 32}"
    files = {f"{run}/metrics/loss": "1000 2 1\n2000 1 2\n", f"{run}/params/env/max_steps": "200"}
    assert runs(files | {f"{run}/params/trainer.max_steps": "900"})[run].total_steps == 900


def test_the_config_of_wandb_keeps_its_paths(runs):
    config = wandb_items(5, {"env": {"max_steps": 200}, "train": {"max_steps": 900}})
    rows = [wandb_items(2, {"iter": step, "loss": 1}) for step in STEPS]
    assert runs({"a/run-a.wandb": wandb_file([config, *rows])})["a"].total_steps == 900


@pytest.mark.parametrize(("epochs", "plan"), [(50, 50), (10, None)], ids=["a report an epoch", "more reports"])
def test_a_ray_trial_is_planned_in_reports(runs, epochs, plan):
    progress = csv("loss,training_iteration,iterations_since_restore", ([1 / n, n, n] for n in STEPS))
    assert runs({"a/progress.csv": progress, "a/params.json": f'{{"epochs": {epochs}}}'})["a"].total_steps == plan


@pytest.mark.parametrize("name", ["progress.csv", "result.json"])
def test_the_config_on_each_of_rays_rows_is_no_series_or_axis(runs, name):
    as_table = csv("loss,training_iteration,config/lr,config/epochs", ([1 / n, n, 0.1, 50] for n in STEPS))
    rows = ({"loss": 1 / n, "training_iteration": n, "config": {"lr": 0.1, "epochs": 50}} for n in STEPS)
    as_json = "".join(json.dumps(row) + "\n" for row in rows)
    run = runs({f"a/{name}": as_table if name.endswith(".csv") else as_json})["a"]
    assert (list(run.series), run.metric.epoch, run.metric.step.tolist()) == (["loss"], None, list(STEPS))
