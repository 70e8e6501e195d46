"""One job is one run, however many files it writes; and two jobs are never one. Each case is also followed live."""

import gzip
import random

import pytest

from aitkenwatch.logs import ProblemKind, load
from aitkenwatch.logs.model.sources import Link
from tests.logs import writers
from tests.logs.writers import assert_current, console, csv, events, json_lines, loss_at, poll, table, watch, write

EVENTS = "events.out.tfevents.1"
STEPS = range(1, 21)


def steps_of(run):
    return run.metric.step.tolist()


def printed(steps, digits=4, scale=1):
    return "".join(f"step {step} loss {loss_at(step, scale):.{digits}f}\n" for step in steps)


def trainer_output(steps):
    return "".join(f"{{'loss': {loss_at(step)}, 'epoch': {step // 2 / 100}}}\n" for step in steps)


def column(header, steps=STEPS, scale=1):
    return csv(header, ([step, loss_at(step, scale)] for step in steps))


@pytest.mark.parametrize(
    "files",
    [
        {"a.log": printed(STEPS, scale=2), "a.log.json": json_lines(STEPS)},
        {"log.txt": console(STEPS), "train_log.txt": printed(STEPS)},
        {"job.out": printed(STEPS), "job.err": printed(STEPS, scale=2)},
        {"log": console(STEPS), "metrics": printed(STEPS)},
        {"a/metrics.csv": table(STEPS), "a/train.log": printed(STEPS, digits=2)},
        {"a/metrics.csv": table(STEPS), "slurm-1.out": printed(STEPS[4::5])},
        {"a/metrics.csv": table(STEPS), "b.out": trainer_output(STEPS)},
        {"runs/a/metrics.csv": table(STEPS), "logs/slurm-1.out": printed(STEPS)},
        {"runs/a/train.log": console(STEPS), "job.o1234": printed(STEPS)},
    ],
    ids=" with ".join,
)
def test_copies_of_one_job(runs, files):
    (run,) = runs(files).values()
    assert steps_of(run) == list(STEPS)


@pytest.mark.parametrize(
    ("files", "training", "validation"),
    [
        ({"x_loss.txt": "step, loss", "x_val_loss.txt": "step, val_loss"}, "loss", "val_loss"),
        ({"loss.csv": "step,loss", "val_loss.csv": "step,loss", "acc.csv": "step,acc"}, "loss", "val/loss"),
        ({"run-.-tag-loss.csv": "Step,Value", "run-.-tag-val_loss.csv": "Step,Value"}, "loss", "val_loss"),
        (
            {"run-train-tag-epoch_loss.csv": "Step,Value", "run-validation-tag-epoch_loss.csv": "Step,Value"},
            "train/epoch_loss",
            "validation/epoch_loss",
        ),
    ],
)
def test_a_file_for_each_series(runs, files, training, validation):
    written = {name: column(header, scale=scale) for scale, (name, header) in enumerate(files.items(), 1)}
    (run,) = runs(written).values()
    assert (run.training_loss.name, run.validation_loss.name, len(run.series)) == (training, validation, len(files))


@pytest.mark.parametrize(
    "names",
    [
        ("a_loss.csv", "b_loss.csv"),
        ("a.csv", "a_test.csv"),
        ("run-a-tag-loss.csv", "run-b-tag-loss.csv"),
        ("loss.csv", "losses.csv"),
    ],
)
def test_files_that_only_look_related(runs, names):
    assert len(runs({name: column("step,loss", scale=scale) for scale, name in enumerate(names, 1)})) == 2


def test_exports_with_a_column_for_each_run(runs):
    def export(metric, scale):
        names = [f"{run} - {name}" for run in ("lr 1", "lr 2") for name in ("_step", metric, f"{metric}__MIN")]
        rows = ([n, n, *[loss_at(n, scale)] * 2, n, *[loss_at(n, scale + 1)] * 2] for n in STEPS)
        return csv(",".join(["Step", *names]), rows)

    found = runs({"export.csv": export("train/loss", 1), "export2.csv": export("val/loss", 3)})
    assert sorted(found) == ["export.csv/lr 1", "export.csv/lr 2"]
    assert {tuple(sorted(run.series)) for run in found.values()} == {("train/loss", "val/loss")}
    assert found["export.csv/lr 2"].training_loss.value[0] == loss_at(1, 2)


@pytest.mark.parametrize(("labels", "count"), [(("a-1", "b-2"), 2), (("Train", "Val"), 1)])
def test_an_export_without_its_bands(runs, labels, count):
    header = ",".join(["Step", *(f"{label} - loss" for label in labels)])
    assert len(runs({"export.csv": csv(header, ([n, loss_at(n), loss_at(n, 2)] for n in STEPS))})) == count


