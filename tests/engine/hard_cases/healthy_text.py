"""Healthy runs that look like failures, logged as console text or JSON lines."""

import numpy as np

from tests.engine.hard_cases.kit import (
    carried,
    case,
    console,
    cosine,
    every,
    fade,
    flat,
    half_cosine,
    jitter,
    json_lines,
    noisy,
    ramp,
    steps,
)


@case
def link_prediction_percentages(r):
    """A graph benchmark script prints Hits@50 as bare Train, Valid and Test percentages."""
    e = steps(400, 5)
    loss = noisy(r, 0.05 + 1.4 / e**0.45, 0.015)
    hits = 62 - 55 / (1 + e / 90)
    line = "Run: 01, Epoch: {:02d}, Loss: {:.4f}, Train: {:.2f}%, Valid: {:.2f}%, Test: {:.2f}%"
    scores = (jitter(r, 1.4 * hits, 0.4), jitter(r, hits, 0.5), jitter(r, 0.88 * hits, 0.6))
    return console(line, e, loss, *scores, safe_until=0.7, never="diverged")


@case
def phone_errors_fall_while_ctc_loss_climbs(r):
    """A SpeechBrain recipe grows overconfident: validation loss rises from epoch 9, and the phone errors fall."""
    e = steps(50)
    train = noisy(r, 0.05 + 2.4 / e**0.9, 0.02)
    valid = noisy(r, 0.48 + 1.1 * np.exp(-e / 2.2) + 0.005 * e, 0.012)
    errors = jitter(r, 11 + 22 / e**0.45 - 0.04 * e, 0.1)
    line = "epoch: {}, lr: 3.00e-04 - train loss: {:.2e} - valid loss: {:.2e}, valid PER: {:.2f}"
    return console(line, e, train, valid, errors, config={"number_of_epochs": 50}, safe_until=0.75)


@case
def diffusion_loss_is_flat_while_fid_falls(r):
    """A denoiser's loss is noise after a few thousand steps, but its samples keep getting better."""
    s = steps(400_000, 500)
    columns = {
        "step": s,
        "loss": noisy(r, 0.031 + 0.2 * np.exp(-s / 1500), 0.09),
        "lr": flat(s, 2e-4),
        "fid_10k": every(s, 10_000, noisy(r, 3 + 90 / (s / 10_000) ** 0.75, 0.02)),
    }
    return json_lines(columns, config={"max_steps": 400_000, "lr_scheduler": "constant"}, safe_until=0.8)


@case
def self_distillation_with_ramped_weight_decay(r):
    """DINO-style training: the loss rises while teacher temperature and weight decay ramp, then falls for good."""
    e = steps(300)
    loss = 6.2 + 4.5 * np.exp(-e / 4) + 1.6 * ramp(e, 8, 50) - 4.4 * ramp(e, 50, 300) ** 1.1
    columns = {
        "epoch": e,
        "train_loss": noisy(r, loss, 0.004),
        "train_lr": cosine(e, 10, 5e-4) + 1e-6,
        "train_wd": 0.4 - 0.36 * half_cosine(e / 300),
        "teacher_temp": 0.04 + 0.03 * ramp(e, 0, 50),
    }
    return json_lines(columns, config={"epochs": 300, "warmup_teacher_temp_epochs": 50})


@case
def overflow_until_the_loss_scale_settles(r):
    """Half precision overflows for the first 11 steps and twice later; the scaler halves and training goes on."""
    s = steps(1200)
    overflow = (s <= 11) | ((s >= 500) & (s < 504)) | ((s >= 801) & (s < 803))
    loss = np.where(overflow, np.nan, noisy(r, 2.6 + 22 / (s + 8) ** 0.42, 0.015))
    norm = np.where(overflow, np.inf, noisy(r, flat(s, 1.1), 0.2))
    scale = 2.0 ** (24 - np.cumsum(overflow))
    line = "step {}/1200 | loss {:.4f} | grad_norm {:.3f} | loss_scale {:.0f}"
    return console(line, s, loss, norm, scale, safe_until=0.8, also_at=(502, 503, 504, 802))


