"""Healthy runs that look like failures, logged as tables."""

import numpy as np

from tests.engine.hard_cases.kit import (
    case,
    every,
    fade,
    flat,
    half_cosine,
    jitter,
    linear,
    noisy,
    ramp,
    rise,
    steps,
    table,
)


@case
def separation_gain_in_decibels(r):
    """Speech separation, watched by a score that climbs from below zero while the loss turns negative."""
    e = steps(120)
    gain = 19 - 24 / (1 + e / 4) ** 0.6
    columns = {"epoch": e, "train_loss": jitter(r, -1.08 * gain, 0.05), "sisdri": jitter(r, gain, 0.08)}
    return table(columns, config={"epochs": 120}, options=("--metric", "sisdri"), safe_until=0.7, never="diverged")


@case
def one_cycle_hump(r):
    """A one-cycle classifier gets worse as the rate nears its peak, and far better as it comes down."""
    e = steps(40)
    rate = np.where(e <= 12, 1 - 0.96 * half_cosine(e / 12), half_cosine(ramp(e, 12, 40)))
    valid = noisy(r, 0.24 + 0.8 * np.exp(-e / 1.6) + 0.55 * rate, 0.02 + 0.05 * rate)
    columns = {
        "epoch": e,
        "train_loss": noisy(r, 0.06 + 1.2 / e**0.9 + 0.4 * rate, 0.015),
        "valid_loss": valid,
        "error_rate": noisy(r, 0.3 * valid, 0.02),
        "lr": 0.4 * rate + 1e-6,
    }
    return table(columns, config={"epochs": 40, "scheduler": "OneCycleLR", "max_lr": 0.4}, safe_until=0.88)


@case
def gradual_magnitude_pruning(r):
    """A trained network is pruned to 90% on a cubic schedule, so its dense best is no yardstick."""
    s = steps(30_000, 250)
    sparsity = 0.9 * (1 - (1 - ramp(s, 4000, 18_000)) ** 3)
    damage = 0.5 * sparsity**3 * (1 - 0.7 * ramp(s, 15_000, 30_000) ** 0.8)
    valid = 0.36 + 0.3 * np.exp(-s / 900) + damage
    columns = {
        "step": s,
        "loss": noisy(r, valid - 0.12, 0.04),
        "eval_loss": noisy(r, valid, 0.01),
        "eval_f1": jitter(r, 98 - 26 * valid, 0.15),
        "sparsity": sparsity,
    }
    return table(columns, config={"max_steps": 30_000, "final_sparsity": 0.9}, safe_until=0.85)


@case
def averaged_weights_validate_at_chance_for_long(r):
    """Validation uses a slow average of the weights, which stays at chance while the training loss falls."""
    e = steps(150)
    caught_up = rise((e - 34) / 3.5)
    columns = {
        "epoch": e,
        "train_loss": noisy(r, 1.6 + 3.1 / (1 + e / 14) ** 0.8, 0.006),
        "eval_loss": noisy(r, (4.61 + 0.006 * e) * (1 - caught_up) + caught_up * (0.6 + 45 / (e + 10)), 0.004),
        "eval_top1": np.round(noisy(r, 1 + caught_up * (85 - 900 / (e + 10)), 0.004), 2),
    }
    config = {"epochs": 150, "model_ema": True, "model_ema_decay": 0.9999, "num_classes": 100}
    return table(columns, config=config, safe_until=0.75)


@case
def minus_one_between_validations(r):
    """A segmentation script validates every tenth epoch and writes -1 on the other rows."""
    e = steps(160)
    columns = {
        "epoch": e,
        "train_loss": noisy(r, 0.08 + 1.1 / e**0.45, 0.02),
        "val_loss": every(e, 10, noisy(r, 0.14 + 1.2 / e**0.42, 0.008), otherwise=-1),
        "val_miou": every(e, 10, jitter(r, 0.84 - 0.9 / e**0.42, 0.002), otherwise=-1),
    }
    return table(columns, config={"epochs": 160}, safe_until=0.7)


