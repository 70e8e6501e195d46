"""One plain example of each kind of misjudgement."""

import numpy as np

from tests.engine.hard_cases.kit import Case, case, every, noisy, rise, steps


def table(columns, planned=True, **more) -> Case:
    """The first column is the axis. None is an empty cell."""
    axis, steps = next(iter(columns.items()))
    rows = (",".join("" if v is None else f"{v:.6g}" for v in row) for row in zip(*columns.values(), strict=True))
    config = {"epochs" if axis == "epoch" else "max_steps": int(steps[-1])} if planned else {}
    return Case([",".join(columns), *rows], config=config, **more)


def console(lines, **more) -> Case:
    return Case(list(lines), "train.log", **more)


def language_model(s):
    return 2.2 + 30 / (s + 40) ** 0.45


def cosine(s, warm_up, peak=3e-4):
    decay = 0.1 + 0.45 * (1 + np.cos(np.pi * (s - warm_up) / (s[-1] - warm_up)))
    return peak * np.where(s < warm_up, s / warm_up, decay)


# The series is not what its name suggests.


@case
def accuracies_named_train_and_val(r):
    return console(
        f"Epoch: {e:03d}, Loss: {noisy(r, 0.3 + 3 / e**0.5, 0.02):.4f}, Train: {1 - 0.6 / e**0.7:.4f}, "
        f"Val: {0.85 - 0.5 / e**0.7 + r.normal(0, 0.003):.4f}, Test: {0.84 - 0.5 / e**0.7:.4f}"
        for e in steps(200)
    )


@case
def seconds_named_train(r):
    return console(
        f"Epoch {e}/60 train: {1.2 + e / 20:.1f}s loss: {noisy(r, 0.3 + 3 / e**0.5, 0.02):.4f}" for e in steps(60)
    )


@case
def objective_that_rises(r):
    s = steps(200)
    return table({"step": s, "objective": noisy(r, 10 - 9 / (1 + s / 40), 0.01)}, safe_until=0.7)


@case
def money_named_cost(r):
    s = steps(100)
    return table({"step": s, "tokens": 1000 * s, "cost": s / 2}, planned=False, safe_until=1.1, is_a_run=False)


@case
def chosen_metric_rises(r):
    s = steps(80)
    columns = {"step": s, "win_rate": 0.9 - 0.8 / s**0.3 + r.normal(0, 0.002, 80)}
    return table(columns, options=("--metric", "win_rate"), safe_until=0.7)


@case
def reward_passes_one(r):
    s = steps(300)
    columns = {"step": s, "reward": 5 - 4.95 * np.exp(-s / 200) + r.normal(0, 0.02, 300)}
    return table(columns, options=("--metric", "reward", "--target", "3.5"), safe_until=0.7)


@case
def gan_under_other_names(r):
    e = steps(200)
    return table({"epoch": e, "gloss": noisy(r, 1 + e / 60, 0.1), "dloss": noisy(r, 0.4 + 1 / e, 0.1)})


@case
def q_learning_with_score(r):
    s = steps(500)
    return table({"step": s, "loss": noisy(r, 0.01 + s / 1000, 0.2), "score": noisy(r, 10 + s / 3, 0.2)})


# Validation loss creeps up while what the owner cares about still improves.


def quality_improves(r, name, start, end):
    s = steps(10_000, 250)
    x = s / s[-1]
    return table(
        {
            "step": s,
            "loss": noisy(r, 0.8 * np.exp(-5 * x) + 0.002, 0.05),
            "eval_loss": noisy(r, 0.25 + 0.3 * np.exp(-15 * x) + 0.15 * x, 0.01),
            name: noisy(r, end + (start - end) * np.exp(-2.5 * x), 0.005),
        },
        safe_until=0.8,
    )


@case
def word_error_rate_falls(r):
    return quality_improves(r, "eval_wer", 35, 15)


@case
def exact_match_rises(r):
    return quality_improves(r, "eval_exact_match", 50, 80)


@case
def bare_accuracy_rises(r):
    return quality_improves(r, "accuracy", 0.6, 0.9)


