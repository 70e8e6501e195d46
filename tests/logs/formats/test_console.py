"""Console output as training scripts print it. Each log is also read a line at a time."""

import math

import pytest

from tests.logs.writers import points, read, why_not

LOSSES = {1: 3.5, 2: 2.5, 3: 2.25}
BY_TENS = {10 * count: loss for count, loss in LOSSES.items()}
VALIDATION = {count: loss + 1 for count, loss in LOSSES.items()}


@pytest.fixture
def log(tmp_path):
    return lambda text, **options: read(tmp_path / "slurm-1.out", text, **options)


def thrice(template):
    """`n` counts from 1, `z` from 0 and `s` by tens; `x` is the training loss and `v` the validation loss."""
    return "".join(template.format(n=n, z=n - 1, s=10 * n, x=x, v=x + 1) + "\n" for n, x in LOSSES.items())


def curve(series):
    return dict(zip(series.step.tolist(), series.value.tolist(), strict=True))


BY_STEP = {
    "nanoGPT": ("iter {s}: loss {x}, time 327.15ms, mfu 7.53%", None),
    "build-nanogpt": ("{s} train {x}", None),
    "llm.c file": ("s:{s} trl:{x} lr:0.0006 norm:1.20", None),
    "llm.c": ("step {s:4}/500 | loss {x} (+nanz)| norm 15.3 (+nanz)| lr 8.57e-07 | 300.1 ms | 53.1% bf16 MFU", 500),
    "Megatron": (
        " [2024-03-01 10:00:0{n}] iteration {s:8}/     500 | consumed samples: {s:12} | elapsed time per iteration "
        "(ms): 812.4 | learning rate: 1.500E-04 | global batch size:   512 | lm loss: {x:E} | loss scale: 65536.0 | "
        "grad norm: 1.2 | number of skipped iterations:   0 | number of nan iterations:   0 |",
        500,
    ),
    "torchtitan": (
        "[rank0]:[titan] 2025-03-01 10:00:0{n},123 - root - INFO - \x1b[31mstep: {s:2}  \x1b[32mloss: {x:7.4f}  "
        "\x1b[38;2;180;60;0mgrad_norm:  1.4  \x1b[33mmemory: 42.1GiB(44.3%)  \x1b[34mtps: 5,812\x1b[39m",
        None,
    ),
    "fairseq": (
        '[2022-08-05 09:30:5{n},455][train_inner][INFO] - {{"epoch": 1, "update": 0.{n}, "loss": "{x}", '
        '"ppl": "3.64", "num_updates": "{s}", "lr": "1e-05", "loss_scale": "128"}}',
        None,
    ),
    "fairseq text": (
        "| INFO | train_inner | epoch 001: {s:5} / 1101 loss={x}, ppl=9.1, num_updates={s}, lr=0.01",
        None,
    ),
    "detectron2": (
        "\x1b[32m[03/13 10:00:0{n} d2.utils.events]: \x1b[0m eta: 1:02:03  iter: {s}  total_loss: {x}  loss_cls: 0.7"
        "  loss_box_reg: 0.4  time: 0.31  data_time: 0.01  lr: 0.0001  max_mem: 2612M",
        None,
    ),
    "mmengine by iteration": (
        "03/13 10:00:0{n} - mmengine - INFO - Iter(train) [{s:5}/500]  lr: 9.9e-03  eta: 1:02:03  time: 0.3  "
        "memory: 5600  loss: {x}  decode.loss_ce: 0.9",
        500,
    ),
    "PyTorch MNIST": ("Train Epoch: 1 [{s}/60000 (0%)]\tLoss: {x}", None),
    "PyTorch CIFAR": ("[1, {s:5}] loss: {x}", None),
    "PyTorch ImageNet": (
        "Epoch: [0][{s:4}/5005]\tTime  0.3 ( 0.4)\tLoss {x:.4e} (6.9e+00)\tAcc@1   0.39 (  0.1)",
        None,
    ),
    "PyTorch language model": (
        "| epoch   1 | {s:5}/ 2983 batches | lr 20.00 | ms/batch 9.1 | loss {x} | ppl 80.1",
        None,
    ),
    "PyTorch quickstart": ("loss: {x:>7f}  [{s:>5}/60000]", None),
    "tutorial": ("Epoch [1/1], Step [{s}/600], Loss: {x}", None),
    "tqdm": ("\r {n}0%|██▍       | {s}/100 [00:0{n}<00:09, 9.5it/s, loss={x}]", None),
    "tensor": ("step {s} loss tensor({x}, device='cuda:0', grad_fn=<NllLossBackward0>)", None),
    "Slurm labels": ("0: \x1b[1;32mStep {s} of 500\x1b[0m loss = {x}\r", 500),
    "with a best so far": ("step {s} | best 0.1 | loss {x} | best loss 0.2", None),
    "pasted from a page": ("step\xa0{s} loss\xa0{x}", None),
    "with a seed": ("seed: 7, step: {s}, loss: {x}", None),
}


