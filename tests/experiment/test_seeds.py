"""A run's seed may be any size. Its episodes' seeds always fit in 32 bits."""

import numpy as np
import pytest

from dmc2gym.experiment import Dataset, collect, evaluate
from dmc2gym.experiment.seeds import EpisodeSeeds
from tests.support import assert_close, flat, oracle


@pytest.mark.parametrize("run", [0, 1, 2**32 - 1, 2**64 + 1])
def test_seeds_wrap_around_within_their_half(run):
    """No run is long enough to get there, so this looks inside."""
    last = 2**31 - 1
    assert EpisodeSeeds(run)[last] < 2**31 <= EpisodeSeeds(run, for_evaluation=True)[last] < 2**32


def test_a_large_seed_has_other_episodes_than_its_low_bits():
    assert len({EpisodeSeeds(run)[0] for run in (1, 2**32 + 1, 2**64 + 1)}) == 3


def still(obs):
    return np.zeros((len(obs), 1))


@pytest.mark.parametrize("seed", [2**32, 2**64 + 1])
def test_evaluate_takes_a_large_seed(seed):
    def evaluated(seed):
        return evaluate(still, "cartpole-swingup", episodes=1, seed=seed, episode_length=1)

    result = evaluated(seed)
    assert result.seeds[0] != evaluated(seed % 2**32).seeds[0]
    reference = oracle("cartpole", "swingup", int(result.seeds[0]))
    reference.reset()
    assert_close(result.returns[0], reference.step([0.0]).reward)


@pytest.mark.parametrize(("seed", "format"), [(2**32, "minari"), (2**64 + 1, "parquet")])
def test_collect_stores_a_large_seed_and_goes_on_under_it(seed, format):
    options = {"path": "data-v0", "format": format, "episode_length": 2, "dtype": "float64"}
    collect("random", "cartpole-swingup", episodes=1, seed=seed, **options)
    collect("random", "cartpole-swingup", episodes=2, seed=seed, **options)
    dataset = Dataset("data-v0")
    assert (dataset.seed, len(dataset)) == (seed, 2)
    first = oracle("cartpole", "swingup", dataset[1].seed).reset()
    assert_close(dataset[1].observations[0], flat(first))
    with pytest.raises(FileExistsError, match=f"seed {seed}, not {seed % 2**32}"):
        collect("random", "cartpole-swingup", episodes=3, seed=seed % 2**32, **options)
