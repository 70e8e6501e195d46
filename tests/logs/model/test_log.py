"""How a log keeps the batches that it is given."""

import weakref

import numpy as np

from aitkenwatch.logs.model.log import Log
from aitkenwatch.logs.model.points import Points

DENSE = 10_000


def add_batch(log, number):
    """A dense series and a sparse one, in the same arrays."""
    step = np.append(np.arange(DENSE), 0.0) + number * DENSE
    batch = Points(step, value=-step)
    log.add("loss", "step", batch, part=slice(0, DENSE))
    log.add("val_loss", "step", batch, part=slice(DENSE, DENSE + 1))
    return weakref.ref(step)


def test_a_sparse_series_keeps_no_batch_in_memory():
    log, batches = Log(), []
    for number in range(4):
        batches.append(add_batch(log, number))
        log.expect(growth=4 / (number + 1))
    assert [batch() for batch in batches] == [None] * 4
    assert log.series["loss", "step"].points().step.tolist() == list(range(4 * DENSE))
    assert log.series["val_loss", "step"].points().value.tolist() == [0, -DENSE, -2 * DENSE, -3 * DENSE]


def test_a_series_that_grows_leaves_the_rest_of_its_batch_alone():
    log = Log()
    add_batch(log, 0)
    log.add("loss", "step", Points(np.array([1e6]), np.array([7.0])))
    assert log.series["loss", "step"].points().value[-2:].tolist() == [1 - DENSE, 7]
    assert log.series["val_loss", "step"].points().value.tolist() == [0]