@pytest.mark.parametrize(("template", "plan"), BY_STEP.values(), ids=BY_STEP)
def test_training_lines(log, template, plan):
    run = log(thrice(template))
    assert curve(run.training_loss) == BY_TENS
    assert run.facts.steps == plan
    assert run.validation_loss is None


WITH_VALIDATION = {
    "nanoGPT": "step {s}: train loss {x}, val loss {v}",
    "build-nanogpt": "{s} val {v}\n{s} hella 0.25\n{s} train {x}",
    "llm.c file": "s:{s} trl:{x}\ns:{s} tel:{v}\ns:{s} eval:0.25",
    "llm.c": "step {s}/500 | loss {x} | lr 1e-4\nval loss {v}\nHellaSwag: 2500/10042 = 0.2489",
    "Megatron": " iteration {s}/ 500 | lm loss: {x:E} |\n validation loss at iteration {s} | lm loss value: {v:E} | "
    "lm loss PPL: 3.1E+01 |",
    "torchtitan": "step: {s}  loss: {x}\nvalidate step: {s}  loss: {v}  memory: 1.2GiB(3.1%)",
}


@pytest.mark.parametrize("template", WITH_VALIDATION.values(), ids=WITH_VALIDATION)
def test_validation_lines(log, template):
    run = log(thrice(template))
    assert curve(run.training_loss) == BY_TENS
    assert curve(run.validation_loss) == {step: loss + 1 for step, loss in BY_TENS.items()}


BY_EPOCH = {
    "Hugging Face": "{{'loss': {x}, 'grad_norm': 1.1, 'learning_rate': 5e-05, 'epoch': {n}.0}}\n"
    "{{'eval_loss': {v}, 'eval_runtime': 3.2, 'eval_steps_per_second': 9.1, 'epoch': {n}.0}}",
    "Hugging Face 5": "{{'loss': '{x}', 'epoch': '{n}'}}\n{{'eval_loss': '{v}', 'epoch': '{n}'}}",
    "Hugging Face with a bar": "\r {n}0%|█ | {s}/90 [00:10<01:00, 8.1it/s]{{'loss': {x}, 'epoch': {n}.0}}\n"
    "{{'eval_loss': {v}, 'epoch': {n}.0}}",
    "Keras 2": "Epoch {n}/9\n\r 1/50 [..............] - ETA: 9s - loss: 9.0\b\b\b\b\r50/50 [==============] - "
    "ETA: 0s - loss: 8.0\b\b\b\r50/50 [==============] - 2s 1ms/step - loss: {x} - val_loss: {v}\n"
    "Epoch {n}: val_loss improved from 9.1 to 7.1, saving model to best.h5",
    "Keras 3": "Epoch {n}/9\n\x1b[1m 1/50\x1b[0m \x1b[37m━━━━━━\x1b[0m \x1b[1m9s\x1b[0m 2ms/step - loss: 9.0\n"
    "\x1b[1m50/50\x1b[0m \x1b[32m━━━━━━\x1b[0m\x1b[37m\x1b[0m \x1b[1m2s\x1b[0m 2ms/step - loss: {x} - val_loss: {v}",
    "Keras without bars": "Epoch {n}/9\n50/50 - 2s - 40ms/step - loss: {x} - val_loss: {v}",
    "PyTorch transfer learning": "Epoch {n}/9\n----------\ntrain Loss: {x} Acc: 0.7\nval Loss: {v} Acc: 0.6\n",
    "one line": "Epoch {n:02} | Train Loss: {x} | Val. Loss: {v}",
}


