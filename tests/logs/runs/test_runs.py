"""From series and files to runs: which files are one run, which configs speak for it, and what a restart leaves."""

import json

import pytest

from aitkenwatch.logs import load
from tests.logs import writers
from tests.logs.writers import (
    csv,
    events,
    loss_at,
    notes,
    points,
    read,
    scalar,
    table,
    write,
)

EVENTS = "events.out.tfevents.1"
STEPS = range(1, 21)


def session(steps, began, scale=1, tag="loss"):
    """An event file whose clock starts `began` seconds in."""
    return b"".join(scalar(step, tag, loss_at(step, scale), began + at) for at, step in enumerate(steps))


def losses(steps, scale=1):
    return pytest.approx([loss_at(step, scale) for step in steps])


def test_a_sum_has_the_steps_that_all_its_parts_have(tmp_path):
    rows = [*([n, n, 10, ""] for n in STEPS), [21, 1, "", ""]]
    run = read(tmp_path / "a.csv", csv("step,kl_loss,recon_loss,val_kl_loss", rows))
    assert points(run)[run.metric.name] == {n: n + 10 for n in STEPS}


def test_parts_logged_at_other_steps_are_not_summed(tmp_path):
    run = read(tmp_path / "a.csv", csv("step,a_loss,b_loss", ([n, 1, 1 if n % 5 == 0 else ""] for n in STEPS)))
    assert list(run.series) == ["a_loss", "b_loss"]


def test_a_run_average_and_a_test_pass_are_not_the_curve(runs):
    closing = scalar(3, "train/train_loss", 9) + scalar(3, "train/train_runtime", 9) + scalar(3, "test/loss", 9)
    (run,) = runs({EVENTS: session([3], 0, tag="train/loss") + closing}).values()
    assert (run.metric.name, run.series["train/train_loss"].role, run.facts.finished) == ("train/loss", None, True)


@pytest.mark.parametrize(
    ("logs", "config", "plans"),
    [
        (["a/tensorboard/log.csv"], "a/args.json", [100]),
        (["2025-01-31/14-00-00/csv/log.csv"], "2025-01-31/14-00-00/.hydra/config.yaml", [100]),
        (["a/log.csv"], "a/.hydra/config.yaml", [100]),
        (["a.csv", "b.csv"], "config.yaml", [None, None]),
        (["a.csv", "b.csv"], "a.plan.json", [100, None]),
        (["a/log.csv"], "config.yaml", [None]),
    ],
)
def test_which_runs_a_config_speaks_for(runs, logs, config, plans):
    found = runs({config: '{"max_steps": 100}'} | {name: table(STEPS) for name in logs})
    assert [found[name].total_steps for name in sorted(found)] == plans


@pytest.mark.parametrize("folder_comes_first", [False, True])
def test_a_hidden_config_that_comes_after_the_log(tmp_path, folder_comes_first):
    write(tmp_path / "a/log.csv", table(STEPS))
    live = writers.watch(tmp_path)
    if folder_comes_first:
        (tmp_path / "a/.hydra").mkdir()
        writers.poll(live)
    write(tmp_path / "a/.hydra/config.yaml", "max_steps: 100")
    assert [run.total_steps for run in writers.poll(live).runs.values()] == [100]


def test_configs_that_disagree_give_no_plan(runs):
    run = runs({"a/log.csv": table(STEPS), "a/config.yaml": "max_steps: 90", "a/args.json": '{"max_steps": 70}'})["a"]
    assert run.total_steps is None


@pytest.mark.parametrize(("name", "finished"), [("log.plan.json", True), ("config.json", False)])
def test_only_a_plan_file_says_that_a_run_has_finished(runs, name, finished):
    run = runs({"a/log.csv": table(STEPS), f"a/{name}": '{"last_step": 90, "finished": true}'})["a"]
    assert (run.facts.finished, run.total_steps) == (finished, 90 if finished else None)


def test_a_config_is_kept_with_its_paths_and_never_shown(runs):
    run = runs({"a/log.csv": table(STEPS), "a/config.yaml": "\ufeffOptimizer:\r\n  lr: 1e-3\r\ntoken: hunter2"})["a"]
    assert run.facts.config.at(("optimizer",), "lr").number == 0.001
    assert "hunter2" not in repr(run) + repr(run.facts.config)


@pytest.mark.parametrize("name", writers.APPENDED)
def test_a_resume_in_one_file(runs, name):
    (run,) = runs({name: writers.APPENDED[name]([*STEPS, *range(11, 16)])}).values()
    assert (run.metric.step.tolist(), run.resumed_at) == (list(range(1, 16)), 11)
    assert notes(run) == ("went back to step 11; 10 earlier points are superseded",)


@pytest.mark.parametrize(("first", "note_count"), [(11, 1), (21, 0)])
def test_a_resume_in_a_new_file(runs, first, note_count):
    run = runs({f"a/{EVENTS}.9": session(STEPS, 0), f"a/{EVENTS}.10": session(range(first, 30), 99, 2)})["a"]
    assert run.metric.value.tolist() == pytest.approx([loss_at(n, 1 + (n >= first)) for n in range(1, 30)])
    assert (run.resumed_at, len(run.problems)) == (first, note_count)


