"""Invented lines in the shapes that popular trainers and their imitators print."""

import pytest

from aitkenwatch.logs.model.measures import game_of, is_guess
from tests.logs.formats.test_console import BY_TENS, LOSSES, VALIDATION, curve, thrice
from tests.logs.writers import points, read

VALIDATION_BY_TENS = {10 * count: loss for count, loss in VALIDATION.items()}
CHATTER = "starting up\n" * 25
"""Enough that the file is not taken for a table."""


@pytest.fixture
def log(tmp_path):
    return lambda text: read(tmp_path / "job.log", text)


BY_EPOCH = {
    "SpeechBrain": ("epoch: {n}, lr: 1.00e-03 - train loss: {x} - valid loss: {v}, valid WER: 12.5", None),
    "run together": ("[fold1] ep{n:02}/30  loss={x}  val_loss={v}", 30),
    "with a dash": ("Epoch-{n} train_loss-{x} val_loss-{v}", None),
    "count first": ("{n}/30 epochs: train loss {x} val loss {v}", 30),
    "Informer": ("Epoch: {n}, Steps: 266 | Train Loss: {x} Vali Loss: {v} Test Loss: 7.5", None),
    "ST-GCN": (
        "Training epoch: {n}\n\tMean training loss: {x}.\nEval epoch: {n}\n\tMean test loss of 63 batches: {v}.",
        None,
    ),
    "Chinese": ("第{n}/40轮 训练损失: {x} 验证损失: {v}", 40),
    "Chinese in full": ("-----第 {n} 轮训练开始-----\n训练集上的Loss：{x}\n整体测试集上的Loss：{v}", None),
    "Chinese labels": ("轮次：{n}/40，训练损失{x}，验证损失{v}，耗时：12秒", 40),
    "roles under a metric": ("Epoch {n} | loss: train {x}, val {v} | acc: train 0.5, val 0.4", None),
    "roles after a metric": ("Epoch {n} loss (train): {x}, loss (val): {v}", None),
    "a pair": ("Epoch {n} train/val loss: {x}/{v}", None),
    "circumstances": ("Loss after epoch {n}: {x}\nLoss on the validation set is {v}", None),
    "sections": ("Epoch {n}/9\nTraining...\n  Loss: {x}\nRunning Validation...\n  Accuracy: 0.5\n  Loss: {v}", 9),
    "arrows": ("Epoch {n} => train loss -> {x}; val loss -> {v}", None),
    "MXNet": ("INFO:root:Epoch[{n}] Train-cross-entropy={x}\nINFO:root:Epoch[{n}] Validation-cross-entropy={v}", None),
    "Open MPI": ("[1,0]<stdout>:Epoch {n}: loss {x} val_loss {v}", None),
    "a rank before it": ("[0] Epoch {n}: loss {x} val_loss {v}", None),
    "ESPnet": (
        "[gpu1] 2024-03-01 10:00:0{n},1 (trainer:272) INFO: {n}/35epoch started. Estimated time to finish: 1 day\n"
        "[gpu1] 2024-03-01 10:00:0{n},2 (trainer:338) INFO: {n}epoch results: [train] iter_time=0.01, loss={x}, "
        "time=9 minutes and 3.1 seconds, total_count=100, [valid] loss={v}, acc=0.5, [att_plot] time=3 seconds",
        35,
    ),
    "initials": ("==> [E{n:03}/060] tr_loss {x} | va_loss {v} | 12.3s", 60),
    "Flair": ("EPOCH {n} done: loss {x} - lr: 0.1\nDEV : loss {v} - f1-score (micro avg)  0.5", None),
    "AllenNLP": (
        "INFO - allennlp.training.trainer - Epoch {n}/39\n"
        "INFO - allennlp.training.trainer -          Training |  Validation\n"
        "INFO - allennlp.training.trainer - loss   |     {x}  |     {v}",
        39,
    ),
    "a timed heading": ("Epoch: {n:02} | Time: 0m 12s\n\tTrain Loss: {x}\n\t Val. Loss: {v}\ntorch test 1.2.3", None),
    "no spaces": ("epoch{n} loss{x} val_loss{v}", None),
    "fastai": (CHATTER + "epoch     train_loss  valid_loss  accuracy  time    \n{n}   {x}   {v}   0.5   00:12", None),
    "a table with bars": (CHATTER + "| Epoch | Train Loss | Val Loss |\n|---|---|---|\n| {n} | {x} | {v} |", None),
}


