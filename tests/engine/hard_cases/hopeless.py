"""Hopeless runs that are easy to miss."""

import numpy as np

from tests.engine.hard_cases.kit import (
    carried,
    case,
    console,
    cosine,
    every,
    fade,
    flat,
    jitter,
    json_lines,
    linear,
    noisy,
    ramp,
    steps,
    table,
)


@case
def keras_turns_nan_and_accuracy_freezes(r):
    """A Keras model's weights turn NaN at epoch 15, and it predicts one class from then on."""
    e = steps(60)
    alive = e < 15
    loss = np.where(alive, noisy(r, 0.3 + 1.3 / e**0.6, 0.02), np.nan)
    accuracy = np.where(alive, jitter(r, 0.9 - 0.5 / e**0.6, 0.004), 0.1428)
    lines = "Epoch {}/60\n313/313 - 21s - loss: {:.4f} - accuracy: {:.4f} - val_loss: {:.4f} - val_accuracy: {:.4f}"
    columns = (e, loss, accuracy, noisy(r, 1.1 * loss, 0.02), accuracy - 0.01)
    return console(lines, *columns, safe_until=0.24, stop_by=0.44, never="improving")


@case
def lora_memorises_in_epoch_stairs(r):
    """LoRA on a small set: the training loss drops and validation jumps at each epoch after the second."""
    s = steps(3000, 10)
    epoch = (s - 1) // 300
    valid = 1.02 + 0.7 * np.exp(-s / 110) + 0.09 * np.maximum(epoch - 1, 0)
    columns = {
        "step": s,
        "loss": noisy(r, 1.05 * 0.72**epoch + 0.7 * np.exp(-s / 90), 0.06),
        "learning_rate": cosine(s, 60, 2e-4),
        "eval_loss": every(s, 50, noisy(r, valid, 0.005)),
    }
    config = {"max_steps": 3000, "lr_scheduler_type": "cosine", "lora_r": 16}
    return json_lines(columns, config=config, safe_until=0.12, stop_by=0.61, never="improving")


@case
def binary_classifier_never_leaves_a_coin_toss(r):
    """Labels were shuffled apart from their inputs: the loss stays at ln 2 and the AUC at one half."""
    e = steps(80)
    train = jitter(r, 0.6932 + 0.02 * np.exp(-e / 0.8), 0.0003)
    columns = (e, train, jitter(r, flat(e, 0.6933), 0.0004), jitter(r, flat(e, 0.5), 0.006))
    line = "epoch {}/80 | train loss {:.4f} | val loss {:.4f} | val auc {:.4f}"
    return console(line, *columns, safe_until=0, stop_by=0.64, never="improving")


@case
def vae_explodes_while_its_weight_ramps(r):
    """A VAE's log-variance runs away during the KL warm-up; no ramp explains a loss of 1e12."""
    e = steps(120)
    beta = ramp(e, 0, 80)
    blast = 10 ** (11 * ramp(e, 30, 38))
    recon = noisy(r, (95 + 120 / e**0.8) * blast**0.4, 0.01)
    kl = noisy(r, (20 + 30 * np.exp(-e / 8)) * blast, 0.03)
    columns = {"epoch": e, "loss": recon + beta * kl, "recon_loss": recon, "kl_loss": kl, "kl_weight": beta}
    return table(columns, config={"epochs": 120}, safe_until=0.25, stop_by=0.41, never="improving")


@case
def translation_collapses_to_word_frequencies(r):
    """A post-norm transformer collapses just after its peak rate; BLEU is zero and stays there."""
    s = steps(60_000, 100)
    alive = s < 9000
    loss = np.where(alive, 3.4 + 70 / (s + 100) ** 0.45, 9.6)
    columns = {
        "step": s,
        "train_loss": noisy(r, loss, 0.006),
        "lr": 2e-3 * np.minimum(s / 8000, (8000 / s) ** 0.5),
        "valid_loss": every(s, 1000, noisy(r, loss + 0.05, 0.003)),
        "valid_bleu": every(s, 1000, alive * noisy(r, 24 * s / (s + 5000), 0.02)),
    }
    return json_lines(columns, config={"max_steps": 60_000}, safe_until=0.15, stop_by=0.41, never="improving")