@case
def stable_phase_before_the_cooldown(r):
    """Warmup-stable-decay in Transformers: max_steps overrides the epochs, and the cooldown brings the gain."""
    s = steps(24_000, 40)
    cooled = ramp(s, 19_200, 24_000)
    loss = 2.75 + 60 / (s + 60) ** 0.62 - 0.22 * cooled
    columns = {
        "step": s,
        "epoch": s / 4000,
        "loss": noisy(r, loss, 0.012),
        "learning_rate": 1e-3 * ramp(s, 0, 400) * (1 - cooled),
        "eval_loss": every(s, 800, noisy(r, loss + 0.04, 0.002)),
    }
    config = {
        "num_train_epochs": 3.0,
        "max_steps": 24_000,
        "lr_scheduler_type": "warmup_stable_decay",
        "lr_scheduler_kwargs": {"num_decay_steps": 4800},
    }
    return json_lines(columns, config=config, safe_until=0.92)


@case
def restarts_named_only_in_the_config(r):
    """Five equal cosine cycles, each ending lower than the last, with no rate in the log."""
    e = steps(125)
    rate = half_cosine((e - 1) % 25 / 25)
    train = noisy(r, 0.1 + 1.6 / e**0.5 + 0.3 * rate, 0.015)
    valid = noisy(r, 0.25 + 1.9 / e**0.42 + 0.28 * rate, 0.02)
    config = {"epochs": 125, "scheduler": {"name": "CosineAnnealingWarmRestarts", "T_0": 25, "T_mult": 1}}
    line = "Epoch [{}/125] train_loss={:.4f} val_loss={:.4f}"
    return console(line, e, train, valid, config=config, safe_until=0.78, also_at=(27, 31, 35, 53, 57, 79))


@case
def seconds_per_phase_named_train_and_valid(r):
    """A script times each phase as Train and Valid; a busy server slows it down while it learns."""
    e = steps(70)
    slowdown = 1 + 1.5 * ramp(e, 12, 30)
    times = (noisy(r, 41 * slowdown, 0.03), noisy(r, 5.2 * slowdown, 0.05))
    line = "[Epoch {:3d}/70] loss {:.4f} | Train: {:.1f} sec | Valid: {:.1f} sec"
    return console(line, e, noisy(r, 0.2 + 2.1 / e**0.55, 0.012), *times, safe_until=0.8, never="diverged")


@case
def chrf_rises_past_the_best_loss(r):
    """A low-resource translator overfits in loss from step 6,000, while chrF gains six more points."""
    s = steps(40_000, 200)
    columns = {
        "step": s,
        "loss": noisy(r, 0.9 + 4 / (1 + s / 2000), 0.02),
        "dev_loss": every(s, 1000, noisy(r, 2.7 + 2.5 * np.exp(-s / 1300) + s / 60_000, 0.004)),
        "dev_chrf": every(s, 1000, jitter(r, 38 - 26 * np.exp(-s / 1800) + 9 * (s / s[-1]) ** 0.8, 0.1)),
    }
    return json_lines(columns, safe_until=0.7)


@case
def pose_error_falls_under_an_odd_name(r):
    """A pose model's validation likelihood worsens with overconfidence while its joint error in millimetres falls."""
    e = steps(80)
    train = noisy(r, 0.3 + 2 / e**0.6, 0.01)
    valid = noisy(r, 1.1 + 1.5 * np.exp(-e / 3) + 0.007 * e, 0.015)
    error = noisy(r, 38 + 80 / e**0.38, 0.006)
    line = "Epoch {} | train_loss: {:.4f} | val_loss: {:.4f} | val_mpjpe: {:.2f}"
    return console(line, e, train, valid, error, config={"max_epochs": 80}, safe_until=0.7)


