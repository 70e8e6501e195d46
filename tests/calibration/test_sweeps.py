import csv
import gzip
import json

import numpy as np
import pytest

from aitkenwatch.sweep.chance import Network, shipped
from benchmarks.prune import in_a_study, under_the_daemon
from benchmarks.prune_peers import replay
from calibration.sweeps.__main__ import rebuild
from calibration.sweeps.corpus import read_corpus
from calibration.sweeps.replays import Replays
from calibration.sweeps.simulator import simulate
from calibration.sweeps.threshold import prunes


def small_sweeps(count):
    rng = np.random.default_rng(0)
    return [simulate(rng).with_runs(np.arange(4)).with_points(5) for _ in range(count)]


def test_a_rebuild_is_seeded_and_holds_an_owners_sources_out_together(tmp_path):
    sources = ["ann/one", "ann/two", "bob/one"]
    (tmp_path / "index.csv").write_text("id,source,mode\n" + "".join(f"{n},{it},min\n" for n, it in enumerate(sources)))
    for number, sweep in enumerate(small_sweeps(len(sources))):
        with gzip.open(tmp_path / f"{number}.csv.gz", "wt") as file:
            csv.writer(file).writerows(
                [("run", "step", "value"), *((*at, it) for at, it in np.ndenumerate(sweep.loss))]
            )
    for name, folds in (("first.npz", tmp_path / "folds"), ("second.npz", None)):
        rebuild(tmp_path / name, read_corpus(tmp_path), folds, seed=3, effort=0.0003)
    first, second = Network.load(tmp_path / "first.npz"), Network.load(tmp_path / "second.npz")
    assert all(map(np.array_equal, first.weights + first.biases, second.weights + second.biases))
    assert [weight.shape for weight in first.weights] == [weight.shape for weight in shipped().weights]
    assert json.loads((tmp_path / "folds/folds.json").read_text()) == {"ann": 0, "bob": 1}


@pytest.mark.parametrize("workers", [1, 3])
def test_the_lockstep_replay_that_the_network_learns_from_spends_as_the_product_does(workers):
    rng = np.random.default_rng(workers)
    sweeps = [simulate(rng).with_points(10).with_runs(np.arange(4)) for _ in range(10)]

    def in_lockstep(sweeps, polled):
        replays = Replays(sweeps, [workers] * len(sweeps))
        return replays.outcomes(replays.run(lambda contest, _: prunes(shipped(), contest), polled))[:, 0].mean()

    pruner = [replay(sweep, workers, in_a_study)[0] for sweep in sweeps]
    daemon = [under_the_daemon(sweep, workers, planned=True)[0][0] for sweep in sweeps]
    assert in_lockstep([sweep.one_series() for sweep in sweeps], polled=False) == pytest.approx(
        np.mean(pruner), abs=0.03
    )
    assert in_lockstep(sweeps, polled=True) == pytest.approx(np.mean(daemon), abs=0.03)
    assert np.mean(pruner) < 0.9