@case
def ppo_value_loss_grows_with_the_returns(r):
    """Stable-Baselines3's progress file: every loss drifts upward while the episode reward climbs."""
    s = steps(1_024_000, 4096)
    reward = -110 + 420 * (s / s[-1]) ** 0.75
    value = noisy(r, 8 + 130 * s / s[-1], 0.3)
    columns = {
        "time/total_timesteps": s,
        "rollout/ep_rew_mean": jitter(r, reward, 7),
        "train/loss": noisy(r, 0.5 * value, 0.3),
        "train/value_loss": value,
        "train/policy_gradient_loss": jitter(r, flat(s, -0.008), 0.003),
        "train/entropy_loss": jitter(r, -5.6 + 2.5 * s / s[-1], 0.02),
    }
    config = {"total_timesteps": 1_024_000, "n_steps": 2048, "env": {"max_steps": 1600}}
    return table(columns, file="progress.csv", config=config, safe_until=0.8)


@case
def evidence_bound_climbs_through_zero(r):
    """A Gaussian process maximises its ELBO, which starts negative and ends positive."""
    n = steps(3000, 20)
    bound = jitter(r, 900 - 2600 / (1 + n / 350) ** 0.8, 9)
    return table({"iter": n, "elbo": bound, "lengthscale": 0.7 + n / 4000}, safe_until=0.7, never="diverged")


@case
def chosen_score_with_a_target_above_one(r):
    """A captioning model's CIDEr is still under 1, and well on its way to the target of 1.1."""
    e = steps(60)
    columns = {
        "epoch": e,
        "xe_loss": noisy(r, 1.9 + 2 / e**0.5, 0.004),
        "cider": jitter(r, 1.5 - 1.25 / (1 + e / 14), 0.005),
    }
    options = ("--metric", "cider", "--target", "1.1")
    return table(columns, config={"epochs": 60}, options=options, safe_until=0.48, never="target_unreachable")


@case
def triangular_cyclic_rate(r):
    """A triangular cyclic rate makes the loss swing, and each trough is lower than the last."""
    s = steps(16_000, 40)
    rate = 1 - np.abs(s % 3200 / 1600 - 1)
    level = 0.2 + 14 / (s + 100) ** 0.42 + 0.25 * rate
    columns = {
        "step": s,
        "train_loss": noisy(r, level, 0.05),
        "val_loss": every(s, 200, noisy(r, level + 0.1, 0.015)),
        "lr": 1e-3 + 0.05 * rate,
    }
    return table(columns, safe_until=0.78)


@case
def backbone_is_unfrozen(r):
    """A head trains to a plateau for 12 epochs; unfreezing throws the loss up, and it then ends far lower."""
    e = steps(45)
    since = np.maximum(e - 13, 0)
    valid = np.where(e <= 12, 0.62 + 1.0 * np.exp(-e / 3.5), 0.28 + 1.25 / (1 + since / 5) ** 1.1)
    columns = {
        "epoch": e,
        "loss": noisy(r, 0.85 * valid, 0.02),
        "val_loss": noisy(r, valid, 0.025),
        "trainable_params": np.where(e <= 12, 20_490, 4_028_038),
    }
    return table(columns, config={"epochs": 45, "freeze_epochs": 12}, safe_until=0.8, also_at=(15, 16, 18))


@case
def five_folds_under_one_counter(r):
    """Cross-validation logs five fresh models one after another; the second is not the first diverging."""
    s = steps(100)
    fold = (s - 1) // 20
    e = (s - 1) % 20 + 1
    floor = np.choose(fold, [0.28, 0.35, 0.31, 0.37, 0.3])
    columns = {
        "step": s,
        "fold": fold,
        "train_loss": noisy(r, 0.1 + 1.2 / e**0.7, 0.02),
        "val_loss": noisy(r, floor + 1.0 / e**0.7, 0.015),
    }
    return table(columns, config={"n_folds": 5, "epochs": 20})