@case
def unknown_validation_measure_falls(r):
    return quality_improves(r, "val_chamfer", 8, 4)


# The loss rises on purpose, or for a while.


@case
def warm_restarts(r):
    e, starts = steps(150), np.array([0, 10, 30, 70])
    cycle = np.searchsorted(starts, e - 1, "right") - 1
    rate = (1 + np.cos(np.pi * (e - 1 - starts[cycle]) / (10 * 2.0**cycle))) / 2
    return table(
        {
            "epoch": e,
            "train_loss": noisy(r, 0.9 / e**0.8 + 0.02 + 0.35 * rate, 0.02),
            "val_loss": noisy(r, 0.15 + 1.2 / e**0.7 + 0.35 * rate, 0.04),
            "lr": 0.05 * rate + 1e-5,
        }
    )


@case
def kl_weight_ramps_up(r):
    e = steps(100)
    beta = np.minimum(e / 50, 1)
    recon, kl = 70 + 90 / e + 12 * beta - 0.08 * e, 22 + 50 * np.exp(-5 * beta)
    return table({"epoch": e, "loss": noisy(r, recon + beta * kl, 0.003), "recon": recon, "kl": kl, "beta": beta})


@case
def curriculum(r):
    s = steps(19_950, 50)
    stage = s // 5000
    return table({"step": s, "loss": noisy(r, 0.5 + 0.3 * stage + 1.2 / (1 + s % 5000 / 300) ** 0.7, 0.02)})


@case
def second_phase_with_another_loss(r):
    first = (f"[pretrain] epoch {e} loss {noisy(r, 0.03 + 0.3 / e**0.5, 0.02):.4f}" for e in range(1, 31))
    second = (f"[finetune] epoch {e + 30} loss {noisy(r, 0.3 + 3 / e**0.5, 0.02):.4f}" for e in range(1, 60))
    return console([*first, *second])


@case
def spike_that_heals(r):
    s = steps(20_000, 10)
    spike = (s >= 3000) * 4 * np.exp(-np.maximum(s - 3000, 0) / 300)
    return table({"step": s, "loss": noisy(r, language_model(s) + spike, 0.01), "lr": cosine(s, 200)})


@case
def step_decay_not_logged(r):
    e = steps(200)
    drops = (e > 100) * 1 + (e > 150)
    return table(
        {
            "epoch": e,
            "train_loss": noisy(r, np.choose(drops, [0.32, 0.06, 0.01]) + 1.6 * np.exp(-e / 6), 0.02),
            "val_loss": noisy(r, np.choose(drops, [0.52, 0.25, 0.22]) + 1.3 * np.exp(-e / 6), 0.08 / (1 + 3 * drops)),
        },
        safe_until=0.77,
    )


@case
def slow_start(r):
    s = steps(10_000, 20)
    return table({"step": s, "loss": noisy(r, 0.05 + 0.643 * rise((4000 - s) / 250), 0.005)}, safe_until=0.55)


# An early value is a placeholder, or no real best.


@case
def first_loss_is_zero(r):
    s = np.arange(0, 10_001, 50)
    return table({"step": s, "loss": noisy(r, language_model(s), 0.01) * (s > 0)}, planned=False)


@case
def running_average_starts_at_zero(r):
    s, average = steps(2000), [0.0]
    for value in noisy(r, language_model(5 * s), 0.02):
        average.append(0.98 * average[-1] + 0.02 * value)
    return table({"step": s, "loss": average[1:]})


@case
def batch_norm_validation_lags(r):
    e = steps(100)
    caught_up = rise((e - 22) / 2.5)
    return table(
        {
            "epoch": e,
            "loss": noisy(r, 0.05 + 1.2 / e**0.6, 0.04),
            "val_loss": noisy(r, (0.7 + 0.12 * e) * (1 - caught_up) + caught_up * (0.15 + 4 / e), 0.04),
            "val_accuracy": np.round(0.5 + 0.44 * caught_up * (e > 14), 3),
        },
        planned=False,
        safe_until=0.6,
    )


