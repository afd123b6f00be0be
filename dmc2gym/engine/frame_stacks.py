"""The last few pictures of each env, in a ring that the renderer draws straight into."""

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.engine.cameras import Cameras
from dmc2gym.options.pictures import PICTURES
from dmc2gym.rendering import joining


class FrameStacks:
    """For each env, `length` pictures of the kind `kind` from each observed camera.

    No frame is moved once it is drawn.

    Attributes:
        shape: Of what `save` gives: `(num_envs, length * cameras)`, and then the shape of a frame.
    """

    def __init__(
        self, cameras: Cameras, kind: str, channels_first: bool, num_envs: int, length: int
    ) -> None:
        self._cameras = cameras
        self._is_colour = kind == "pixels"
        self._channels_first = channels_first
        self._is_planar = channels_first and self._is_colour
        self._views = [
            view._replace(planar=self._is_planar)
            for view in cameras.observed_views(PICTURES[kind].render_mode)
        ]
        self._length = length
        frames_per_env = length * len(self._views)
        example = self._views[0].empty_frames(0)
        frame_shape = (example.transpose(0, 3, 1, 2) if self._is_planar else example).shape[1:]
        self.shape = (num_envs, frames_per_env, *frame_shape)
        self._frames = np.zeros((num_envs * frames_per_env, *frame_shape), example.dtype)

        # An episode's picture number n lies in its env's place n % length, camera after camera.
        self._newest = np.zeros(num_envs, np.int32)
        self._first_slots = np.arange(num_envs, dtype=np.int32) * frames_per_env
        places = np.arange(frames_per_env, dtype=np.int32)
        self._from_newest = places // len(self._views) + 1 - length
        self._camera_slots = places % len(self._views) * length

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
        slots = self._slots(rows)
        if self._is_colour:
            threads = self._cameras.num_threads or 1
            return joining.join(self._frames, slots, not self._channels_first, threads)
        view = self._views[0]
        with_channels = self._frames.reshape(len(self._frames), view.height, view.width, -1)
        if self._channels_first:
            with_channels = with_channels.transpose(0, 3, 1, 2)
        joined = joining.join_with_numpy(with_channels, slots, not self._channels_first, threads=1)
        return np.ascontiguousarray(joined)

    def save(self) -> Array:
        """A copy of every stack, oldest first."""
        return self._frames[self._slots(ALL_ROWS)]

    def load(self, saved: Array) -> None:
        self._newest[:] = self._length - 1
        self._frames[self._slots(ALL_ROWS)] = saved

    def _slots(self, rows: Rows) -> Array:
        numbers = np.maximum(self._newest[rows, None] + self._from_newest, 0)
        return self._first_slots[rows, None] + self._camera_slots + numbers % self._length

    def _draw(self, rows: Rows) -> None:
        slots = self._first_slots[rows] + self._newest[rows] % self._length
        frames = self._frames.transpose(0, 2, 3, 1) if self._is_planar else self._frames
        for number, view in enumerate(self._views):
            self._cameras.render_into(rows, view, frames, slots + number * self._length)