@case
def reduce_on_plateau_has_cuts_to_come(r):
    """ReduceLROnPlateau waits ten flat epochs before each cut, and each cut pays."""
    e = steps(100)
    first = (e > 34) * (1 - fade(e, 34, 1.5))
    second = (e > 56) * (1 - fade(e, 56, 1.5))
    valid = 0.6 + 1.1 * np.exp(-e / 4.5) - 0.15 * first - 0.05 * second
    columns = {
        "epoch": e,
        "loss": noisy(r, 0.8 * valid, 0.01),
        "val_loss": noisy(r, valid, 0.015),
        "learning_rate": 1e-2 * 0.2 ** np.searchsorted([34, 56, 74, 86], e),
    }
    config = {"epochs": 100, "scheduler": {"type": "ReduceLROnPlateau", "patience": 10, "factor": 0.2}}
    return table(columns, config=config, safe_until=0.57)


@case
def detector_with_validation_off(r):
    """Ultralytics with val=False writes zeros for every validation column until the last epoch."""
    e = steps(120)
    last = e == 120
    columns = {
        "epoch": e,
        "train/box_loss": noisy(r, 0.9 + 0.9 / e**0.4 - 0.002 * e - 0.06 * (e > 110), 0.006),
        "train/cls_loss": noisy(r, 0.55 + 2.4 / e**0.6 - 0.002 * e - 0.1 * (e > 110), 0.008),
        "metrics/mAP50(B)": 0.71 * last,
        "metrics/mAP50-95(B)": 0.49 * last,
        "val/box_loss": 1.08 * last,
        "val/cls_loss": 0.66 * last,
        "lr/pg0": linear(e, 3, 0.01) + 1e-4,
    }
    return table(columns, file="results.csv", config={"epochs": 120, "val": False, "close_mosaic": 10})


@case
def merged_frames_pad_with_nan(r):
    """Two pandas frames were merged, so each loss is NaN on the other's rows and validation is mostly NaN."""
    s = steps(6000, 10)
    level = 0.15 + 5 / (s + 20) ** 0.38
    columns = {
        "step": s,
        "train_loss": np.where(s % 400 == 0, np.nan, noisy(r, level, 0.07)),
        "val_loss": every(s, 400, noisy(r, level + 0.05, 0.004), otherwise=np.nan),
        "val_auroc": every(s, 400, jitter(r, 1.02 - 0.4 * level, 0.001), otherwise=np.nan),
    }
    return table(columns, config={"max_steps": 6000}, safe_until=0.75)


@case
def infinite_ctc_means_while_errors_fall(r):
    """Too-short utterances enter at epoch 13 and make each epoch's mean CTC loss inf; their steps are skipped."""
    e = steps(48)
    columns = {
        "epoch": e,
        "train_loss": np.where(e >= 13, np.inf, noisy(r, 20 + 160 / e**0.7, 0.02)),
        "valid_cer": noisy(r, 4 + 55 / e**0.65, 0.012),
        "valid_wer": noisy(r, 12 + 85 / e**0.5, 0.012),
    }
    return table(columns, config={"epochs": 48}, safe_until=0.8, never="diverged")


@case
def step_decay_with_decoy_lengths(r):
    """A ResNet idles before its listed milestones; the config's other lengths and flags belong to other things."""
    e = steps(90)
    drops = (e > 30) * 1 + (e > 60)
    valid = np.choose(drops, [1.9, 1.17, 1.0]) + 3.5 * np.exp(-e / 3.5) + 0.003 * (drops == 1) * (e - 30)
    columns = {
        "epoch": e,
        "train_loss": noisy(r, np.choose(drops, [2.0, 1.3, 1.0]) + 4 * np.exp(-e / 3.8), 0.003),
        "val_loss": noisy(r, valid, 0.025 / (1 + 2 * drops)),
    }
    config = {
        "teacher": {"epochs": 20, "finished": True},
        "linear_probe": {"epochs": 10},
        "train": {"epochs": 90, "scheduler": {"name": "MultiStepLR", "milestones": [30, 60], "gamma": 0.1}},
    }
    return table(columns, config=config, safe_until=0.68)