@case
def validation_is_switched_off(r):
    e = steps(100)
    columns = {"epoch": e, "train_loss": noisy(r, 0.1 + 2 / e**0.6, 0.01), "val_loss": 0.4 * (e == 100)}
    return table(columns, options=("--tolerance", "1%"), safe_until=0.8)


@case
def validation_is_carried_forward(r):
    s = steps(10_000, 10)
    columns = {"step": s, "loss": noisy(r, language_model(s), 0.02), "val_loss": language_model(s // 1000 * 1000)}
    return table(columns, options=("--tolerance", "1%"), safe_until=0.7)


# NaN that does no harm.


@case
def three_skipped_batches(r):
    s = steps(1500)
    loss = np.where((s >= 300) & (s < 303), np.nan, noisy(r, language_model(4 * s), 0.02))
    return table({"step": s, "loss": loss}, also_at=(302, 303, 304))


@case
def nan_until_the_buffer_fills(r):
    s = steps(300)
    loss = np.where(s < 25, np.nan, noisy(r, 1 + s / 100, 0.2))
    return table({"step": s, "critic_loss": loss, "episode_reward": noisy(r, 10.0 + s, 0.1)})


@case
def nan_epoch_means_while_validation_improves(r):
    e = steps(100)
    loss = np.where((e > 40) & (e < 50), np.nan, noisy(r, 0.1 + 2 / e**0.6, 0.01))
    return table({"epoch": e, "train_loss": loss, "val_loss": noisy(r, 0.3 + 2 / e**0.5, 0.002)})


# Hopeless runs.


def goes_wrong(r, after, stop_by=0.35, never="improving", **extra):
    """A language model that is healthy for the first quarter."""
    s = steps(20_000, 50)
    loss = np.where(s < 5000, noisy(r, language_model(s), 0.01), after(s))
    columns = {"step": s, "loss": loss, "lr": cosine(s, 200)} | {name: make(s, loss) for name, make in extra.items()}
    return table(columns, safe_until=0.25, stop_by=stop_by, never=never)


def explodes(s):
    return 3 * 10 ** np.minimum((s - 5000) / 200, 9.0)


@case
def nan_for_good(r):
    return goes_wrong(r, lambda s: np.nan, stop_by=0.31)


@case
def back_to_chance(r):
    return goes_wrong(r, lambda s: noisy(r, np.full(len(s), 7.5), 0.003), stop_by=0.41)


@case
def explodes_with_rare_validation(r):
    return goes_wrong(r, explodes, val_loss=lambda s, loss: every(s, 2500, loss))


@case
def explodes_in_adversarial_training(r):
    return goes_wrong(r, explodes, adv_loss=lambda s, loss: 1.2 * loss)


@case
def runs_off_to_minus_infinity(r):
    return goes_wrong(r, lambda s: -(10 ** np.minimum((s - 5000) / 300, 30.0)), stop_by=0.6)


@case
def stuck_at_chance(r):
    e = steps(200)
    flat = np.full(200, 2.303)
    columns = {"epoch": e, "loss": noisy(r, flat, 5e-4), "val_loss": noisy(r, flat, 5e-4), "val_acc": flat / 23.03}
    return table(columns, safe_until=0, stop_by=0.61)


@case
def flat_through_a_cosine_decay(r):
    s = steps(20_000, 50)
    columns = {"step": s, "loss": noisy(r, 1 + 2 * np.exp(-s / 600), 0.01), "lr": cosine(s, 200)}
    return table(columns, safe_until=0.12, stop_by=0.81)


@case
def overfits_in_loss_and_accuracy(r):
    e = steps(100)
    return table(
        {
            "epoch": e,
            "loss": noisy(r, np.exp(-e / 12) + 0.002, 0.03),
            "val_loss": noisy(r, 0.3 + 0.7 * np.exp(-e / 4) + 0.008 * e, 0.03),
            "val_acc": 0.85 - 0.3 * np.exp(-e / 3) - 0.0002 * e + r.normal(0, 0.004, 100),
        },
        safe_until=0.14,
        stop_by=0.51,
    )
