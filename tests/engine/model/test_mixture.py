import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import logistic

from aitkenwatch.engine.model.mixture import Mixture
from aitkenwatch.engine.model.network import beliefs_from
from aitkenwatch.engine.model.parameters import PARAMETERS, Parameters, shipped


def any_mixture(seed):
    rng = np.random.default_rng(seed)
    return Mixture(rng.dirichlet(np.ones(6)), rng.normal(0, 0.5, 6), rng.uniform(0.1, 1, 6))


@pytest.mark.parametrize("seed", range(5))
def test_a_mixture_agrees_with_scipy_and_its_quantiles_with_its_chances(seed):
    mixture, values = any_mixture(seed), np.linspace(-3, 3, 7)
    parts = logistic(mixture.centres, mixture.widths)
    assert mixture.chance_under(values) == pytest.approx(parts.cdf(values[:, None]) @ mixture.weights)
    assert mixture.density(values) == pytest.approx(parts.pdf(values[:, None]) @ mixture.weights)
    chances = np.array([0.03, 0.3, 0.5, 0.97])
    [quantiles] = Mixture(*(field[None] for field in mixture)).quantiles(chances[None])
    assert mixture.chance_under(quantiles) == pytest.approx(chances, abs=0.003)


def test_the_network_gives_the_same_on_numpy_and_jax_and_in_a_batch():
    network = shipped().network
    inputs = np.random.default_rng(0).standard_normal((3, network.skip.shape[1]), np.float32)
    batch = beliefs_from(network.outputs(inputs))
    alone = beliefs_from(network.outputs(jnp.asarray(inputs[1:2]))).row(0)
    assert np.asarray(alone.band) == pytest.approx(batch.band[1], abs=1e-3)
    assert np.asarray(alone.ends.mean) == pytest.approx(batch.ends.mean[1], abs=1e-3)
    assert batch.ends.weights.sum(axis=-1) == pytest.approx(1, abs=1e-5)


def test_the_parameters_are_small_and_survive_their_file(tmp_path):
    assert PARAMETERS.stat().st_size < 2_000_000
    shipped().save(tmp_path / "again.npz")
    again = Parameters.load(tmp_path / "again.npz")
    assert again.caution == shipped().caution
    assert all(map(np.array_equal, again.network.weights, shipped().network.weights))