@case
def bare_train_and_test_columns_are_accuracies(r):
    """A home-made CSV has the loss beside bare train and test columns, which are accuracies out of 100."""
    e = steps(60)
    columns = {
        "epoch": e,
        "loss": noisy(r, 0.3 + 3.6 / e**0.5, 0.01),
        "train": jitter(r, 97 - 85 / e**0.45, 0.2),
        "test": jitter(r, 84 - 72 / e**0.42, 0.4),
    }
    return table(columns, safe_until=0.7, never="diverged")


@case
def chosen_codebook_use_rises(r):
    """A tokeniser's owner watches the share of its codebook in use, which grows as the loss falls."""
    s = steps(50_000, 500)
    columns = {
        "step": s,
        "loss": noisy(r, 0.05 + 4 / s**0.4, 0.02),
        "codebook_usage": jitter(r, 4 + 90 * s / (s + 25_000), 0.7),
    }
    return table(columns, options=("--metric", "codebook_usage"), safe_until=0.75, never="diverged")


@case
def panoptic_quality_rises_past_the_best_loss(r):
    """A mask transformer's validation loss climbs from epoch 12, as it usually does, while PQ keeps rising."""
    e = steps(100)
    columns = {
        "epoch": e,
        "train/loss": noisy(r, 9 + 45 / e**0.5, 0.008),
        "val/loss": noisy(r, 27 + 25 * np.exp(-e / 3) + 0.08 * e, 0.01),
        "val/PQ": jitter(r, 60 - 45 / e**0.33, 0.2),
    }
    return table(columns, config={"trainer": {"max_epochs": 100}}, safe_until=0.7)


@case
def fifteen_epochs_with_a_rising_kappa(r):
    """A short fastai grading run: validation loss turns up at epoch 4 while the kappa improves to the end."""
    e = np.arange(15)
    columns = {
        "epoch": e,
        "train_loss": noisy(r, 0.15 + 1.0 * np.exp(-e / 4), 0.02),
        "valid_loss": noisy(r, 0.58 + 0.4 * np.exp(-e / 1.1) + 0.02 * e, 0.015),
        "cohen_kappa_score": jitter(r, 0.64 + 0.22 * (e / 14) ** 0.7, 0.003),
    }
    return table(columns, file="history.csv", safe_until=0.85)


@case
def grokking_modular_addition(r):
    """A grokking study with strong weight decay: the norm shrinks and validation accuracy creeps, then jumps."""
    s = steps(30_000, 100)
    grokked = rise((s - 14_000) / 1100)
    valid = (4.7 + 14 * (1 - np.exp(-s / 600))) * (1 - 0.45 * ramp(s, 2000, 14_000)) * (1 - grokked) + 0.005
    columns = {
        "step": s,
        "train_loss": noisy(r, 1e-4 + 4.7 * np.exp(-s / 130), 0.05),
        "val_loss": noisy(r, valid, 0.01),
        "val_acc": noisy(r, 0.01 + 0.09 * ramp(s, 0, 12_000), 0.02) * (1 - grokked) + grokked,
        "weight_norm": 35 + 30 * np.exp(-s / 9000),
    }
    config = {"task": "modular_addition", "max_steps": 30_000, "weight_decay": 1.0}
    return table(columns, config=config, safe_until=0.58)