@case
def regressor_is_flat_through_a_linear_decay(r):
    """A small regressor reaches its noise floor early, and lowering the rate changes nothing."""
    e = steps(240)
    valid = 0.212 + 0.6 * np.exp(-e / 5)
    columns = {
        "epoch": e,
        "train_loss": noisy(r, valid - 0.01, 0.003),
        "val_loss": noisy(r, valid, 0.002),
        "val_mae": noisy(r, 0.8 * valid**0.5, 0.001),
        "lr": linear(e, 3, 1e-3),
    }
    config = {"epochs": 240, "lr_scheduler_type": "linear", "data": {"max_steps": 50}}
    return table(columns, config=config, safe_until=0.08, stop_by=0.84)


@case
def boosting_long_past_its_best_round(r):
    """XGBoost without early stopping: the held-out loss has risen steadily since about round 150."""
    n = np.arange(1500)
    train = 0.02 + 0.3 * np.exp(-n / 30) + 0.36 * np.exp(-n / 600)
    valid = jitter(r, 0.37 + 0.31 * np.exp(-n / 35) + 0.00011 * n, 0.0003)
    columns = {"iteration": n, "train_logloss": train, "valid_logloss": valid}
    return table(columns, config={"n_estimators": 1500}, safe_until=0.06, stop_by=0.51, never="improving")


@case
def physics_residual_overflows(r):
    """A PINN's residual runs away at iteration 3,000, overflows to inf and ends as NaN."""
    n = steps(20_000, 50)
    loss = noisy(r, (1e-3 + 2 / (1 + n / 100) ** 1.2) * 10 ** (36 * ramp(n, 3000, 3400)), 0.15)
    loss = np.where(n > 3500, np.nan, np.where(n > 3400, np.inf, loss))
    return console("It {:05d}: loss = {:.6e}", n, loss, safe_until=0.15, stop_by=0.27, never="improving")


@case
def detector_losses_turn_nan_and_map_is_zero(r):
    """Half precision breaks a detector at epoch 41: all losses are NaN and mAP is zero from then on."""
    e = steps(200)
    alive = e <= 40
    columns = {
        "epoch": e,
        "train/box_loss": np.where(alive, noisy(r, 1.0 + 1 / e**0.4, 0.008), np.nan),
        "train/cls_loss": np.where(alive, noisy(r, 0.6 + 3 / e**0.55, 0.01), np.nan),
        "metrics/mAP50-95(B)": alive * noisy(r, 0.5 * e / (e + 10), 0.02),
        "val/box_loss": np.where(alive, noisy(r, 1.1 + 1 / e**0.4, 0.012), np.nan),
        "lr/pg0": linear(e, 3, 0.01) + 1e-4,
    }
    return table(columns, file="results.csv", config={"epochs": 200}, safe_until=0.2, stop_by=0.34, never="improving")


@case
def gan_blows_up_in_both_players(r):
    """An unclipped critic runs off to 1e13 and FID jumps to that of noise; being a GAN excuses none of it."""
    s = steps(100_000, 250)
    blast = 10 ** (13 * ramp(s, 30_000, 36_000))
    fid = np.where(s <= 30_000, 22 + 300 / (1 + s / 3000), 440)
    columns = {
        "step": s,
        "loss_d": -noisy(r, 1.5 * blast, 0.2),
        "loss_g": noisy(r, 2.5 * blast, 0.2),
        "fid": every(s, 2500, noisy(r, fid, 0.02)),
    }
    return table(columns, config={"max_steps": 100_000}, safe_until=0.3, stop_by=0.54, never="improving")


