"""The randomness of a Composer environment that its own `random_state` doesn't cover.

Locomotion's mazes have generators of their own, and some of its tasks and arenas draw from NumPy's
global one.
"""

import sys
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from dmc2gym.common import interrupts, seeds
from dmc2gym.host.libraries import Environment

Result = TypeVar("Result")

_MAZE_SETTINGS = (
    *("height", "width", "max_rooms", "room_min_size", "room_max_size", "max_variations"),
    *("spawns_per_room", "spawn_token", "objects_per_room", "object_token"),
)


def is_composer(env: Environment) -> bool:
    return hasattr(env.task, "root_entity")


class HiddenRandomness:
    """Made for a seed, it reseeds the mazes of `env` and stands in for `np.random` as it runs."""

    def __init__(self, env: Environment, seed: int | None) -> None:
        # It is seeded otherwise than the task's generator, so that the two don't draw alike.
        first_draws = np.random.RandomState(seeds.for_random_state(seed)).randint(2**31, size=8)
        self._state = np.random.RandomState(first_draws).get_state()
        self.run(lambda: _reseed_mazes(env))

    def run(self, work: Callable[[], Result]) -> Result:
        users_state = np.random.get_state()

        def swap_and_work() -> Result:
            np.random.set_state(self._state)
            result = work()
            self._state = np.random.get_state()
            return result

        return interrupts.run_then(swap_and_work, lambda: np.random.set_state(users_state))


def _reseed_mazes(env: Environment) -> None:
    labmaze = sys.modules.get("labmaze")
    for entity in env.task.iter_entities():
        maze = getattr(entity, "_maze", None)
        if labmaze is not None and type(maze) is labmaze.RandomMaze:
            # A maze takes a seed only as it is built, and then one from `np.random` by default.
            settings = {name: getattr(maze, f"_{name}") for name in _MAZE_SETTINGS}
            vars(maze).update(vars(labmaze.RandomMaze(**settings)))
