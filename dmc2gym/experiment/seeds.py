"""Each episode's seed, from its run's seed and its number.

Training and collection draw from the lower half of the seeds, and evaluation from the upper half,
so they never meet. Within a run, no seed comes twice.
"""

import dataclasses
import functools
import hashlib

from dmc2gym.common import checks

_HALF = (checks.MAX_SEED + 1) // 2


@dataclasses.dataclass(frozen=True)
class EpisodeSeeds:
    run_seed: int
    for_evaluation: bool = False

    def __getitem__(self, episode_number: int) -> int:
        return self.for_evaluation * _HALF + (self._first + episode_number) % _HALF

    @functools.cached_property
    def _first(self) -> int:
        # Hashed, or else the runs seeded 0 and 1 would share all episodes but one.
        return int.from_bytes(hashlib.sha256(str(self.run_seed).encode()).digest()[:4], "big")


def for_training(run_seed: object) -> EpisodeSeeds:
    return EpisodeSeeds(checks.given_seed(run_seed))


def for_evaluation(run_seed: object) -> EpisodeSeeds:
    return EpisodeSeeds(checks.given_seed(run_seed), for_evaluation=True)