@case
def quantisation_begins_mid_run(r):
    """Fake quantisation drops to 8 and then to 4 bits; the loss jumps each time and works its way back."""
    e = steps(75)
    bits = np.choose((e > 15) * 1 + (e > 30), [32, 8, 4])
    damage = (bits == 8) * (0.03 + 0.12 * fade(e, 16, 6)) + (bits == 4) * (0.08 + 0.85 * fade(e, 31, 18))
    valid = 0.85 + 0.7 / e**0.7 + damage
    columns = {
        "epoch": e,
        "train_loss": noisy(r, 0.9 * valid, 0.008),
        "val_loss": noisy(r, valid, 0.01),
        "val_top1": jitter(r, 95 - 21 * valid, 0.15),
        "weight_bits": bits,
    }
    return table(columns, config={"epochs": 75}, safe_until=0.85)


@case
def vocoder_turns_its_discriminator_on(r):
    """A vocoder adds its adversarial terms at step 50,000: the total jumps for good while the mel error falls."""
    s = steps(200_000, 500)
    on = s > 50_000
    mel = 0.2 + 14 / (s + 500) ** 0.38
    adversarial = on * noisy(r, 7 + 3 * ramp(s, 50_000, 200_000), 0.06)
    columns = {
        "step": s,
        "loss": noisy(r, 15 * mel, 0.03) + adversarial,
        "disc_loss": on * noisy(r, flat(s, 2.5), 0.06),
        "val_mel_error": every(s, 5000, noisy(r, mel + 0.02, 0.005)),
    }
    config = {"train_max_steps": 200_000, "discriminator_train_start_steps": 50_000}
    return table(columns, config=config, safe_until=0.75)


@case
def three_timm_cycles_outlast_the_epochs(r):
    """timm's epochs is the length of one cycle; with lr_cycle_limit 3 the run restarts twice and ends lower."""
    e = np.arange(120)
    rate = 0.7 ** (e // 40) * half_cosine(e % 40 / 40)
    valid = 0.55 + 2.8 / (e + 1) ** 0.45 + 0.5 * rate
    columns = {
        "epoch": e,
        "train_loss": noisy(r, valid + 1.2, 0.004),
        "eval_loss": noisy(r, valid, 0.008 + 0.02 * rate),
        "eval_top1": jitter(r, 98 - 22 * valid, 0.15 + 0.5 * rate),
        "lr": 0.1 * rate + 1e-5,
    }
    config = {"epochs": 40, "sched": "cosine", "lr_cycle_limit": 3, "lr_cycle_decay": 0.7, "warmup_epochs": 0}
    return table(columns, file="summary.csv", config=config, safe_until=0.9, also_at=(43, 47, 50, 83, 87))


@case
def mosaic_goes_off_for_the_last_epochs(r):
    """YOLOX closes mosaic and adds an L1 term for 15 epochs: the total jumps, and AP makes its last gain."""
    e = steps(100)
    closed = e > 85
    extra = closed * noisy(r, 0.9 + 0.15 * fade(e, 86, 4), 0.01)
    precision = 0.46 * e / (e + 9) + 0.03 * closed * (1 - fade(e, 85, 4))
    columns = {
        "epoch": e,
        "total_loss": noisy(r, 3.6 + 7 / e**0.5 - 0.004 * e - 0.3 * closed, 0.01) + extra,
        "l1_loss": extra,
        "val/COCOAP50_95": jitter(r, precision, 0.0015),
    }
    config = {"max_epoch": 100, "no_aug_epochs": 15}
    return table(columns, config=config, safe_until=0.91, also_at=(88, 89, 91))


@case
def dcgan_prints_err_d_and_err_g(r):
    """A DCGAN's generator loss doubles as the discriminator sharpens, while its Inception score climbs."""
    e = steps(120)
    columns = {
        "epoch": e,
        "errD": noisy(r, 0.45 + 0.8 * np.exp(-e / 30), 0.12),
        "errG": noisy(r, 2 + 0.025 * e, 0.12),
        "inception_score": jitter(r, 2 + 5 * (e / 120) ** 0.45, 0.07),
    }
    return table(columns, config={"niter": 120}, safe_until=0.75, never="diverged")