@case
def thousand_classes_at_chance(r):
    """A rate far too high killed the network at once: ln 1000 and 0.1% top-1 for the whole cosine plan."""
    e = steps(90)
    columns = {
        "epoch": e,
        "train_loss": jitter(r, 6.912 + 0.4 * (e == 1), 0.001),
        "eval_loss": jitter(r, flat(e, 6.91), 0.001),
        "eval_top1": flat(e, 0.1),
        "eval_top5": flat(e, 0.5),
        "lr": cosine(e, 1, 4.0),
    }
    config = {"epochs": 90, "sched": "cosine", "num_classes": 1000}
    return table(columns, file="summary.csv", config=config, safe_until=0, stop_by=0.61, never="improving")


@case
def fine_tune_predicts_the_majority_class(r):
    """A large encoder degenerates at once: noisy loss at the class entropy, constant accuracy, zero correlation."""
    s = steps(5000, 25)
    columns = {
        "step": s,
        "loss": noisy(r, flat(s, 0.615), 0.035),
        "learning_rate": linear(s, 100, 1e-4),
        "eval_loss": every(s, 250, noisy(r, flat(s, 0.619), 0.003)),
        "eval_accuracy": every(s, 250, flat(s, 0.6913)),
        "eval_matthews_correlation": every(s, 250, flat(s, 0)),
    }
    config = {"max_steps": 5000, "num_train_epochs": 3, "lr_scheduler_type": "linear"}
    return json_lines(columns, config=config, safe_until=0, stop_by=0.71, never="improving")


@case
def speech_overfits_in_errors_too(r):
    """A speech fine-tune on two hours of audio: WER bottomed out near epoch 10 and has risen with the loss since."""
    e = steps(80)
    train = noisy(r, 0.003 + 1.1 * np.exp(-e / 6), 0.04)
    valid = noisy(r, 0.42 + 0.7 * np.exp(-e / 2) + 0.35 * (1 - np.exp(-e / 40)), 0.01)
    errors = jitter(r, 27 + 30 * np.exp(-e / 2.2) + 0.09 * e, 0.2)
    line = "epoch: {} - train loss: {:.2e} - valid loss: {:.2e}, valid WER: {:.2f}"
    config = {"number_of_epochs": 80}
    return console(line, e, train, valid, errors, config=config, safe_until=0.1, stop_by=0.57, never="improving")


@case
def loss_creeps_up_and_never_turns(r):
    """Attention logits grow unchecked: with nothing else changed, the losses climb to twice their best and stay."""
    s = steps(40_000, 100)
    level = 2.6 + 35 / (s + 80) ** 0.45 + 3.8 * ramp(s, 9000, 20_000) ** 1.3
    columns = {
        "step": s,
        "loss": noisy(r, level, 0.012),
        "val_loss": every(s, 1000, noisy(r, level + 0.03, 0.004)),
        "grad_norm": noisy(r, 0.6 * 10 ** (3 * ramp(s, 9000, 20_000)), 0.3),
        "lr": cosine(s, 500, 3e-3),
    }
    return table(columns, config={"max_steps": 40_000}, safe_until=0.22, stop_by=0.57, never="improving")


@case
def autoencoder_is_done_after_every_rate_cut(r):
    """ReduceLROnPlateau has cut the rate to its floor by epoch 75, and nothing has moved since epoch 35."""
    e = steps(300)
    valid = 0.0412 + 0.12 * np.exp(-e / 5)
    rate = 1e-3 * 0.1 ** np.searchsorted([38, 50, 62, 74], e)
    line = "Epoch {}/300 - loss: {:.5f} - val_loss: {:.5f} - lr: {:.1e}"
    columns = (e, noisy(r, valid - 0.002, 0.002), noisy(r, valid, 0.004 * (rate / 1e-3) ** 0.25), rate)
    return console(line, *columns, safe_until=0.07, stop_by=0.61)