@pytest.mark.parametrize("template", BY_EPOCH.values(), ids=BY_EPOCH)
def test_epoch_lines(log, template):
    run = log(thrice(template))
    assert (curve(run.training_loss), curve(run.validation_loss)) == (LOSSES, VALIDATION)
    assert run.facts.epochs == (9 if "/9\n" in template else None)


WITHIN_EPOCHS = {
    "timm": "Train: {z} [   0/20 (  0%)]  Loss: 9.0 (9.0)  Time: 0.3s,  800.1/s  LR: 1.000e-05  Data: 0.1 (0.1)\n"
    "Train: {z} [  19/20 (100%)]  Loss: {x} (7.0)  Time: 0.3s,  800.1/s  LR: 1.000e-05  Data: 0.1 (0.1)\n"
    "Test: [   0/4]  Time: 1.0 (1.0)  Loss:   8.0 ( 8.0)  Acc@1:  10.0 ( 10.0)\n"
    "Test: [   4/4]  Time: 1.0 (1.0)  Loss:   0.1 ( {v})  Acc@1:  30.0 ( 20.0)\n"
    "Current checkpoints:\n ('./output/checkpoint-{z}.pth.tar', 20.0)",
    "mmengine": "2024/03/13 10:00:0{n} - mmengine - INFO - Epoch(train)  [{n}][10/20]  lr: 1.0e-02  loss: 9.0\n"
    "2024/03/13 10:00:0{n} - mmengine - INFO - Epoch(train)  [{n}][20/20]  lr: 1.0e-02  loss: {x}\n"
    "2024/03/13 10:00:0{n} - mmengine - INFO - Saving checkpoint at {n} epochs\n"
    "2024/03/13 10:00:0{n} - mmengine - INFO - Epoch(val) [{n}][5/5]    loss: {v}",
    "PyTorch MNIST": "Train Epoch: {n} [0/20 (0%)]\tLoss: 9.0\nTrain Epoch: {n} [10/20 (50%)]\tLoss: {x}\n\n"
    "Test set: Average loss: {v}, Accuracy: 9700/10000 (97%)\n",
    "steps under an epoch": "Epoch {n}/9\nstep 10/20 loss 9.0\nstep 20/20 loss {x}\nval loss {v}",
}


@pytest.mark.parametrize("template", WITHIN_EPOCHS.values(), ids=WITHIN_EPOCHS)
def test_steps_that_start_again_each_epoch(log, template):
    run = log(thrice(template))
    assert run.training_loss.value.tolist() == [9.0, 3.5, 9.0, 2.5, 9.0, 2.25]
    assert run.validation_loss.value.tolist() == list(VALIDATION.values())
    assert run.facts.steps is None
    assert not run.problems


def test_a_lightning_bar_gives_one_validation_point_an_epoch(log):
    text, shown = "", ""
    for epoch, loss in enumerate(LOSSES.values()):
        bar = "\rEpoch {}: {:3}%|██| {}/20 [00:01<00:01, 9.5it/s, v_num=0, train_loss={}{}]".format
        text += bar(epoch, 50, 10, 9.0, shown) + bar(epoch, 100, 20, loss, shown)
        text += "\nValidation DataLoader 0: 100%|██| 5/5 [00:00<00:00, 80.1it/s]\x1b[A"
        shown = f", val_loss={loss + 1}"
        text += bar(epoch, 100, 20, loss, shown) + bar(epoch, 0, 0, loss, shown) + bar(epoch + 1, 0, 0, loss, shown)
    run = log(text + "\n")
    assert run.training_loss.value.tolist() == [9.0, 3.5, 9.0, 2.5, 9.0, 2.25]
    assert run.validation_loss.value.tolist() == list(VALIDATION.values())
    assert not run.problems


