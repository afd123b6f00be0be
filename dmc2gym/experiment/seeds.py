"""Each episode's seed, from its run's seed and its number.

Training and collection draw from the lower half of the seeds, and evaluation from the upper half,
so they never meet. Within a run, no seed comes twice.
"""

import dataclasses
import functools
import hashlib

from dmc2gym.common import checks

_SEEDS_IN_A_HALF = (checks.MAX_SEED + 1) // 2


@dataclasses.dataclass(frozen=True)
class EpisodeSeeds:
    """An endless list of seeds: `seeds[n]` is that of the run's episode number `n`."""

    run_seed: int
    for_evaluation: bool = False

    def __getitem__(self, episode_number: int) -> int:
        start_of_half = _SEEDS_IN_A_HALF if self.for_evaluation else 0
        return start_of_half + (self._offset + episode_number) % _SEEDS_IN_A_HALF

    @functools.cached_property
    def _offset(self) -> int:
        # Hashed, or else the runs seeded 0 and 1 would share all episodes but one.
        digest = hashlib.sha256(str(self.run_seed).encode()).digest()
        return int.from_bytes(digest[:4], "big")


def for_training(run_seed: object) -> EpisodeSeeds:
    """Check a user's seed, and give its episodes' seeds from the lower half."""
    return EpisodeSeeds(checks.given_seed(run_seed))


def for_evaluation(run_seed: object) -> EpisodeSeeds:
    """Check a user's seed, and give its episodes' seeds from the upper half."""
    return EpisodeSeeds(checks.given_seed(run_seed), for_evaluation=True)