@pytest.mark.parametrize(("template", "plan"), BY_EPOCH.values(), ids=BY_EPOCH)
def test_epochs(log, template, plan):
    run = log(thrice(template))
    assert (curve(run.training_loss), curve(run.validation_loss)) == (LOSSES, VALIDATION)
    assert run.training_loss.unit == "epoch"
    assert run.facts.epochs == plan


BY_STEP = {
    "brackets": ("[{s:3}/100] train_loss: {x} valid_loss: {v}", 100),
    "XGBoost": ("[{s}]\ttrain-rmse:{x}\tvalid-rmse:{v}", None),
    "XGBoost's own names": ("[10:00:0{n}] [{s}]\tvalidation_0-mlogloss:{x}\tvalidation_1-mlogloss:{v}", None),
    "XGBoost cv": ("[{s}]\ttrain-rmse:{x}+0.01\ttest-rmse:{v}+0.02", None),
    "LightGBM": (
        "[LightGBM] [Info] Start training from score 0.5\n[{s}]\ttraining's l2: {x}\tvalid_1's l2: {v}",
        None,
    ),
    "LightGBM's own names": ("[{s}]\tvalid_0's binary_logloss: {x}\tvalid_1's binary_logloss: {v}", None),
    "LightGBM cv": ("[{s}]\tcv_agg's train l2: {x} + 0.01\tcv_agg's valid l2: {v} + 0.02", None),
    "CatBoost": ("{s}:\tlearn: {x}\ttest: {v}\tbest: 0.1 (7)\ttotal: 52.1ms\tremaining: 4.2s", None),
    "MaxText": (
        "completed step: {s}, seconds: 0.31, TFLOP/s/device: 52.1, total_weights: 8192, loss: {x}, "
        "main_model_loss: 1.0, mtp_loss: 0.2\nCompleted eval step: 1, loss=9.0\n"
        "eval metrics after step: {s}, loss={v}, total_weights=75264.0",
        None,
    ),
    "older MaxText": ("completed step: {s}, seconds: 0.3, loss: {x}\naverage loss after step={s}: eval_loss={v}", None),
    "Caffe": (
        "I0101 10:00:00.123456  411 solver.cpp:330] Iteration {s}, Testing net (#0)\n"
        "I0101 10:00:00.123456  411 solver.cpp:397]     Test net output #1: loss = {v} (* 1 = {v} loss)\n"
        "I0101 10:00:00.123456  411 solver.cpp:218] Iteration {s} (9.1 iter/s, 1.1s/10 iters), loss = {x}",
        None,
    ),
    "OpenNMT": (
        "[2024-03-01 10:00:0{n},123 INFO] Step {s}/ 5000; acc: 9.1; xent: {x}; lr: 0.001; 900/950 tok/s;  12 sec\n"
        "[2024-03-01 10:00:0{n},123 INFO] Validation perplexity: {v}",
        5000,
    ),
    "LitGPT": (
        "Epoch 1 | iter {s} step {n} | loss train: {x}, val: 9.000 | iter time: 88.10 ms (step)\n"
        "iter {s}: val loss {v}, val time: 912.50 ms",
        None,
    ),
    "Sockeye": ("[INFO:sockeye.training] E=1 B={s}\ts/sec=700.0\tppl={x}\nCheckpoint [{n}]\tValidation-ppl={v}", None),
    "PaddleSeg": (
        "[TRAIN] epoch: {n}, iter: {s}/500, loss: {x}, lr: 0.01, batch_cost: 0.31, reader_cost: 0.01 | ETA 00:10:00\n"
        "[EVAL] #Images: 76 mIoU: 0.5 loss: {v}",
        500,
    ),
    "Marian": (
        "Ep. 1 : Up. {s} : Sen. 51,234 : Cost {x} : Time 81.20s : 9100.11 words/s : L.r. 3.0e-04\n"
        "[valid] Ep. 1 : Up. {s} : cross-entropy : {v} : new best",
        None,
    ),
    "Estimator": (
        "INFO:tensorflow:loss = {x}, step = {s} (2.421 sec)\n"
        "INFO:tensorflow:Saving dict for global step {s}: accuracy = 0.5, global_step = {s}, loss = {v}",
        None,
    ),
    "Flax examples": ("Step... ({s} | Loss: {x}, Learning Rate: 0.0003)\nStep... ({s} | Eval Loss: {v})", None),
    "mmseg": ("Iter(train) [{s}/500]  loss: {x}\nIter(val) [250/250]    loss: {v}  mIoU: 41.2", 500),
    "a step as a heading": ("Step {s}\n  train loss: {x}\n  val loss: {v}", None),
    "an evaluation as a heading": ("Evaluating at step {s}\nval loss {v}\nstep {s} loss {x}", None),
    "after so many steps": ("Training loss after {s} steps: {x}\nValidation loss after {s} steps: {v}", None),
}