def test_validation_from_an_abandoned_stretch_is_marked(tmp_path):
    rows = ([n, 1, 1 if n % 5 == 0 else ""] for n in [*STEPS, 11, 12])
    series = read(tmp_path / "a.csv", csv("step,loss,val_loss", rows)).series["val_loss"]
    assert series.step[series.abandoned].tolist() == [15, 20]


@pytest.mark.parametrize(("training", "validation"), [("a", "a"), ("a/train", "a/validation")])
def test_a_rerun_leaves_nothing_of_the_attempt_before(runs, training, validation):
    files = {f"{training}/{EVENTS}.1": session(STEPS, 0, tag="epoch_loss")}
    files[f"{validation}/{EVENTS}.2"] = session(STEPS, 0, tag="val_loss")
    run = runs(files | {f"{training}/{EVENTS}.3": session([1, 2, 3], 99, 2, "epoch_loss")})["a"]
    assert (len(run.series), run.metric.value.tolist()) == (1, losses([1, 2, 3], 2))
    assert "started afresh" in str(run.problems[0])


@pytest.mark.parametrize(("first", "lengths"), [(15, [8]), (5, [4, 6])], ids=["a resume", "a rerun"])
def test_sessions_of_hugging_faces_trainer(runs, first, lengths):
    def started(hour, steps):
        name = f"out/runs/Jan02_{hour}-00-00_host/{EVENTS}"
        return {name: session(steps, 99 * hour, tag="train/loss") + session(steps, 99 * hour, tag="train/epoch")}

    found = runs(started(10, range(5, 25, 5)) | started(11, range(first, first + 30, 5)))
    assert (sorted(len(run.metric) for run in found.values()), len(found["out"].metric)) == (lengths, lengths[-1])


@pytest.mark.parametrize(
    ("name", "writer"), [(EVENTS + ".{}", events), ("rank_{}/" + EVENTS, events), ("log_rank{}.csv", table)]
)
def test_ranks_are_one_run(runs, name, writer):
    found = runs({f"a/{name.format(rank)}": writer(range(20 + rank), 1 + rank) for rank in range(3)})
    assert [(run.metric.value.tolist(), run.problems) for run in found.values()] == [(losses(range(20)), ())]


def test_a_rank_that_has_fallen_silent_gives_way(runs):
    run = runs({f"a/{EVENTS}.0": events(range(3)), f"a/{EVENTS}.1": events(range(90), 2)})["a"]
    assert run.metric.value.tolist() == losses(range(90), 2)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("epoch,step", lambda n: [n // 10, n % 10]),
        ("step", lambda n: [n % 10]),
        ("step", lambda n: [0]),
        ("epoch", lambda n: [n // 10]),
    ],
    ids=["steps within epochs", "steps that start again", "steps that never rise", "an epoch for each batch"],
)
def test_axes_that_do_not_rise_lose_no_points(tmp_path, header, row):
    run = read(tmp_path / "a.csv", csv(f"{header},loss", ([*row(n), loss_at(n)] for n in range(35))))
    assert (run.metric.value.tolist(), run.problems) == (losses(range(35)), ())
    assert (run.metric.step[1:] > run.metric.step[:-1]).all()


def test_reruns_of_equal_length_in_one_file_are_no_epochs(tmp_path):
    assert read(tmp_path / "a.csv", table([*STEPS, *STEPS, 1, 2, 3])).metric.step.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "others",
    [
        {"a/metrics.csv": table},
        {"a/checkpoint-20/trainer_state.json": writers.trainer_state, "a/trainer_log.jsonl": writers.json_lines},
        {"slurm-1.out": writers.console},
        {"wandb/run-1/run-1.wandb": writers.wandb},
    ],
    ids=lambda others: next(iter(others)),
)
def test_a_run_in_several_formats_counts_once(runs, others):
    found = runs({f"a/{EVENTS}": events(STEPS)} | {name: writer(STEPS) for name, writer in others.items()})
    assert [(name, run.metric.value.tolist()) for name, run in found.items()] == [("a", losses(STEPS))]


def test_the_copy_that_is_ahead_leads_and_the_other_gives_the_plan(runs):
    state = json.dumps({"log_history": [{"step": n, "loss": loss_at(n)} for n in STEPS], "max_steps": 500})
    run = runs({"a/checkpoint-20/trainer_state.json": state, f"a/{EVENTS}": events(range(1, 60))})["a"]
    assert (len(run.metric), run.total_steps) == (59, 500)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["a.csv", "b.csv"], ["a.csv", "b.csv"]),
        (["a/train.csv", "a/val.csv"], ["a"]),
        (["a/train/log.csv", "a/eval/log.csv"], ["a"]),
        (["test/log.csv", "wide/log.csv"], ["test", "wide"]),
        (["rank8/log.csv", "rank16/log.csv"], ["rank16", "rank8"]),
    ],
)
def test_which_files_are_one_run(tmp_path, paths, names):
    for scale, path in enumerate(paths, 1):
        write(tmp_path / path, table(STEPS, scale))
    found = load(tmp_path)
    assert [run.name for run in found] == names
    assert [run.metric.role for run in found] == (["validation"] if len(names) == 1 else ["train"] * 2)
