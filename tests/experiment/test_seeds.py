"""No run is long enough to reach the end of its half of the seeds, so this looks inside."""

import pytest

from dmc2gym.experiment.seeds import EpisodeSeeds


@pytest.mark.parametrize("run", [0, 1, 2**32 - 1, 2**64 + 1])
def test_seeds_wrap_around_within_their_half(run):
    last = 2**31 - 1
    assert EpisodeSeeds(run)[last] < 2**31 <= EpisodeSeeds(run, for_evaluation=True)[last] < 2**32


def test_a_large_seed_has_other_episodes_than_its_low_bits():
    assert len({EpisodeSeeds(run)[0] for run in (1, 2**32 + 1, 2**64 + 1)}) == 3
