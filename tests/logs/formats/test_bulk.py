"""The paths that read many records at once give what the general ones give."""

import json
import random
import zlib

import numpy as np
import pytest

from aitkenwatch.logs.formats import json_records, table, trainer_state
from aitkenwatch.logs.formats.console import line, parser, templates
from aitkenwatch.logs.formats.console.shapes import shape_of
from aitkenwatch.logs.formats.console.sieve import may_hold_values
from aitkenwatch.logs.formats.wandb import fragments
from tests import fuzz
from tests.logs.writers import contents, faults_raised, loss_at, points, wandb_file, wandb_row, watch, write

NEVER = 1 << 60
ODD_VALUES = [None, float("nan"), float("inf"), -float("inf"), -0.0, 10**30, "0.5", "null", "x" * 130, "é", True, [1]]


def held(path, data):
    with faults_raised():
        return contents(watch(write(path, data).parent, once=True))


def history(rng, count):
    """Rows with keys that come and go, and a few odd values."""
    odd = rng.sample(ODD_VALUES, 2)
    for step in range(count):
        row = {"step": step, "loss": loss_at(step) * rng.random(), "lr": 1e-7 * rng.randrange(9)}
        if step % 10 == 0:
            row = {"val_loss": rng.random(), "step": step, "null_rate": step}
        if step > 0.9 * count:
            row["late"] = -step
        if rng.random() < 0.001:
            row["loss"] = rng.choice(odd)
        yield row


@pytest.mark.parametrize("seed", range(12))
def test_json_lines(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    lines = [json.dumps(row) + "\n" for row in history(rng, 4000)]
    lines[3000] += rng.choice(["", "\n", "{}{}\n", '{"step": 1, "lo\n', '{"step": 3000,\n"loss": 9}\n'])
    monkeypatch.setattr("aitkenwatch.logs.formats.lines.BATCH_BYTES", 9000)
    monkeypatch.setattr(json_records, "_FEWEST_FLAT_BYTES", 0)
    quick = held(tmp_path / "log.jsonl", "".join(lines))
    monkeypatch.setattr(json_records, "_FEWEST_FLAT_BYTES", NEVER)
    assert quick[0] and quick == held(tmp_path / "log.jsonl", "".join(lines))


@pytest.mark.parametrize("seed", range(12))
def test_a_trainers_state_in_pieces(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    state = {"global_step": 9, "log_history": list(history(rng, 2000)), "max_steps": 5000, "other": [{"loss": 7}]}
    text = json.dumps(state, indent=rng.choice([2, 2, 2, 4, None]))
    text = text[: rng.choice([None, None, None, -3, len(text) // 2])]
    whole = held(tmp_path / "trainer_state.json", text)
    monkeypatch.setattr(trainer_state, "BATCH_BYTES", 9000)
    monkeypatch.setattr(json_records, "_FEWEST_FLAT_BYTES", 0)
    assert held(tmp_path / "trainer_state.json", text) == whole
    assert bool(whole[0]) == text.endswith("\n}" if "\n" in text else "]}")


@pytest.mark.parametrize("seed", range(12))
def test_wandb_values_are_those_of_json_lines(tmp_path, seed):
    rows = list(history(random.Random(seed), 2000))
    run_file = write(tmp_path / "a/run-a.wandb", wandb_file([wandb_row(*row) for row in enumerate(rows)]))
    lines = write(tmp_path / "b/log.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    ours, expected = (points(*watch(path, once=True).runs.values()) for path in (run_file, lines))
    assert repr(ours) == repr(expected)


@pytest.mark.parametrize("seed", range(40))
def test_wandb_fragments(monkeypatch, seed):
    rng = random.Random(seed)
    records = [rng.randbytes(rng.choice([1, 2, 3, 50, 300, 300, 9000 * (seed % 2) + 1])) for _ in range(400)]
    data = bytearray(wandb_file(records))
    if is_damaged := seed % 4 > 0:
        data[rng.randrange(7, len(data))] ^= 1 << rng.randrange(8)

    def read():
        damage = []
        return fragments.Fragments(damage).records_in(bytes(data), 0, is_tail=True), damage

    checksums = []
    monkeypatch.setattr(zlib, "crc32", lambda *it, crc32=zlib.crc32: checksums.append(1) or crc32(*it))
    quick = read()
    assert is_damaged or (quick == ((records, len(data)), []) and len(checksums) == 1)
    monkeypatch.setattr(fragments, "_FEWEST_IN_BULK", NEVER)
    assert quick == read()


@pytest.mark.parametrize("number", range(len(fuzz.LINES)))
def test_templates_read_what_the_grammar_reads(tmp_path, monkeypatch, number):
    text = 4 * fuzz.test_console.thrice(fuzz.LINES[number])
    monkeypatch.setattr(templates, "_FEWEST_TO_JOIN", 1)
    quick = held(tmp_path / "train.log", text)
    monkeypatch.setattr(templates, "_FEWEST_TO_JOIN", NEVER)
    monkeypatch.setattr(templates, "_FEWEST_FOR_A_TEMPLATE", NEVER)
    assert quick == held(tmp_path / "train.log", text)


def test_a_template_keeps_names_apart_by_their_digits(tmp_path):
    lines = (
        f"step {step} loss 0.5 {'f1' if step % 2 else 'f2'} 0.{step} top-{step % 2 * 4 + 1} 9.5\n" for step in range(20)
    )
    (run,) = watch(write(tmp_path / "job.log", "".join(lines)), once=True).runs.values()
    assert list(points(run)["f1"]) == list(points(run)["top-5"]) == list(np.arange(1, 20, 2))


def test_the_sieve_passes_every_line_that_gives_values():
    rng = random.Random(0)
    pieces = """loss val_loss train val Validation acc top-1 f1 lr epoch Epoch ep step iter batch of at after the on is
        foo val_foo INFO 5 12 0.25 1e-4 3/10 nan inf 45% 12:00:01.5 : = , | [ ] ( ) 损失 轮"""
    lines = [" ".join(rng.choices(pieces.split(), k=rng.randint(2, 7))) for _ in range(10_000)]
    shapes = [shape_of(it) for it in lines if may_hold_values(it) and line.fields_in(it)]
    assert len(shapes) > 1000
    assert set(shapes) - set(parser._SIEVE.sift(shapes).with_values) == set()


@pytest.mark.parametrize("seed", range(24))
def test_tables_with_words(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    rows = [
        f"{rng.choice(['mean teacher', 'a'])};{step};{rng.choice(['train', 'val'])};"
        f"{rng.choice(['nan', '', '0,5', '1.25'])};2026-01-01 10:00:{step:02}"
        for step in range(60)
    ]
    odd = ["", "Total;59;val;7;", "# a;59;val;7;", "model;step;split;loss;time", "a;best;val;7;", 'a;59;"val";7;']
    rows[40] = odd[seed % 6] or rows[40]
    text = rng.choice(["\n", "\r\n"]).join(["model;step;split;loss;time", *rows, ""])
    quick = held(tmp_path / "log.csv", text)
    monkeypatch.setattr(table, "text_columns", lambda *_: None)
    assert quick[0] and quick == held(tmp_path / "log.csv", text)
