"""The randomness of a Composer environment that its own `random_state` doesn't cover.

Locomotion's mazes have generators of their own, and some of its tasks and arenas draw from NumPy's
global one.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from dmc2gym.common import interrupts, seeds
from dmc2gym.host import versions
from dmc2gym.host.libraries import Environment

Result = TypeVar("Result")

_MAZE_SETTINGS = (
    *("height", "width", "max_rooms", "room_min_size", "room_max_size", "max_variations"),
    *("spawns_per_room", "spawn_token", "objects_per_room", "object_token"),
)
_KNOWN_LABMAZE = "1.0.6"


class _NativeMaze(ctypes.Structure):
    """The start of labmaze's C++ class `RandomMaze`."""

    _fields_ = (
        ("height", ctypes.c_int),
        ("width", ctypes.c_int),
        ("_room_sizes", ctypes.c_int * 4),
        ("_density", ctypes.c_double),
        ("max_rooms", ctypes.c_size_t),
        ("retry_count", ctypes.c_size_t),
        ("extra_connection_probability", ctypes.c_double),
        ("max_variations", ctypes.c_int),
        ("has_doors", ctypes.c_bool),
        ("simplify", ctypes.c_bool),
        ("spawns_per_room", ctypes.c_int),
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
    if labmaze is None:
        return
    for entity in env.task.iter_entities():
        maze = getattr(entity, "_maze", None)
        if isinstance(maze, labmaze.RandomMaze):
            # A maze takes a seed only as it is built, and then one from `np.random` by default.
            vars(maze).update(vars(labmaze.RandomMaze(**_settings_of(maze))))
        elif (
            isinstance(maze, labmaze.FixedMazeWithRandomGoals)
            and maze._random_state is not np.random
        ):
            maze._random_state.seed(np.random.randint(2**31))


def _settings_of(maze: Any) -> dict[str, object]:
    """labmaze has no way to ask for four of them, so those are read from its C++ object."""
    settings = {name: getattr(maze, f"_{name}") for name in _MAZE_SETTINGS}
    if (version := versions.installed("labmaze")) == _KNOWN_LABMAZE:
        # pybind11 keeps the object's address right after Python's own header.
        address = ctypes.c_void_p.from_address(id(maze._native_maze) + object.__basicsize__).value
        native = _NativeMaze.from_address(address or 0)
        found = {name: getattr(native, name) for name, *_ in native._fields_ if name[0] != "_"}
        if all(settings.get(name, value) == value for name, value in found.items()):
            return settings | found
    raise ValueError(
        f"With labmaze {version}, a seed would lose some of the maze's settings. Install labmaze "
        f"{_KNOWN_LABMAZE}."
    )