@case
def dpo_preference_accuracy_outlasts_its_loss(r):
    """DPO: rewards of both answers fall and the held-out loss turns up, but preference accuracy still rises."""
    s = steps(2400, 10)
    x = s / s[-1]
    columns = {
        "step": s,
        "loss": noisy(r, 0.25 + 0.443 * np.exp(-3 * x), 0.08),
        "rewards/chosen": jitter(r, -2.2 * x, 0.1),
        "rewards/rejected": jitter(r, -4.6 * x, 0.15),
        "eval_loss": every(s, 60, noisy(r, 0.56 + 0.13 * np.exp(-14 * x) + 0.06 * x, 0.004)),
        "eval_rewards/accuracies": every(s, 60, jitter(r, 0.55 + 0.23 * x**0.55, 0.003)),
    }
    config = {"max_steps": 2400, "beta": 0.1, "metric_for_best_model": "eval_rewards/accuracies"}
    return json_lines(columns, config=config, safe_until=0.8)


@case
def data_mix_moves_away_from_code(r):
    """Pretraining shifts from code to web text, whose loss is higher; the held-out loss falls throughout."""
    s = steps(50_000, 100)
    code = np.where(s <= 18_000, 0.6, 0.15)
    base = 2.1 + 45 / (s + 100) ** 0.4
    columns = {
        "step": s,
        "train/loss": noisy(r, base * (1 - 0.5 * code), 0.008),
        "data/code_fraction": code,
        "optim/lr": cosine(s, 1000, 6e-4),
        "eval/loss": every(s, 5000, noisy(r, base + 0.05, 0.001)),
    }
    return json_lines(columns, config={"max_steps": 50_000}, safe_until=0.7, never="diverged")


@case
def physics_network_switches_to_lbfgs(r):
    """A PINN stalls under Adam, and the planned switch to L-BFGS gains two orders of magnitude."""
    n = steps(15_000, 100)
    adam = 2e-3 + 0.8 / (1 + n / 150) ** 1.9
    loss = adam * 10 ** (-2.3 * ramp(n, 10_000, 15_000) ** 0.7)
    loss = noisy(r, loss, np.where(n <= 10_000, 0.3, 0.01))
    optimiser = np.where(n <= 10_000, "Adam", "L-BFGS")
    config = {"iterations": 15_000, "adam_iterations": 10_000, "lbfgs_iterations": 5000}
    line = "Iter {} ({}), Loss: {:.3e}, Loss_pde: {:.3e}, Loss_bc: {:.3e}"
    return console(line, n, optimiser, loss, 0.8 * loss, 0.2 * loss, config=config)


@case
def two_spikes_in_an_unplanned_run(r):
    """A language model with no config spikes twice, once nearly to its starting loss, and heals both times."""
    s = steps(12_000, 20)
    loss = noisy(r, 2.3 + 40 / (s + 60) ** 0.42 + 4.5 * fade(s, 2600, 220) + 1.4 * fade(s, 6400, 120), 0.012)
    norm = noisy(r, 0.5 + 30 * fade(s, 2600, 40) + 9 * fade(s, 6400, 30), 0.15)
    line = "iteration {:6d} | lm loss: {:.6E} | grad norm: {:.3f} |"
    return console(line, s, loss, norm, safe_until=0.7, also_at=(130, 132, 135, 145, 321, 324, 330))


@case
def stale_validation_starts_at_a_sentinel(r):
    """A progress line repeats the last validation loss, which is 999 until the first check."""
    s = steps(9000, 15)
    level = 0.4 + 12 / (s + 30) ** 0.4
    shown = carried(s, 1500, noisy(r, level + 0.06, 0.002), first=999.0)
    line = "step={} loss={:.4f} val_loss={:.4f}"
    return console(line, s, noisy(r, level, 0.05), shown, safe_until=0.7)


