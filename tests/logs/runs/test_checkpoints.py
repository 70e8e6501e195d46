"""Which saved checkpoint is named as the best."""

import pytest

from aitkenwatch.logs import load
from tests.logs.writers import assert_current, csv, watch, write

LOSSES = [9, 7, 5, 1, 4, 6, 8, 9]
"""The fourth is the best."""


def by_epoch(first, name="val_loss"):
    return csv(f"epoch,loss,{name}", ([first + n, 9 - n, loss] for n, loss in enumerate(LOSSES)))


BY_STEP = csv("step,loss,val_loss", ([100 * n, 9 - n, loss] for n, loss in enumerate(LOSSES, 1)))
LIGHTNING = csv("epoch,step,loss,val_loss", ([n, 100 * n + 99, 9 - n, loss] for n, loss in enumerate(LOSSES)))


def best_of(run, name="val_loss"):
    series = run.series[name]
    chosen = run.checkpoint_for(series, series.step, series.value)
    return chosen and chosen.path


def save(folder, names, age=200):
    for name in names:
        write(folder / name / "weights.bin" if name.endswith("/") else folder / name, "", age=age)


@pytest.fixture
def named(tmp_path, monkeypatch):
    """The checkpoint that is named, for one run with a log and these older files."""
    monkeypatch.chdir(tmp_path)

    def for_files(log, names, series="val_loss", age=200):
        write(tmp_path / "runs/a/log.csv", log)
        save(tmp_path / "runs/a", names, age)
        (run,) = load("runs")
        path = best_of(run, series)
        assert path is None or path.startswith("runs/a/")
        return path and path.removeprefix("runs/a/")

    return for_files


def each(template, numbers):
    return [template.format(number) for number in numbers]


CASES = {
    "Hugging Face": (BY_STEP, each("checkpoint-{}/", (200, 400, 800)), "checkpoint-400"),
    "the best was deleted": (BY_STEP, each("checkpoint-{}/", (600, 800)), "checkpoint-600"),
    "between two points": (BY_STEP, each("checkpoints/step_{}.pt", (250, 450)), "checkpoints/step_450.pt"),
    "beyond the log": (BY_STEP, ["checkpoint-900/"], None),
    "steps beside a log of epochs": (by_epoch(1), ["checkpoint-4/", "checkpoint-40/", "step_4.pt"], None),
    "own folders by epoch": (by_epoch(1), each("checkpoint-{}/", range(1, 9)), "checkpoint-4"),
    "epochs beside a log of steps": (BY_STEP, ["epoch_4.pt", "model_4.pt"], None),
    "bare steps": (BY_STEP, each("ckpt/{}/", (400, 800)), "ckpt/400"),
    "seeds": (BY_STEP, each("{}/", (400, 800)), None),
    "stable-baselines3": (BY_STEP, each("rl_model_{}_steps.zip", (400, 800)), "rl_model_400_steps.zip"),
    "no weights": (BY_STEP, ["optimizer_step_400.pt", "step_400.png", "step_800.pt"], "step_800.pt"),
    "Lightning": (
        LIGHTNING,
        [f"checkpoints/epoch={n}-step={100 * n + 100}.ckpt" for n in range(8)],
        "checkpoints/epoch=3-step=400.ckpt",
    ),
    "Lightning by epoch": (LIGHTNING, each("epoch={:02}-val_loss=0.31.ckpt", range(8)), "epoch=03-val_loss=0.31.ckpt"),
    "Lightning with two optimisers": (
        LIGHTNING,
        [f"epoch={n}-step={200 * n + 200}.ckpt" for n in range(8)],
        "epoch=3-step=800.ckpt",
    ),
    "Keras's CSV": (by_epoch(0), each("weights.{:02}-0.31.keras", (3, 4, 5)), "weights.04-0.31.keras"),
    "Keras's console": (by_epoch(1), each("m_epoch_{}.h5", (3, 4, 5)), "m_epoch_4.h5"),
    "timm": (by_epoch(0), each("checkpoint-{}.pth.tar", (2, 3, 4)), "checkpoint-3.pth.tar"),
    "timm resumed": (by_epoch(20), each("checkpoint-{}.pth.tar", (22, 23, 24)), "checkpoint-23.pth.tar"),
    "Ultralytics": (by_epoch(1), [*each("weights/epoch{}.pt", (2, 3, 4)), "weights/best.pt"], "weights/epoch3.pt"),
    "Ultralytics' last": (by_epoch(1), ["weights/best.pt", "weights/last.pt"], "weights/last.pt"),
    "mmengine": (by_epoch(1), ["last_checkpoint", "epoch_3.pth", "best_acc_epoch_4.pth"], "best_acc_epoch_4.pth"),
    "Ray": (by_epoch(1), each("checkpoint_{:06}/", range(8)), None),
    "own names from 0": (by_epoch(1), each("epoch_{}.pt", range(8)), "epoch_3.pt"),
    "own names from 1": (by_epoch(0), each("model_{}.pt", range(1, 9)), "model_4.pt"),
    "own names from either": (by_epoch(0), each("epoch_{}.pt", (3, 4, 5)), None),
    "own names that agree either way": (by_epoch(0), each("epoch_{}.pt", (4, 7)), "epoch_4.pt"),
    "numbers that count nothing": (by_epoch(1), ["resnet_8.pt", "fold_4.pt"], None),
    "a best of no stated metric": (BY_STEP, ["best.pt"], None),
    "a last that is older than the log": (LIGHTNING, ["last.ckpt"], None),
}