@pytest.mark.parametrize(("template", "plan"), BY_STEP.values(), ids=BY_STEP)
def test_steps(log, template, plan):
    run = log(thrice(template))
    assert (curve(run.training_loss), curve(run.validation_loss)) == (BY_TENS, VALIDATION_BY_TENS)
    assert run.facts.steps == plan


def box(*rows):
    return "\n".join(["-" * 30, *(f"| {name:<20} | {value:<8} |" for name, value in rows), "-" * 30])


NAMED = {
    "step {s} top-1: {x} top-5: 99.0": "top-1",
    "step {s} top-1: {x}\nstep {s} top-5: 99.0": "top-1",
    "step {s} Top 1 Accuracy: {x}%": "Top 1 Accuracy",
    "step {s} rouge-1 {x} rouge-2 0.1": "rouge-1",
    "step {s} mAP@0.5:0.95: {x}": "mAP@0.5:0.95",
    "step {s} Acc (%): {x}": "Acc",
    "step:{s} - val-core/toy/reward/mean@1:{x} - actor/pg_loss:0.1": "val-core/toy/reward/mean@1",
    "step {s} lossD: {x} lossG: 0.1": "lossD",
    "step {s} Loss D: {x} Loss G: 0.1": "Loss D",
    "step {s} val_chamfer: {x}\nloss 0.5": "val_chamfer",
    "[0/5][{s}/1583]\tLoss_D: {x}\tLoss_G: 0.1\tD(x): 0.5\tD(G(z)): 0.4 / 0.1": "Loss_D",
    "[Epoch 0/200] [Batch {s}/938] [D loss: {x}] [G loss: 0.1]": "D loss",
    "(epoch: 1, iters: {s}, time: 0.5, data: 0.1) D_A: 0.2 G_A: 0.4 cycle_A: {x} ": "loss_cycle_A",
    " {s}: 9.0, {x} avg loss, 0.001000 rate, 2.0 seconds, 64 images": "avg loss",
    " {s}: 9.0, {x} avg, 0.001000 rate, 2.0 seconds, 64 images": "avg loss",
    "step {s}: {x} loss, 0.5 accuracy": "loss",
    "Iteration {s}, loss = {x}\nValidation score: 0.8": "loss",
    "Cost after iteration {s}: {x}": "Cost",
    "Training loss (for one batch) at step {s}: {x}": "Training loss",
    "step {s}\nAccuracy of the network on the 10000 test images: {x} %\nAccuracy of plane : 9.0 %": "val Accuracy",
    "Epoch:  {n}0%|##  | {s}/100 [00:01<00:09, 9.5it/s, loss={x}]": "loss",
    "loss {x}:  {n}0%|##  | {s}/100 [00:01<00:09, 9.5it/s]": "loss",
    "训练次数：{s}，Loss：{x}": "Loss",
    "global_step={s}, episodic_return=[{x}]": "episodic_return",
    "Episode {s}\tsteps: 200\tAverage reward: {x}": "Average reward",
    "[epoch:  0, iter: {s}, lr:(2.0e-04,)] [eta: 2:03:04, time (data): 0.2 (0.1)] l_pix: {x:.4e} ": "loss_pix",
    "step {s} mAP_0.5: {x} mAP_0.5:0.95: 0.1": "mAP_0.5",
    "step {s} avg_reward(100): {x}": "avg_reward",
    "Eval num_timesteps={s}, episode_reward={x} +/- 3.20": "val episode_reward",
    "1epoch:train:1-{s}batch: iter_time=0.01, loss={x}, optim0_lr0=1e-05": "loss",
    box(("rollout/", ""), ("   ep_rew_mean", "{x}"), ("time/", ""), ("   total_timesteps", "{s}")).replace(
        "{x}     ", "{x:<8}"
    ): "rollout/ep_rew_mean",
    box(("grad_norm", "0.1"), ("loss", "{x}"), ("step", "{s}")): "loss",
}