@pytest.mark.parametrize(
    "text",
    [
        "model,bleu,rouge\nsmall,0.4,0.6\nbase,0.5,0.7\nlarge,0.6,0.7\n",
        "method,epochs,val_loss\nsgd,30,0.4\nadam,10,0.5\nlion,20,0.3\nmuon,5,0.3\n",
        ",precision,recall,f1-score\ncat,0.4,0.6,0.5\ndog,0.5,0.7,0.6\n",
        "id,label,pred,loss\n1,0,1,0.9\n2,1,1,0.1\n3,0,0,0.2\n",
        "date,profit,loss\n2025-01-01,10,3\n2025-01-02,12,4\n",
        "timestamp,tokens,cost\n1700000000,900,0.3\n1700000060,800,0.2\n",
    ],
    ids=lambda text: text.partition("\n")[0],
)
def test_tables_that_are_no_runs_unless_they_are_asked_for(runs, tmp_path, text):
    assert not runs({"results.csv": text})
    assert [problem.kind for problem in watch(tmp_path).problems()] == [ProblemKind.NO_STEPS]
    assert len(load(tmp_path / "results.csv")) == 1


@pytest.mark.parametrize(
    "text",
    [
        "loss,accuracy\n0.9,0.5\n0.8,0.6\n",
        "model,loss\nsmall,0.9\nsmall,0.8\n",
        "epoch,loss,file\n1,0.9,a.pt\n2,0.8,b.pt\n",
        "cost\n0.9\n0.8\n",
    ],
)
def test_tables_that_are_runs(runs, text):
    assert len(runs({"results.csv": text})) == 1


def test_one_printed_point_is_a_run_only_beside_a_rate_or_a_plan(runs):
    found = runs({"a.log": "{'loss': 0.69, 'learning_rate': 1e-07, 'epoch': 0.01}\n", "b.log": "step 1 loss 0.5\n"})
    assert list(found) == ["a.log"]


def sources(workspace):
    return sorted(sorted(path.rpartition("/")[2] for path in workspace.files_of(key)) for key in workspace.runs)


def test_runs_with_one_seed_take_no_console_log_until_they_differ(tmp_path):
    for name in "ab":
        write(tmp_path / name / f"{name}.csv", table(STEPS))
        write(tmp_path / f"slurm-{name}.out", printed(STEPS))
    live = watch(tmp_path)
    assert len(live.runs) == 4
    for name, loss in (("a", "nan"), ("b", "0.9")):
        write(tmp_path / name / f"{name}.csv", f"21,{loss},0.01\n", "ab")
        write(tmp_path / f"slurm-{name}.out", f"step 21 loss {loss}\n", "ab")
    assert_current(live)
    assert sources(live) == [["a.csv", "slurm-a.out"], ["b.csv", "slurm-b.out"]]


def test_runs_with_one_seed_keep_the_console_logs_in_their_own_folders(runs):
    files = {
        f"{run}/{name}": writer(STEPS) for run in "ab" for name, writer in ((EVENTS, events), ("log.txt", console))
    }
    assert sorted(runs(files)) == ["a", "b"]


def test_logs_that_part_late_come_apart(tmp_path):
    write(tmp_path / "a" / "metrics.csv", table(range(1, 100)))
    write(tmp_path / "slurm-1.out", printed(range(1, 90)))
    live = watch(tmp_path)
    (key,) = live.runs
    write(tmp_path / "slurm-1.out", printed(range(90, 95), scale=1.01), "ab")
    assert (len(assert_current(live)), live.runs[key].name) == (2, "a")


@pytest.mark.parametrize("value", ["nan", "0.6931"])
def test_a_series_that_never_moves_joins_nothing(runs, value):
    rows = csv("step,loss", ([step, value] for step in STEPS))
    assert len(runs({"a/a.csv": rows, "a/b.log": "".join(f"step {step} loss {value}\n" for step in STEPS)})) == 2


@pytest.mark.parametrize("seed", range(30))
def test_a_noisy_loss_matches_its_own_print_at_any_rounding_and_no_other(tmp_path, seed):
    rng = random.Random(seed)
    size, style = 10 ** rng.uniform(-0.5, 2), rng.choice([".3f", ".4f", ".4g", ".3e", ""])
    for name in "ab":
        losses = {step: size * (loss_at(step) + rng.gauss(0, 0.05)) for step in range(1, 60)}
        write(tmp_path / name / f"{name}.csv", csv("step,loss", losses.items()))
        shown = list(losses.items())[:: rng.choice([1, 5])]
        write(tmp_path / f"{name}.out", "".join(f"step {step} loss {loss:{style}}\n" for step, loss in shown))
    assert sources(watch(tmp_path)) == [["a.csv", "a.out"], ["b.csv", "b.out"]]


