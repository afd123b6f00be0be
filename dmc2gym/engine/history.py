"""The last few frames of something, for each env of a batch."""

import numpy as np
from numpy.typing import DTypeLike

from dmc2gym.common.arrays import Array, Rows


class History:
    """`frames[row]` holds `length` frames, oldest first."""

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

    def _make_views(self) -> None:
        self.flat = self.frames.reshape(len(self.frames), -1)  # each env's frames in one vector
        self._slots = list(self.frames.swapaxes(0, 1))
        self._shifts = list(zip(self._slots[:-1], self._slots[1:], strict=True))

    def restart(self, rows: Rows, frame: Array) -> None:
        """Begin an episode, whose first frame stands in for those before it."""
        for slot in self._slots:
            slot[rows] = frame

    def push(self, rows: Rows, frame: Array) -> None:
        for older, newer in self._shifts:
            older[rows] = newer[rows]
        self._slots[-1][rows] = frame