@pytest.mark.parametrize(("template", "name"), NAMED.items())
def test_names_and_their_places(log, template, name):
    assert points(log(thrice(template)))[name] == BY_TENS


def test_digits_in_names_survive_a_template(log):
    run = log("".join(f"step {step} top-1: 1.{step}\nstep {step} top-5: 5.{step}\n" for step in range(1, 10)))
    assert [series.value[-1] for series in map(run.find, ("top-1", "top-5"))] == [1.9, 5.9]


def test_thousands_written_with_a_letter(log):
    run = log("step 900/2k loss 3.5\nstep 1k/2k loss 2.5\nstep 1.1k/2k loss 2.25\n")
    assert (points(run), run.facts.steps) == ({"loss": {900: 3.5, 1000: 2.5, 1100: 2.25}}, 2000)


@pytest.mark.parametrize("template", ["[{s}/391] loss: {x}", "Epoch {n} step 10/20 loss {x}", "batch {s}/391 loss {x}"])
def test_the_length_of_an_epoch_is_no_plan(log, template):
    assert log(thrice(template)).facts.steps is None


def test_bare_roles_stay_guesses(log):
    run = log(thrice("Run: 01, Epoch: {n:02}, Loss: {x}, Train: 70.5%, Valid: {v}%") + "Highest Valid: 9.0\n")
    assert run.metric.name == "Loss"
    assert points(run)["Valid"] == VALIDATION
    assert is_guess("Valid")


def test_cocos_summary_gives_its_main_figure_and_no_threshold(log):
    line = " Average Precision  (AP) @[ IoU=%-9s | area=   all | maxDets=100 ] = %s\n"
    run = log(thrice("step {s} loss {x}\n" + line % ("0.50:0.95", "{v}") + line % ("0.50", "0.9")))
    assert points(run) == {"loss": BY_TENS, "val coco_mAP": VALIDATION_BY_TENS}


def test_cyclegan_is_a_game(log):
    run = log(thrice("(epoch: 1, iters: {s}, time: 0.5, data: 0.1) D_A: 0.2 G_A: 0.4 cycle_A: {x} "))
    assert game_of(tuple(run.series), validates=False) == "GAN"


def test_the_summary_of_deit_is_validation(log):
    run = log(
        thrice(
            "Epoch: [{n}]  [ 0/20]  eta: 0:10:00  lr: 0.0001  loss: 9.0 (9.0)  time: 0.3  max mem: 812\n"
            "Epoch: [{n}]  [19/20]  eta: 0:00:00  lr: 0.0001  loss: {x} (7.0)  time: 0.3  max mem: 812\n"
            "Test:  [0/4]  eta: 0:00:10  loss: 8.0 (8.0)  acc1: 1.0 (1.0)\n* Acc@1 10.0 Acc@5 30.0 loss {v}"
        )
    )
    assert run.training_loss.value.tolist() == [9.0, 3.5, 9.0, 2.5, 9.0, 2.25]
    assert curve(run.validation_loss) == VALIDATION


def test_a_table_row_that_heads_a_bar_counts_when_the_bar_is_full(log):
    header = "      Epoch    GPU_mem   box_loss   cls_loss  Instances       Size\n"
    row = "      {n}/100      2.1G      %s      1.0         40        640: %s|##| 8/8 [00:01<00:00]"
    run = log(CHATTER + thrice(header + row % ("9.0", " 50%") + "\r" + row % ("{x}", "100%")))
    assert (points(run)["box_loss"], run.facts.epochs) == (LOSSES, 100)


@pytest.mark.parametrize(
    "ending", ["Early stopping, best iteration is:\n[10]\tvalid_0's l2: 3.5\n", "[30]\tvalid_0's l2: 2.25\n"]
)
def test_a_round_that_is_printed_again_is_no_new_fit(log, ending):
    assert points(log(thrice("[{s}]\tvalid_0's l2: {x}") + ending)) == {"valid_0's l2": BY_TENS}
