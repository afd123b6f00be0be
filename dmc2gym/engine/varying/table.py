"""Named arrays with a row for each env, which come into being as they are first written."""

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.sim.simulator import shape_error


class Table:
    """A row that was never written holds zeros."""

    def __init__(self, num_envs: int) -> None:
        self.arrays: dict[str, Array] = {}
        self._num_envs = num_envs

    def reserve(self, examples: dict[str, Array]) -> None:
        """Add arrays like these, unless they are there already."""
        for name, example in examples.items():
            if name not in self.arrays:
                self.arrays[name] = np.zeros((self._num_envs, *example.shape[1:]), example.dtype)

    def take(self, rows: Rows) -> dict[str, Array]:
        """Views for a slice, and else copies."""
        return {name: array[rows] for name, array in self.arrays.items()}

    def put(self, rows: Rows, values: dict[str, Array]) -> None:
        self.reserve(values)
        for name, new in values.items():
            if new.shape[1:] == self.arrays[name].shape[1:]:
                self.arrays[name][rows] = new
            elif len(new) == self._num_envs:  # a task that builds a new model for each episode
                self.arrays[name] = new.copy()
            else:
                raise shape_error(name)

    def check(self, arrays: dict[str, Array], section: str) -> None:
        """Refuse a snapshot whose `section` doesn't fit."""
        for name in snapshot.section(arrays, section).keys() & self.arrays.keys():
            snapshot.require(arrays, f"{section}/{name}", self.arrays[name].shape[1:])

    def load(self, saved: dict[str, Array]) -> None:
        """In place, since a renderer may be looking at the arrays."""
        self.reserve(saved)
        for name, array in self.arrays.items():
            array[:] = saved.get(name, 0)
