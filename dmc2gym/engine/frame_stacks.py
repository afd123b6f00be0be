"""The last few pictures of each env, in a ring that the renderer draws straight into."""

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.engine.cameras import Cameras
from dmc2gym.rendering import joining
from dmc2gym.rendering.view import View


class FrameStacks:
    """A stack of `length` frames for each env. No frame is moved once it is drawn.

    Attributes:
        shape: Of what `save` gives: `(num_envs, length)`, and then the shape of a frame.
    """

    def __init__(self, cameras: Cameras, view: View, num_envs: int, length: int) -> None:
        size = (view.height, view.width)
        frame_shape = (3, *size) if view.planar else (*size, 3)
        self.shape = (num_envs, length, *frame_shape)
        self._cameras = cameras
        self._view = view
        self._length = length
        self._frames = np.zeros((num_envs * length, *frame_shape), np.uint8)
        self._first_slots = np.arange(num_envs) * length
        # An episode's frame number n lies in its env's slot n % length.
        self._newest = np.zeros(num_envs, np.int64)
        self._from_newest = np.arange(1 - length, 1)

    def restart(self, rows: Rows) -> None:
        """Begin an episode, whose first frame stands in for those before it."""
        self._newest[rows] = 0
        self._draw(rows)

    def push(self, rows: Rows) -> None:
        """Draw the newest frame over the oldest."""
        self._newest[rows] += 1
        self._draw(rows)

    def read(self, rows: Rows) -> Array:
        """A new array, with each stack joined along its channel axis, oldest first."""
        channels_last = not self._view.planar
        threads = self._cameras.num_threads or 1
        return joining.join(self._frames, self._slots(rows), channels_last, threads)

    def save(self) -> Array:
        """A copy of every stack, oldest first."""
        return self._frames[self._slots(ALL_ROWS)]

    def load(self, saved: Array) -> None:
        self._frames.reshape(self.shape)[:] = saved
        self._newest[:] = self._length - 1

    def _slots(self, rows: Rows) -> Array:
        numbers = np.maximum(self._newest[rows, None] + self._from_newest, 0)
        return (self._first_slots[rows, None] + numbers % self._length).astype(np.int32)

    def _draw(self, rows: Rows) -> None:
        slots = self._first_slots[rows] + self._newest[rows] % self._length
        frames = self._frames.transpose(0, 2, 3, 1) if self._view.planar else self._frames
        self._cameras.render_into(rows, self._view, frames, slots.astype(np.int32))
