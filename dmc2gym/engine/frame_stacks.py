"""The last few pictures of each env, in a ring that the renderer draws straight into."""

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.cameras import Cameras
from dmc2gym.options.pictures import PICTURES
from dmc2gym.rendering import joining


class FrameStacks:
    """For each env, `length` pictures of the kind `kind` from each observed camera.

    A step moves no frame. It only turns the list that says where each lies.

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
        frames_per_env = length * len(self._views)
        example = self._views[0].empty_frames(0)
        frame_shape = (example.transpose(0, 3, 1, 2) if self._is_planar else example).shape[1:]
        self.shape = (num_envs, frames_per_env, *frame_shape)
        self._frames = np.zeros((num_envs * frames_per_env, *frame_shape), example.dtype)

        # Where in `_frames` each env's stack lies: oldest first, and then camera by camera.
        self._slots = np.arange(len(self._frames), dtype=np.int32).reshape(num_envs, -1)
        self._oldest_to_newest = np.roll(np.arange(frames_per_env), -len(self._views))

    def restart(self, rows: Rows) -> None:
        """Begin an episode, whose first frame stands in for those before it."""
        self._draw_newest(rows)
        slots = self._slots[rows]
        by_age = slots.reshape(len(slots), -1, len(self._views))
        if by_age.shape[1] > 1:
            self._frames[by_age[:, :-1]] = self._frames[by_age[:, -1:]]

    def push(self, rows: Rows) -> None:
        """Draw the newest frame over the oldest."""
        self._slots[rows] = self._slots[rows].take(self._oldest_to_newest, axis=1)
        self._draw_newest(rows)

    def read(self, rows: Rows) -> Array:
        """A new array, with each stack joined along its channel axis, oldest first."""
        slots = np.ascontiguousarray(self._slots[rows])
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
        return self._frames[self._slots]

    def load(self, saved: Array) -> None:
        self._frames[self._slots] = saved

    def _draw_newest(self, rows: Rows) -> None:
        frames = self._frames.transpose(0, 2, 3, 1) if self._is_planar else self._frames
        for column, view in enumerate(self._views, start=-len(self._views)):
            self._cameras.render_into(rows, view, frames, self._slots[rows, column].copy())
