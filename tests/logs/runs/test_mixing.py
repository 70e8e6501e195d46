"""Two jobs that write to one log in turns."""

import random

import pytest

from aitkenwatch.monitor.curves import curves_of
from aitkenwatch.monitor.settings import Settings
from tests.logs.writers import notes, read


def loss(epoch, floor, noise=0.003):
    return floor + 1.5 * epoch**-0.6 + random.Random(f"{epoch}{floor}").gauss(0, noise)


def printed(rows):
    return "".join(f"Epoch {epoch} val_loss: {value:.4f}\n" for epoch, value in rows)


EPOCHS = range(1, 41)
MIXED = {
    "in step": [(epoch, loss(epoch, floor)) for epoch in EPOCHS for floor in (0.2, 0.9)],
    "three jobs": [(epoch, loss(epoch, floor)) for epoch in EPOCHS for floor in (0.2, 0.5, 0.9)],
    "one lags": [(epoch + lead, loss(epoch + lead, floor)) for epoch in EPOCHS for lead, floor in ((0, 0.2), (9, 0.9))],
    "one has ended": [(epoch, loss(epoch, floor)) for epoch in EPOCHS for floor in (0.2, 0.9)[: 1 + (epoch < 20)]],
}


@pytest.mark.parametrize("rows", MIXED.values(), ids=MIXED)
def test_a_shared_log_is_noted_and_is_no_evidence(tmp_path, rows):
    run = read(tmp_path / "a.log", printed(rows))
    assert any("two sets of values" in note for note in notes(run))
    _, curves = curves_of(run, Settings())
    assert not curves.metric.known


@pytest.mark.parametrize("ranks", [2, 4, 8])
@pytest.mark.parametrize("noise", [0, 0.003, 0.1])
def test_the_ranks_of_one_job_are_not_mixed(tmp_path, ranks, noise):
    rows = [(epoch, loss(epoch, 0.5 + rank * 1e-9, noise)) for epoch in EPOCHS for rank in range(ranks)]
    assert not read(tmp_path / "a.log", printed(rows)).metric.is_mixed


def test_resumes_are_not_mixed(tmp_path):
    epochs = [epoch for start in range(2, 40, 4) for epoch in range(start, start + 6)]
    rows = [(epoch, loss(epoch, 0.5)) for epoch in [1, *epochs]]
    assert not read(tmp_path / "a.log", printed(rows)).metric.is_mixed
