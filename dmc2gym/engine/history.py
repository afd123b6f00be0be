"""The last few frames of something, for each env of a batch."""

import itertools

import numpy as np
from numpy.typing import DTypeLike

from dmc2gym.common.arrays import Array, Index


class History:
    """A frame stack for each env.

    Attributes:
        frames: Of shape `(num_envs, length, *shape)`, oldest first.
        flat: The same memory, with each env's frames in one vector.
    """

    def __init__(
        self, num_envs: int, length: int, shape: tuple[int, ...], dtype: DTypeLike
    ) -> None:
        self.frames = np.zeros((num_envs, length, *shape), dtype)
        self._make_views()

    def __getstate__(self) -> tuple[Array]:
        return (self.frames,)  # copies of the views would no longer look into it

    def __setstate__(self, state: tuple[Array]) -> None:
        (self.frames,) = state
        self._make_views()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.frames.shape

    def save(self) -> Array:
        return self.frames.copy()

    def load(self, saved: Array) -> None:
        self.frames[:] = saved

    def restart(self, envs: Index, frame: Array) -> None:
        """Begin an episode, whose first frame stands in for those before it."""
        for slot in self._slots:
            slot[envs] = frame

    def push(self, envs: Index, frame: Array) -> None:
        """Add the newest frame and drop the oldest."""
        for older, newer in self._shifts:
            older[envs] = newer[envs]
        self._slots[-1][envs] = frame

    def _make_views(self) -> None:
        self.flat = self.frames.reshape(len(self.frames), -1)
        self._slots = list(self.frames.swapaxes(0, 1))
        self._shifts = list(itertools.pairwise(self._slots))