def test_an_evaluation_after_fit_is_not_the_last_epoch(log):
    text = thrice("Epoch {n}/3\n50/50 [======] - 2s 1ms/step - loss: {x}")
    assert points(log(text + "7/7 [======] - 0s 1ms/step - loss: 0.1\n")) == {"loss": LOSSES}


NOT_POINTS = [
    "Namespace(batch=16, lr=0.01, box_loss=7.5, val=0.2, resume=None)",
    "python train.py --lr 0.1 --loss 2 --step 5",
    "{'epochs': 7, 'lr': 0.1, 'aux_loss': 0.4, 'batch': 16}",
    "config: seed=1, batch=16, mse=1.0, l2=0.001",
    "learning_rate = 0.0006",
    "  train_loss               =     1.2345",
    "loss_scale: 1024.0",
    "epochs: 7",
    "max epoch: 7",
    "Saving checkpoint at step 999, loss 0.1",
    "saving checkpoint to out/step_999",
    "checkpoint step 999 val_loss 0.1",
    "New best val loss 0.1 at step 999",
    "Resuming from epoch 7, loss 0.1",
    "Early stopping at epoch 7: val loss 0.1",
    "Epoch 7, global step 999: 'val_loss' reached 0.1 (best 0.1), saving model to 'a.ckpt' as top 1",
    "Epoch 7: val_loss did not improve from 0.1",
    "Validation loss decreased (0.2 --> 0.1).  Saving model ...",
    "wrote runs/epoch=7-step=999-val_loss=0.1.ckpt",
    "Loading checkpoint shards: 100%|██| 2/2 [00:01<00:00,  1.2it/s]",
    "train: 50000 images, val: 10000 images",
    "slurmstepd: error: *** JOB 123 ON node7 CANCELLED AT 2024-03-13T10:00:00 DUE TO TIME LIMIT ***",
    "srun: error: node7: task 0: Exited with exit code 1",
    "RuntimeError: CUDA error: 2",
    "train 1 epochs in 2.5 hours",
]


@pytest.mark.parametrize("line", NOT_POINTS)
def test_settings_and_messages_are_no_points_steps_or_plans(log, line):
    run = log(thrice("step {s}/500 loss {x}\n" + line.replace("{", "{{").replace("}", "}}") + "\nval loss {v}"))
    assert points(run) == {"loss": BY_TENS, "val loss": {step: loss + 1 for step, loss in BY_TENS.items()}}
    assert (run.facts.steps, run.facts.epochs) == (500, None)


def test_the_plan_is_read_from_all_of_a_printed_config(log):
    config = "learning_rate = 6e-4\nbox_loss: 7.5\nval: 0.2\neval_iters = 200\nmax_iters = 5000\n"
    run = log(config + thrice("iter {s}: loss {x}") + "max_iters = 7\n")
    assert points(run) == {"loss": BY_TENS}
    assert run.facts.steps == 5000


@pytest.mark.parametrize(
    "line", ["  Total optimization steps = 5,000", "local batch size 8, total steps 5000 (warmup 2)"]
)
def test_a_plan_stated_in_words(log, line):
    assert log(f"{line}\n" + thrice("step: {s}  loss: {x}")).facts.steps == 5000


def test_the_closing_average_of_hugging_face_ends_the_run_and_is_no_point(log):
    text = thrice("{{'loss': {x}, 'epoch': {n}.0}}") + "{'train_runtime': 9.1, 'train_loss': 2.75, 'epoch': 3.0}\n"
    run = log(text)
    assert points(run) == {"loss": LOSSES}
    assert run.facts.finished
    assert not log(text + "{'loss': 2.0, 'epoch': 4.0}\n").facts.finished