@case
def soft_actor_critic_losses_run_both_ways(r):
    """SAC's actor loss falls to minus hundreds and its Q losses grow, just as they should when returns rise."""
    s = steps(1_000_000, 5000)
    x = s / s[-1]
    columns = {
        "global_step": s,
        "losses/qf1_loss": noisy(r, 0.6 + 60 * x, 0.35),
        "losses/actor_loss": jitter(r, -8 - 620 * x**0.8, 4),
        "losses/alpha_loss": jitter(r, flat(s, 0), 0.05),
        "charts/episodic_return": jitter(r, -250 + 9500 * x**0.6, 280),
    }
    return json_lines(columns, config={"total_timesteps": 1_000_000}, safe_until=0.75)


@case
def wasserstein_critic_and_generator_wander(r):
    """WGAN-GP prints a negative critic loss that climbs toward zero and a generator loss that drifts up."""
    n = steps(60_000, 200)
    critic = jitter(r, -1.2 - 14 / (1 + n / 5000), 0.3)
    generator = 2 + n / 2500 + np.cumsum(r.normal(0, 0.3, len(n)))
    line = "[iter {}/60000] [D loss: {:.4f}] [G loss: {:.4f}] [GP: {:.4f}]"
    return console(line, n, critic, generator, noisy(r, flat(n, 0.06), 0.3), never="diverged")


@case
def prompt_search_logs_its_bill_as_cost(r):
    """A prompt optimiser logs the dollars spent so far as cost, beside a rising score."""
    n = steps(90)
    columns = {
        "iteration": n,
        "cost": np.cumsum(noisy(r, flat(n, 0.42), 0.3)),
        "val_score": jitter(r, 0.38 + 0.4 * (n / 90) ** 0.5, 0.008),
    }
    return json_lines(columns, safe_until=0.75, never="diverged")


@case
def speaker_error_rate_falls_as_the_margin_grows(r):
    """Speaker verification ramps its angular margin, which triples the loss while the equal error rate falls."""
    e = steps(150)
    margin = 0.2 * ramp(e, 20, 45)
    loss = noisy(r, (0.15 + 5 / e**0.8) + 11 * margin * (1 - 0.6 * ramp(e, 45, 150)), 0.015)
    errors = noisy(r, 0.6 + 9 / e**0.55, 0.02)
    line = "Epoch {}, Loss {:.4f}, Margin {:.3f}, Val EER {:.3f}%"
    return console(line, e, loss, margin, errors, config={"num_epochs": 150}, safe_until=0.75)


@case
def progressive_resizing_with_stronger_augmentation(r):
    """Each larger image size comes with stronger augmentation, so the training loss steps up four times."""
    e = steps(100)
    stage = (e - 1) // 20
    loss = 1.6 + 3.5 / e**0.7 + 0.42 * stage - 0.016 * (e - 1) + 0.25 * (stage > 0) * np.exp(-((e - 1) % 20) / 3)
    line = "epoch {}/100 img_size {} train_loss {:.4f}"
    return console(line, e, 128 + 32 * stage, noisy(r, loss, 0.004), config={"epochs": 100})


@case
def context_is_extended_and_the_rate_rewarmed(r):
    """After one cosine decay, a second stage at eight times the context jumps in loss and then sets a new best."""
    s = steps(14_000, 25)
    later = s > 10_000
    first = 2.3 + 30 / (s + 50) ** 0.45 - 0.12 * ramp(s, 0, 10_000)
    second = 2.62 + 1.8 * fade(s, 10_025, 260) - 0.2 * ramp(s, 10_000, 14_000)
    first_rate = 3e-4 * ramp(s, 0, 300) * (0.1 + 0.9 * half_cosine(ramp(s, 300, 10_000)))
    second_rate = 8e-5 * ramp(s, 10_000, 10_200) * half_cosine(ramp(s, 10_200, 14_000))
    columns = {
        "step": s,
        "loss": noisy(r, np.where(later, second, first), 0.008),
        "lr": np.where(later, second_rate, first_rate),
        "context_length": np.where(later, 32_768, 4096),
    }
    config = {"max_steps": 14_000, "context_extension": {"start_step": 10_000, "length": 32_768}}
    return json_lines(columns, config=config, also_at=(402, 405, 408, 415))