@case
def policy_collapses_and_stays_down(r):
    """GRPO's policy collapses at step 300: no reward, no entropy and so no gradient to bring it back."""
    s = steps(1200, 4)
    alive = 1 - ramp(s, 290, 320)
    columns = {
        "step": s,
        "loss": alive * jitter(r, flat(s, 0.002), 0.01),
        "reward": alive * jitter(r, 0.2 + 0.5 * s / (s + 200), 0.03),
        "reward_std": alive * noisy(r, flat(s, 0.3), 0.1),
        "entropy": 0.001 + alive * noisy(r, flat(s, 0.6), 0.05),
    }
    return json_lines(columns, config={"max_steps": 1200}, safe_until=0.24, stop_by=0.67, never="improving")


@case
def short_run_overfits_from_the_third_epoch(r):
    """Twenty epochs of a text classifier: validation loss triples and F1 sinks after epoch 3."""
    e = steps(20)
    columns = {
        "epoch": e,
        "train_loss": noisy(r, 0.004 + 0.9 * np.exp(-e / 2.2), 0.05),
        "val_loss": noisy(r, 0.2 + 0.7 * np.exp(-e / 0.9) + 0.05 * e, 0.02),
        "val_f1": jitter(r, 0.89 - 0.25 * np.exp(-e / 0.8) - 0.003 * e, 0.0015),
    }
    return table(columns, config={"epochs": 20}, safe_until=0.2, stop_by=0.82, never="improving")


@case
def nan_behind_a_carried_validation_loss(r):
    """The weights are NaN from step 2,100, but the line still repeats the last good validation loss."""
    s = steps(10_000, 20)
    level = 1.1 + 14 / (s + 30) ** 0.45
    loss = np.where(s >= 2100, np.nan, noisy(r, level, 0.03))
    shown = carried(np.minimum(s, 2020), 200, level + 0.05, first=4.2)
    line = "step {}/10000 loss {:.4f} val_loss {:.4f}"
    return console(line, s, loss, shown, safe_until=0.21, stop_by=0.31, never="improving")


@case
def forecaster_explodes_from_the_start(r):
    """Unscaled inputs and plain SGD: the squared error grows by orders of magnitude from the first epoch."""
    e = steps(50)
    error = noisy(r, 350 * 10 ** np.minimum(0.9 * e, 28), 0.3)
    columns = {"epoch": e, "loss": error, "mae": 0.8 * error**0.5, "val_loss": noisy(r, 3 * error, 0.2)}
    return table(columns, safe_until=0, stop_by=0.41, never="improving")


@case
def flow_likelihood_runs_off_downward(r):
    """A normalising flow finds a numerical hole: its loss dives to minus 1e15, and validation is rare."""
    s = steps(30_000, 100)
    loss = np.where(s < 9000, noisy(r, 3.2 + 20 / s**0.45, 0.006), -(10 ** (15 * ramp(s, 9000, 12_000))))
    loss = noisy(r, loss, 0.004)
    columns = {"step": s, "train_nll": loss, "val_nll": every(s, 6000, 0.02 + np.abs(loss))}
    return json_lines(columns, config={"max_steps": 30_000}, safe_until=0.3, stop_by=0.54, never="improving")


@case
def q_values_explode_and_the_return_dies(r):
    """Offline Q-learning overestimates without bound: the critic loss hits 1e14 and the return falls to nothing."""
    s = steps(500_000, 2500)
    blast = 10 ** (14 * ramp(s, 100_000, 170_000))
    returns = 2400 * s / (s + 60_000) * (1 - ramp(s, 100_000, 125_000))
    columns = {
        "step": s,
        "critic_loss": noisy(r, 4 * blast, 0.25),
        "actor_loss": -noisy(r, 90 * blast**0.5, 0.05),
        "eval_return": every(s, 5000, noisy(r, returns + 6, 0.1)),
    }
    return table(columns, config={"max_steps": 500_000}, safe_until=0.2, stop_by=0.51, never="improving")