def test_spellings_of_numbers(log):
    run = log(
        "step 1,000 loss 1.5e+00\nstep 2000 loss .5\nstep 3e+03 loss -1\nstep 4000 loss NaN\nstep 5000 loss inf\n"
    )
    assert run.metric.step.tolist() == [1000, 2000, 3000, 4000, 5000]
    assert repr(run.metric.value.tolist()) == repr([1.5, 0.5, -1.0, math.nan, math.inf])


def test_a_line_cut_short_does_not_hide_the_lines_like_it(log):
    assert points(log("step 1 loss 3\nstep 2 loss 2\nstep 3 loss \n")) == {"loss": {1: 3, 2: 2}}


@pytest.mark.parametrize("name", ["mae", "wer", "l1", "f1", "r2", "ssim", "fid", "Huber", "top1", "ndcg"])
def test_a_name_means_what_it_does_in_a_table(log, tmp_path, name):
    printed = log(thrice(f"step {{s}} {name} {{x}}"))
    assert curve(printed.metric) == BY_TENS
    in_table = read(tmp_path / "other" / "a.csv", f"step,{name}\n" + thrice("{s},{x}"))
    assert printed.metric.kind is in_table.metric.kind


def test_lines_with_no_step_are_counted(log):
    assert points(log(thrice("loss: {x}"))) == {"loss": LOSSES}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"@(\d+) J=(\S+)", BY_TENS),
        (r"J=(\S+)", LOSSES),
        (r"(@)(?P<step>\d+) (J)=(?P<loss>\S+)", BY_TENS),
        (r"@(?P<epoch>\d)0 J=(?P<loss>\S+)(?P<lr> never)?", LOSSES),
    ],
)
def test_a_pattern(log, pattern, expected):
    assert points(log(thrice("@{s} J={x}\nstep 999 loss 0.1"), pattern=pattern)) == {"loss": expected}


def test_a_file_with_no_known_line_suggests_a_pattern(tmp_path):
    assert "--pattern" in why_not(tmp_path / "a.log", thrice("@{s} J={x}"))
    assert "matches --pattern" in why_not(tmp_path / "a.log", thrice("@{s} J={x}"), pattern=r"K=(\S+)")


OTHER_MEASURES = {
    "epoch {n} loss {x} val_chamfer: {v}": "val_chamfer",
    "epoch: {n} - train loss: {x} - valid loss: 1.2, valid ErrorRate: {v:.2e}": "valid ErrorRate",
    "epoch: {n} - train loss: {x} - valid loss: 1.2, valid PER: {v}": "valid PER",
    "epoch: {n} - train loss: {x} - valid si-snr: {v}": "valid si-snr",
    "epoch {n} loss {x} Validation: loss 1.2, chamfer {v}, time 3.1": "val chamfer",
    "{{'eval_loss': {x}, 'eval_sari': {v}, 'eval_runtime': 3.2, 'epoch': {n}}}": "eval_sari",
    "epoch {n} loss {x} kl_weight {v}": "kl_weight",
    "epoch {n} loss {x} seq_len={v}": "seq_len",
    "epoch {n} loss {x} epsilon: {v}": "epsilon",
}


@pytest.mark.parametrize(("template", "name"), OTHER_MEASURES.items())
def test_validation_measures_and_settings_are_kept_under_any_name(log, template, name):
    found = points(log(thrice(template)))
    assert found[name] == VALIDATION
    assert not any("time" in other for other in found)


@pytest.mark.parametrize("duration", ["1.2s", "35.5ms", "1.2 s", "0:12", "1.5 min", "2.5h", "3m 12s"])
def test_a_duration_is_no_loss(log, duration):
    assert points(log(thrice(f"epoch {{n}} loss {{x}} train: {duration}, val: {duration}"))) == {"loss": LOSSES}


def test_an_epoch_that_is_no_number_leaves_the_steps(tmp_path):
    text = "starting\n" + "".join(f"epoch nan step {step}/9 loss 0.{9 - step}\n" for step in (1, 2, 3))
    assert points(read(tmp_path / "job.log", text)) == {"loss": {1: 0.8, 2: 0.7, 3: 0.6}}