@case
def wandb_counter_outruns_the_configs_steps(r):
    """W&B's _step counts three log calls per update, so it passes max_steps long before the cooldown comes."""
    update = steps(3000, 10)
    loss = 1.45 + 9 / (update + 20) ** 0.55 - 0.2 * ramp(update, 2400, 3000)
    columns = {
        "_step": 3 * update,
        "_runtime": 1.7 * update,
        "train/global_step": update,
        "train/loss": noisy(r, loss, 0.02),
        "train/learning_rate": 5e-4 * ramp(update, 0, 100) * (1 - ramp(update, 2400, 3000)),
    }
    return json_lines(columns, config={"max_steps": 3000, "lr_scheduler_type": "warmup_stable_decay"})


@case
def zero_initialised_meter_with_slow_momentum(r):
    """The printed loss is an uncorrected running average, so it climbs from zero before it shows the real fall."""
    s = steps(1500)
    average = [0.0]
    for value in noisy(r, 0.4 + 6 / (s + 10) ** 0.35, 0.15):
        average.append(0.99 * average[-1] + 0.01 * value)
    return console("step {}/1500 avg_loss: {:.4f}", s, average[1:], safe_until=0.8, also_at=(75, 125, 175))


@case
def validation_starts_after_a_third(r):
    """A medical segmenter skips validation for 100 epochs and logs its initial zeros meanwhile."""
    e = steps(300)
    begun = e > 100
    columns = {
        "epoch": e,
        "train_loss": noisy(r, 0.06 + 0.9 / (1 + e / 25) ** 0.8, 0.03),
        "val_loss": begun * noisy(r, 0.12 + 0.9 / (1 + e / 25) ** 0.75, 0.015),
        "val_dice": begun * jitter(r, 0.92 - 0.9 / (1 + e / 25) ** 0.8, 0.004),
    }
    return json_lines(columns, config={"max_epochs": 300, "val_begin": 101}, safe_until=0.8)


@case
def batches_with_every_label_masked(r):
    """Truncation leaves some batches with no target tokens: their loss is NaN, in bursts, and does no harm."""
    s = steps(900)
    empty = (r.random(len(s)) < 0.06) | ((s >= 206) & (s <= 211))
    level = 0.7 + 3.5 / (s + 5) ** 0.35
    columns = {
        "step": s,
        "loss": np.where(empty, np.nan, noisy(r, level, 0.1)),
        "eval_loss": every(s, 50, noisy(r, level + 0.03, 0.002)),
    }
    return json_lines(columns, config={"max_steps": 900}, safe_until=0.7, also_at=(208, 211))


@case
def dqn_waits_for_its_buffer_then_its_loss_grows(r):
    """DQN prints NaN until learning starts, and then a TD loss that grows with the values it has learned."""
    episode = steps(2000, 5)
    learned = ramp(episode, 200, 2000)
    loss = np.where(episode <= 200, np.nan, noisy(r, 0.004 + 0.4 * learned, 0.3))
    score = jitter(r, 1.2 + 70 * learned**1.2, 0.2 + 3 * learned)
    epsilon = 1 - 0.95 * ramp(episode, 0, 1000)
    line = "Episode {} | avg_score: {:.2f} | td_loss: {:.5f} | epsilon: {:.3f}"
    return console(line, episode, score, loss, epsilon, config={"num_episodes": 2000, "env": {"max_steps": 200}})


@case
def grpo_loss_rises_from_zero(r):
    """GRPO's loss is its KL penalty, so it starts at exactly zero and rises while the reward improves."""
    s = steps(800, 2)
    divergence = noisy(r, 0.25 * ramp(s, 10, 800), 0.2)
    columns = {
        "step": s,
        "loss": np.round(0.04 * divergence, 4),
        "kl": divergence,
        "reward": jitter(r, 0.25 + 1.5 * (s / 800) ** 0.7, 0.12),
        "completion_length": noisy(r, 180 + 0.3 * s, 0.08),
    }
    return json_lines(columns, config={"max_steps": 800, "beta": 0.04}, safe_until=0.8, never="diverged")