@case
def contrastive_embeddings_collapsed_at_once(r):
    """Every embedding is the same, so InfoNCE sits at ln 256 and retrieval at chance through the whole decay."""
    s = steps(16_000, 50)
    columns = {
        "step": s,
        "loss": jitter(r, 5.5452 + 0.2 * np.exp(-s / 60), 0.0002),
        "lr": cosine(s, 300, 5e-3),
        "val_recall_at_1": every(s, 1000, r.integers(0, 3, len(s)) / 1000),
    }
    config = {"max_steps": 16_000, "batch_size": 256}
    return json_lines(columns, config=config, safe_until=0, stop_by=0.64, never="improving")


@case
def optimiser_holds_no_parameters(r):
    """The optimiser was built on another copy of the model: noisy training loss, and validation never moves."""
    e = steps(40)
    columns = (e, noisy(r, flat(e, 3.66), 0.004), flat(e, 3.6581), flat(e, 2.71))
    line = "Epoch {}/40: Train Loss: {:.4f}, Val Loss: {:.4f}, Val Acc: {:.2f}%"
    return console(line, *columns, safe_until=0, stop_by=0.66, never="improving")


@case
def spike_heals_only_to_a_far_worse_level(r):
    """A spike falls back for a few hundred steps, and then the loss sits at twice its best for good."""
    s = steps(30_000, 50)
    loss = np.where(s < 6000, 2.4 + 32 / (s + 50) ** 0.45, 6.4 + 4 * fade(s, 6000, 150))
    line = "iter {}: loss {:.4f}, lr {:.2e}, time {:.2f}ms"
    columns = (s, noisy(r, loss, 0.012), cosine(s, 500, 1e-3), noisy(r, flat(s, 310), 0.02))
    return console(line, *columns, config={"max_iters": 30_000}, safe_until=0.2, stop_by=0.44, never="improving")


@case
def character_model_memorises_a_small_text(r):
    """A character GPT on one megabyte of text: validation is best near step 1,700 of 10,000 and climbs after."""
    s = steps(10_000, 100)
    train = noisy(r, 0.2 + 1.3 * np.exp(-s / 4000) + 1.4 * np.exp(-s / 300), 0.005)
    valid = noisy(r, 1.44 + 1.4 * np.exp(-s / 380) + 0.9 * ramp(s, 1500, 10_000) ** 1.1, 0.004)
    config = {"max_iters": 10_000, "lr_decay_iters": 10_000, "eval_iters": 200}
    line = "step {}: train loss {:.4f}, val loss {:.4f}"
    return console(line, s, train, valid, config=config, safe_until=0.13, stop_by=0.57, never="improving")


@case
def click_model_peaks_early_in_auc(r):
    """A click model's embeddings overfit from the second pass: log loss rises and AUC falls at each one."""
    s = steps(80_000, 1000)
    passes = (s - 1) // 10_000
    early = np.exp(-s / 2500)
    columns = {
        "step": s,
        "train_logloss": noisy(r, 0.445 + 0.06 * early - 0.03 * passes, 0.003),
        "val_logloss": noisy(r, 0.447 + 0.06 * early + 0.022 * passes, 0.001),
        "val_auc": jitter(r, 0.806 - 0.06 * early - 0.011 * passes, 0.0004),
    }
    return table(columns, config={"max_steps": 80_000}, safe_until=0.09, stop_by=0.61, never="improving")


@case
def scene_fit_is_flat_through_an_exponential_decay(r):
    """A small radiance field reaches its capacity early; a hundredfold decay moves neither loss nor PSNR."""
    s = steps(200_000, 500)
    error = 0.0021 + 0.02 * np.exp(-s / 3500)
    columns = {
        "step": s,
        "train_loss": noisy(r, error, 0.02),
        "lr": 1e-2 * 0.01 ** (s / s[-1]),
        "val_loss": every(s, 5000, noisy(r, 1.2 * error, 0.002)),
        "val_psnr": every(s, 5000, jitter(r, -10 * np.log10(1.2 * error), 0.008)),
    }
    config = {"max_steps": 200_000, "scheduler": {"type": "exponential", "lr_final": 1e-4}}
    return table(columns, config=config, safe_until=0.07, stop_by=0.81)
