"""Seeds for frameworks that give them before the reset that uses them."""

from collections.abc import Collection

from dmc2gym.common import checks


class PendingSeeds:
    """Each env's seed waits for that env's next reset.

    Attributes:
        by_env: An entry for each env, which is None if it goes on with its random stream.
    """

    def __init__(self, num_envs: int) -> None:
        self.by_env: list[int | None] = [None] * num_envs

    def set(self, seed: object) -> None:
        """A number gives env `i` the seed `seed + i`."""
        self.by_env = checks.row_seeds(seed, len(self.by_env))

    def mark_used(self, ids: Collection[int]) -> None:
        """Call this after the reset, so that one that is interrupted keeps all its seeds."""
        remaining = list(self.by_env)
        for env_id in ids:
            remaining[env_id] = None
        self.by_env = remaining