@pytest.mark.parametrize(("log", "names", "best"), CASES.values(), ids=CASES)
def test_the_checkpoint_that_is_named(named, log, names, best):
    assert named(log, names) == best


def test_a_last_checkpoint_that_is_as_new_as_the_log(named):
    assert named(LIGHTNING, ["last.ckpt", "epoch=0-step=100.ckpt"], series="loss", age=50) == "last.ckpt"


@pytest.mark.parametrize(("series", "best"), [("eval_top1", "model_best.pth.tar"), ("loss", "checkpoint-5.pth.tar")])
def test_a_best_file_counts_only_for_the_metric_that_selects_it(named, tmp_path, series, best):
    write(tmp_path / "runs/a/args.yaml", "epochs: 8\nsched: cosine\neval_metric: top1")
    assert named(by_epoch(0, "eval_top1"), ["model_best.pth.tar", "checkpoint-5.pth.tar"], series) == best


def test_ultralytics_selects_by_its_fitness(named):
    fitness = "metrics/mAP50-95(B)"
    assert named(by_epoch(1, fitness), ["weights/best.pt", "weights/last.pt"], fitness) == "weights/best.pt"


def test_a_shared_folder_is_nobodys(tmp_path):
    write(tmp_path / "a.csv", BY_STEP)
    save(tmp_path, ["step_400.pt"])
    live = watch(tmp_path)
    assert [best_of(run) for run in live.runs.values()] == [str(tmp_path / "step_400.pt")]
    write(tmp_path / "b.csv", by_epoch(0))
    assert [run.checkpoints for run in assert_current(live)] == [(), ()]


@pytest.mark.parametrize(("launches", "best"), [(1, "iter_400.pth"), (2, None)])
def test_mmengine_saves_above_its_launches(tmp_path, launches, best):
    for launch in range(launches):
        write(tmp_path / f"20250131_14000{launch}/vis_data/log.csv", BY_STEP)
    save(tmp_path, ["iter_400.pth"])
    assert {best_of(run) for run in load(tmp_path)} == {best and str(tmp_path / best)}


def test_a_checkpoint_from_before_the_log_began_is_an_earlier_attempts(tmp_path):
    began = write(tmp_path / "step_300.pt", "", age=100).stat().st_mtime - 10
    save(tmp_path, ["step_400.pt"], age=9000)
    log = csv("timestamp,step,val_loss", ([began + n, 100 * n, loss] for n, loss in enumerate(LOSSES, 1)))
    (run,) = load(write(tmp_path / "log.csv", log))
    assert best_of(run) == str(tmp_path / "step_300.pt")


@pytest.mark.parametrize("watched", ["", "a", "a/log.csv"])
def test_checkpoints_come_and_go_while_the_log_stands_still(tmp_path, watched):
    def best():
        (run,) = assert_current(live)
        return best_of(run)

    write(tmp_path / "a/log.csv", BY_STEP)
    live = watch(tmp_path / watched)
    assert best() is None
    first = write(tmp_path / "a/checkpoints/step_200.pt", "")
    assert best() == str(first)
    better = write(tmp_path / "a/checkpoints/step_400.pt", "")
    assert best() == str(better)
    better.unlink()
    assert best() == str(first)