@pytest.mark.parametrize("seed", range(20))
def test_a_noisy_job_is_joined_to_its_resume_and_not_to_its_rerun(tmp_path, seed):
    rng = random.Random(seed)
    for job, steps in enumerate([range(10, 900, 10), range(810, 1500, 10), range(10, 300, 10)]):
        lines = (f"step {step} loss {loss_at(step / 10) + rng.gauss(0, 0.05):.4f}\n" for step in steps)
        write(tmp_path / f"slurm-{job}.out", "".join(lines))
    assert sources(watch(tmp_path)) == [["slurm-0.out", "slurm-1.out"], ["slurm-2.out"]]


def test_a_run_keeps_its_key_as_files_join_it(tmp_path):
    write(tmp_path / "slurm-1.out", printed(STEPS))
    live = watch(tmp_path)
    (key,) = live.runs
    for steps in (STEPS[:1], STEPS):
        write(tmp_path / "a" / EVENTS, events(steps))
        poll(live)
    assert [(it, run.name, run.folder) for it, run in live.runs.items()] == [(key, "a", str(tmp_path / "a"))]
    assert [source.link for source in live.sources_of(key)] == [Link.OWN, Link.NUMBERS]


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("slurm-500{}.out", console),
        ("lightning_logs/version_{}/metrics.csv", table),
        ("lightning_logs/version_{}/" + EVENTS, lambda steps: writers.scalar(0, "hp_metric", -1) + events(steps)),
        ("wandb/run-2025010{}_120000-abc/run-abc.wandb", writers.wandb),
        ("2025-01-0{}/14-00-00/log.jsonl", json_lines),
    ],
)
def test_a_resumed_job_is_one_run_under_its_first_name(tmp_path, name, writer):
    live, seen = watch(tmp_path), set()
    for launch, steps in enumerate([range(1, 46), range(41, 86), range(86, 120)], 1):
        path = write(tmp_path / name.format(launch), writer(steps), age=900 - 100 * launch)
        (run,) = assert_current(live)
        seen.add((*live.runs, run.name))
        assert (steps_of(run), run.folder) == (list(range(1, steps.stop)), str(path.parent))
    assert len(seen) == 1


STEADY_FALL = "".join(f"step {step} loss {3 - step / 50:.2f}\n" for step in range(1, 101))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"slurm-1.out": printed(range(1, 46))}, {"slurm-2.out": printed(range(1, 20), scale=1.1)}),
        ({"slurm-1.out": printed(range(1, 46))}, {"slurm-2.out": printed(range(41, 60), scale=3)}),
        ({"net_1024.log": printed(range(1, 46))}, {"net_2048.log": printed(range(41, 60))}),
        ({"slurm-1.out": STEADY_FALL}, {"slurm-2.out": "step 101 loss 1.4\nstep 102 loss 1.39\n"}),
        ({"slurm-1.out": printed(range(1, 46))}, {"slurm-2.out": printed(range(90, 99))}),
        ({"slurm-1_0.out": printed(range(1, 46))}, {"slurm-2_1.out": printed(range(41, 60))}),
        ({"seed1.log": printed(range(1, 46))}, {"seed2.log": printed(range(41, 60))}),
        (dict.fromkeys(["slurm-1.out", "slurm-2.out"], printed(range(1, 46))), {"slurm-3.out": printed(range(41, 60))}),
    ],
    ids=[
        "a rerun",
        "another loss",
        "another size",
        "a rise",
        "a gap",
        "another task",
        "another seed",
        "two that it may resume",
    ],
)
def test_what_is_no_resume(runs, earlier, later):
    assert len(runs(earlier | later)) == len(earlier) + 1


@pytest.mark.parametrize(
    ("ending", "first"), [("slurmstepd: error: *** JOB CANCELLED DUE TO TIME LIMIT ***\n", 41), ("", 52)]
)
def test_a_chain_that_was_copied_out_of_order(runs, ending, first):
    files = {"slurm-2.out": printed(range(first, 70)), "slurm-1.out": printed(range(1, 46)) + ending}
    assert list(runs(files)) == ["slurm-1.out"]


