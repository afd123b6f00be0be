"""From the engine's flat state back to dm_control's observation."""

import math
from collections import OrderedDict

import numpy as np

from dmc2gym.common.arrays import Array, Observation
from dmc2gym.tasks.sizes import named_leaves


class Unflattener:
    """Cuts a flat state into the arrays and scalars of `spec`, an `observation_spec()`."""

    def __init__(self, spec: object) -> None:
        # One indexing gives each value in its shape, and a NumPy scalar for the shape ().
        self._indices: list[tuple[str, int | slice | Array]] = []
        self._other_types: list[tuple[str, np.dtype[np.generic]]] = []
        start = 0
        for key, leaf in named_leaves(spec).items():
            stop = start + math.prod(leaf.shape)
            if len(leaf.shape) == 0:
                self._indices.append((key, start))
            elif len(leaf.shape) == 1:
                self._indices.append((key, slice(start, stop)))
            else:
                self._indices.append((key, np.arange(start, stop).reshape(leaf.shape)))
            if leaf.dtype != np.float64:
                self._other_types.append((key, leaf.dtype))
            start = stop

    def __call__(self, state: Observation) -> OrderedDict[str, Array]:
        """The values look into `state`, which must be the caller's own."""
        assert not isinstance(state, dict)
        observation = OrderedDict()
        for key, index in self._indices:
            observation[key] = state[index]
        for key, dtype in self._other_types:
            observation[key] = observation[key].astype(dtype)
        return observation
