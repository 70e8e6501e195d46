"""JSON lines, whole JSON histories and Hugging Face's `trainer_state.json`."""

import json
import math

import pytest

from aitkenwatch.logs import load
from tests.logs.writers import points, read, why_not, write

LOSS = {1: 3.5, 2: 2.5, 3: 2.25}
ROWS = [{"step": step, "loss": loss} for step, loss in LOSS.items()]


def lines(rows, end="\n"):
    return "".join(json.dumps(row) + end for row in rows)


SAME_AS_CLEAN = {
    "lines": ("log.jsonl", lines(ROWS)),
    "lines in a .json": ("metrics.json", lines(ROWS)),
    "lines in a .txt": ("log.txt", "starting\n" + lines(ROWS)),
    "CRLF and a byte-order mark": ("log.jsonl", "\ufeff" + lines(ROWS, "\r\n")),
    "empty lines": ("log.ndjson", lines(ROWS, "\n\n")),
    "commas after lines": ("log.jsonl", lines(ROWS, ",\n")),
    "no last line break": ("log.jsonl", lines(ROWS).rstrip()),
    "numbers as text": ("log.jsonl", lines({key: str(it) for key, it in row.items()} for row in ROWS)),
    "other types": ("log.jsonl", lines({"ap": [1, 2], **row, "ok": True, "note": "a", "acc": None} for row in ROWS)),
    "a list first": ("log.json", lines({"ap": [1, 2], **row} for row in ROWS)),
    "keys in any order": ("log.jsonl", lines([ROWS[0], dict(reversed(ROWS[1].items())), ROWS[2]])),
    "lines that are no objects": ("log.jsonl", lines([[1], ROWS[0], 7, "text", None, *ROWS[1:]])),
    "an array": ("log.json", json.dumps(ROWS)),
    "an indented array": ("metrics.json", json.dumps(ROWS, indent=2)),
    "an array under a key": ("log.json", json.dumps({"history": ROWS})),
    "an array after settings": ("log.json", json.dumps({"model": "a", "history": ROWS})),
    "lists by name": ("history.json", json.dumps({"loss": list(LOSS.values())})),
    "lists after settings": ("history.json", json.dumps({"model": "a", "loss": list(LOSS.values())})),
    "empty lines first": ("log.json", "\n\n" + json.dumps(ROWS, indent=2)),
    "indented lists by name": ("history.json", json.dumps({"loss": list(LOSS.values())}, indent=4)),
}


@pytest.mark.parametrize(("name", "text"), SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_ways_to_write_one_log(tmp_path, name, text):
    run = read(tmp_path / name, text)
    assert (points(run), run.problems) == ({"loss": LOSS}, ())


@pytest.mark.parametrize(
    "rows",
    [
        lambda n, x: [{"step": n, "train": {"loss": x}, "val": {"loss": x + 1}}],
        lambda n, x: [{"step": n, "split": "train", "loss": x}, {"step": n, "split": "val", "loss": x + 1}],
        lambda n, x: [{"step": n, "tag": "train/loss", "value": x}, {"step": n, "tag": "val/loss", "value": x + 1}],
    ],
    ids=["nested", "a key for the split", "long form"],
)
def test_names_that_are_put_together(tmp_path, rows):
    run = read(tmp_path / "log.jsonl", lines(row for point in LOSS.items() for row in rows(*point)))
    assert points(run) == {"train/loss": LOSS, "val/loss": {step: loss + 1 for step, loss in LOSS.items()}}


def test_lists_under_their_split(tmp_path):
    run = read(tmp_path / "history.json", json.dumps({"train": {"loss": [3, 2]}, "val": {"loss": [4]}}))
    assert points(run) == {"train/loss": {1: 3, 2: 2}, "val/loss": {1: 4}}


def test_detr_whose_test_set_is_its_validation(tmp_path):
    parts = {"train_loss_ce": 1, "train_loss_bbox": 1, "train_loss_ce_unscaled": 1, "test_coco_eval_bbox": [0.1, 0.2]}
    rows = [{"train_lr": 1e-4, "train_loss": 9 - n, **parts, "test_loss": 10 - n, "epoch": n} for n in range(9)]
    run = read(tmp_path / "log.txt", lines(rows))
    assert (run.training_loss.name, run.metric.name, run.metric.unit) == ("train_loss", "test_loss", "epoch")


def test_llama_factory(tmp_path):
    rows = [{"current_steps": n, "total_steps": 90, "loss": x, "elapsed_time": f"0:0{n}:00"} for n, x in LOSS.items()]
    run = read(tmp_path / "trainer_log.jsonl", lines([*rows, {"current_steps": 3, "total_steps": 90}]))
    assert (points(run), run.total_steps, run.metric.wall.tolist()) == ({"loss": LOSS}, 90, [60, 120, 180])


def test_mmengine_which_keeps_two_copies(tmp_path):
    rows = [{"lr": 0.1, "loss": 1 / n, "epoch": (n + 1) // 2, "iter": 50 * n, "step": 50 * n} for n in range(1, 7)]
    for name in ("scalars.json", "20240313_100000.json"):
        write(tmp_path / "a" / "vis_data" / name, lines([*rows, {"coco/bbox_mAP": 0.3, "step": 3}]))
    write(tmp_path / "a" / "vis_data" / "config.py", "raise SystemExit\ntrain_cfg = dict(max_epochs=12)\n")
    (run,) = load(tmp_path)
    assert (run.name, len(run.metric), run.total_steps) == ("a", 6, 1200)
    assert run.series["coco/bbox_mAP"].role == "validation"


def test_bare_nan_and_infinity(tmp_path):
    run = read(tmp_path / "log.jsonl", lines({"loss": loss} for loss in (1.0, math.nan, math.inf)))
    assert repr(run.metric.value.tolist()) == "[1.0, nan, inf]"


@pytest.mark.parametrize("reached", [3, 9])
def test_a_trainer_state(tmp_path, reached):
    closing = [{"step": 3, "train_loss": 2.75, "train_runtime": 9.1}] * (reached == 9)
    history = [*ROWS, {"step": 3, "eval_loss": math.nan}, *closing]
    state = {"best_metric": 0.1, "global_step": reached, "log_history": history, "max_steps": 9}
    run = read(tmp_path / "trainer_state.json", json.dumps(state, indent=2))
    assert (points(run)[run.metric.name], run.total_steps, run.facts.finished) == (LOSS, 9, reached == 9)
    assert math.isnan(run.series["eval_loss"].value[0])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", lines([{"step": 1, "J": 2}]), "has no loss among its series (J); name one with --metric"),
        ("a.jsonl", "{'step': 1, 'loss': 2}\n", "is not valid JSON"),
        ("a.jsonl", json.dumps(ROWS[0], indent=1) + "\n", "is not valid JSON"),
        ("history.json", json.dumps(ROWS)[:-5], "is not valid JSON"),
        ("trainer_state.json", '{"log_history": [', "is cut short"),
        ("trainer_state.json", '{"log_history": null}', "has no log_history"),
        ("trainer_state.json", "[]", "has no log_history"),
    ],
)
def test_why_a_file_gives_no_run(tmp_path, name, text, message):
    assert message in why_not(tmp_path / name, text)
