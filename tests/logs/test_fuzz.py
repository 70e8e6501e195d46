"""A short run of `tests/fuzz.py`, and what longer runs have found."""

import subprocess
import sys
from pathlib import Path

import pytest
from tensorboard.compat.proto.event_pb2 import Event

from aitkenwatch.logs.config.printed import printed_settings
from aitkenwatch.logs.formats.tensorboard.records import frame
from aitkenwatch.logs.frameworks import facts_in
from aitkenwatch.logs.model.facts import Facts
from tests.fuzz import check_log
from tests.logs.writers import events, points, read, scalar, wandb, watch, write

IMAGE = frame(
    Event(summary={"value": [{"tag": "a", "image": {"encoded_image_string": b"x" * 9000}}]}).SerializeToString()
)
EVENTS = "events.out.tfevents.1"
TWO_TAGS = scalar(2, "a\0b", 1) + scalar(3, "a b", 1)
SHIFTED = wandb(range(900))[:5000] + b"xyz" + wandb(range(900))[5000:]
FOUND = {
    "one name on two axes": ("log.jsonl", b'{"loss":5}\n', b'{"ep":3,"loss":5}\n'),
    "a row with no time": ("a.csv", b"time,loss\n2,\n", b",2\n"),
    "two losses that tie": ("a.csv", b"step,a_loss,b_loss\n0,1,2\n", b"5,1,\n0,1,2\n:,,2\n5,3,"),
    "a step out of range": ("a.out", b"it 0 loss 2\nit 1e99 loss 3\n", b"loss 5\nloss 2\n"),
    "a step next to zero": ("a.csv", b"step,epoch,loss,val_loss\n,1e-320,,1\n", b"9,,1,\n"),
    "a line that is like others but for its digits": ("a.out", b"10 train 2.25\n30 train 2.25\n", b"10 train1 2.5\n"),
    "damage within an image": (EVENTS, events([1]) + IMAGE[:99], b"y" + IMAGE[100:] + events([2])),
    "tags that differ in a control code": (EVENTS, events(range(9)) + scalar(1, "a b", 1), TWO_TAGS),
    "damage and then zeros": (EVENTS, events([1]) + b"x" * 40, bytes(40)),
    "text after a line with a list": ("log.json", b'{"ap":[],"loss":5}', b"\ne\n"),
    "colons above a decimal comma": ("a.csv", b"loss;a\n2;::\n", b";3,5\n"),
    "a value with no name": ("a.csv", b"ep,metric,value\n,,5\n", b",loss,2\n"),
    "fragments that cross a block": ("run-a.wandb", SHIFTED[:32769], SHIFTED[32769:]),
}


@pytest.mark.parametrize(("name", "first", "second"), FOUND.values(), ids=FOUND)
def test_what_once_read_differently_in_pieces(tmp_path, name, first, second):
    assert check_log(tmp_path, name, first + second, [len(first)])


def test_a_column_that_first_appears_when_its_series_has_just_filled_its_room(tmp_path):
    run = read(tmp_path / "a.csv", "step,time,loss\n" + "".join(f"{n},,1\n" for n in range(4)) + "4,60,1\n")
    assert (len(run.metric.wall), len(points(run)["loss"])) == (5, 5)


@pytest.mark.parametrize("row", [b"2,\xff,,2\n", b'2,"a\nb",,2\n'])
def test_the_place_of_a_bad_row_that_was_altered_to_be_parsed(tmp_path, row):
    (run,) = watch(write(tmp_path / "a.csv", b"step,loss\n1,3\n" + row), once=True).runs.values()
    assert "near byte 14;" in str(run.problems[0])


def test_a_key_with_only_spaces_after_it():
    """This once took quadratic time, which at this size is hours."""
    assert facts_in(printed_settings("max_steps: 9\nepochs:" + " " * 1_000_000 + ";")) == Facts(steps=9)


def test_a_short_run():
    command = [sys.executable, "-m", "tests.fuzz", "--cases", "25"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