@pytest.mark.parametrize(
    ("theirs", "ours", "first", "is_a_resume"),
    [
        ("dataset: birds", "dataset: cars", 46, False),
        ("fold: 0", "fold: 1", 41, False),
        ("lr: 0.1", "lr: 0.01", 30, False),
        ("lr: 0.1", "lr: 0.01", 46, True),
        ("data_dir: /scratch/17/birds", "data_dir: /scratch/18/birds", 30, True),
        ("max_steps: 50\nweights: a.pt", "max_steps: 90\nweights: last.pt\nlr: 0.1", 30, True),
    ],
    ids=["other data", "another fold", "a branch", "going on at another rate", "a copy of the data", "a longer plan"],
)
def test_what_the_configs_say_of_a_resume(runs, theirs, ours, first, is_a_resume):
    earlier = {"version_0/hparams.yaml": theirs, "version_0/metrics.csv": table(range(1, 46))}
    later = {"version_1/hparams.yaml": ours, "version_1/metrics.csv": table(range(first, 60))}
    lengths = [len(run.metric) for run in runs(earlier | later).values()]
    assert sorted(lengths) == ([59] if is_a_resume else [60 - first, 45])


def test_a_launch_that_prints_another_data_set_is_no_resume(runs):
    earlier = {"slurm-1.out": "dataset: birds\n" + printed(range(1, 46))}
    assert len(runs(earlier | {"slurm-2.out": "dataset: cars\n" + printed(range(41, 60))})) == 2


def test_two_jobs_that_are_each_resumed(runs):
    launches = [(range(1, 46), 1), (range(1, 46), 1.3), (range(41, 60), 1.3), (range(41, 70), 1)]
    found = runs({f"slurm-{job}.out": printed(steps, scale=scale) for job, (steps, scale) in enumerate(launches)})
    assert {name: steps_of(run)[-1] for name, run in found.items()} == {"slurm-0.out": 69, "slurm-1.out": 59}


def test_a_branch_from_a_job_that_trains_on_is_a_run_of_its_own(tmp_path):
    write(tmp_path / "slurm-1.out", printed(range(1, 46)), age=90)
    write(tmp_path / "slurm-2.out", printed(range(41, 60)), age=60)
    live = watch(tmp_path)
    write(tmp_path / "slurm-1.out", printed([46]), "ab", age=30)
    assert len(assert_current(live)) == 2
    write(tmp_path / "slurm-2.out", printed([60]), "ab", age=10)
    assert len(poll(live).runs) == 2


@pytest.mark.parametrize("watched", [".", "train.log"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_log_that_is_rotated(tmp_path, watched, compressed):
    path = write(tmp_path / "train.log", printed(range(1, 11)))
    live = watch(tmp_path / watched)
    keys = list(live.runs)
    for rotation in range(1, 4):
        for older in sorted(tmp_path.glob("train.log.*"), reverse=True):
            _, _, age, *packed = older.name.split(".")
            older.rename(tmp_path / ".".join(["train.log", str(int(age) + 1), *packed]))
        moved = path.rename(tmp_path / "train.log.1")
        write(path, "")
        assert steps_of(*assert_current(live))[-1] == 10 * rotation
        if compressed:
            write(tmp_path / "train.log.1.gz", gzip.compress(moved.read_bytes()))
            moved.unlink()
        write(path, printed(range(10 * rotation + 1, 10 * rotation + 11)), "ab")
        (run,) = assert_current(live)
        assert (steps_of(run), list(live.runs), run.problems) == (list(range(1, 10 * rotation + 11)), keys, ())


def test_a_log_that_was_rotated_for_a_rerun(runs):
    (run,) = runs({"train.log.2025-01-31": printed(STEPS), "train.log": printed([1, 2, 3], scale=2)}).values()
    assert (steps_of(run), run.problems[0].kind) == ([1, 2, 3], ProblemKind.STARTED_AFRESH)


@pytest.mark.parametrize(("name", "writer"), [("a.csv.gz", table), ("a.jsonl.gz", json_lines), ("a.log.gz", console)])
def test_a_compressed_log_that_grows(tmp_path, name, writer):
    whole = writer(range(1, 9000))
    packed = gzip.compress(whole[:5000]) + gzip.compress(whole[5000:])
    live = watch(tmp_path)
    for start in range(0, len(packed), 7001):
        write(tmp_path / name, packed[start : start + 7001], "ab")
        (run,) = assert_current(live)
    assert steps_of(run) == list(range(1, 9000))


def test_a_file_that_is_no_gzip(tmp_path):
    assert writers.why_not(tmp_path / "a.log.gz", printed(STEPS)) == "is not valid gzip"


@pytest.mark.parametrize(("axis", "plan"), [(None, 5000), ("tokens", None), ("optimizer_step", 5000)])
def test_a_plan_in_steps_is_not_put_on_an_axis_of_tokens(tmp_path, axis, plan):
    write(tmp_path / "log.csv", csv("step,tokens,optimizer_step,loss", ([n, 64 * n, n, loss_at(n)] for n in STEPS)))
    write(tmp_path / "hyperparams.yaml", "max_steps: 5000\nmodel: !new:torch.nn.Linear\n  in_features: !ref <width>\n")
    assert [run.total_steps for run in load(tmp_path, step=axis)] == [plan]
