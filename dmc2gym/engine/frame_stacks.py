"""The last few pictures of each env, in a ring that the renderer draws straight into."""

import enum
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.cameras import Cameras
from dmc2gym.options.pictures import PICTURES
from dmc2gym.sim.simulator import Painter

try:
    from dmc2gym.sim.compiled._stepper import join
except ImportError:  # then OpenGL draws the frames, beside which NumPy's copy costs nothing
    join = None  # type: ignore[assignment]


class Joining(enum.IntEnum):
    END_TO_END = 0
    PIXEL_BY_PIXEL = 1
    PLANE_BY_PLANE = 2


class Ring(NamedTuple):
    """A `FrameStacks` as the native engine reads it, in `native/stacks.h`."""

    frames: Array
    slots: Array
    length: int
    cameras: int
    frame_bytes: int
    pixel_bytes: int
    joining: int


class FrameStacks:
    """For each env, `length` pictures of the kind `kind` from each observed camera.

    A step moves no frame. It only turns the list that says where each lies.

    Attributes:
        shape: Of what `save` gives: `(num_envs, length * cameras)`, and then the shape of a frame.
        joined_shape: Of one env's observation.
        ring: Its memory.
    """

    def __init__(
        self, cameras: Cameras, kind: str, channels_first: bool, num_envs: int, length: int
    ) -> None:
        self._cameras = cameras
        self._channels_first = channels_first
        self._is_planar = channels_first and kind == "pixels"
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
        self._row_numbers = np.arange(num_envs, dtype=np.int32)

        picture = PICTURES[kind]
        size = (self._views[0].height, self._views[0].width)
        channels = frames_per_env * picture.channels
        self.joined_shape: tuple[int, ...]
        self.joined_shape = (channels, *size) if channels_first else (*size, channels)
        joining = Joining.PLANE_BY_PLANE if kind == "segmentation" else Joining.END_TO_END
        self.ring = Ring(
            self._frames,
            self._slots,
            length,
            len(self._views),
            self._frames[0].nbytes,
            picture.bytes_per_pixel,
            joining if channels_first else Joining.PIXEL_BY_PIXEL,
        )

    def painters(self) -> list[Painter | None]:
        """For each camera."""
        return [self._cameras.painter(view) for view in self._views]

    def restart(self, rows: Rows) -> None:
        """Begin an episode, whose first frame stands in for those before it."""
        self.draw_newest(rows)
        slots = self._slots[rows]
        by_age = slots.reshape(len(slots), -1, len(self._views))
        if by_age.shape[1] > 1:
            self._frames[by_age[:, :-1]] = self._frames[by_age[:, -1:]]

    def push(self, rows: Rows) -> None:
        """Draw the newest frame over the oldest."""
        self._slots[rows] = self._slots[rows].take(self._oldest_to_newest, axis=1)
        self.draw_newest(rows)

    def read(self, rows: Rows) -> Array:
        """A new array, with each stack joined along its channel axis, oldest first."""
        if join is None:
            return self.read_with_numpy(rows)
        envs = self._row_numbers[rows]
        joined = np.empty((len(envs), *self.joined_shape), self._frames.dtype)
        join(self.ring, envs, joined, self._cameras.num_threads or 1)
        return joined

    def read_with_numpy(self, rows: Rows) -> Array:
        frames = self._frames
        if not self._is_planar:
            frames = frames.reshape(*frames.shape[:3], -1)
            frames = frames.transpose(0, 3, 1, 2) if self._channels_first else frames
        parts = [frames[column] for column in self._slots[rows].T]
        return np.ascontiguousarray(np.concatenate(parts, 1 if self._channels_first else 3))

    def save(self) -> Array:
        """A copy of every stack, oldest first."""
        return self._frames[self._slots]

    def load(self, saved: Array) -> None:
        self._frames[self._slots] = saved

    def draw_newest(self, rows: Rows) -> None:
        frames = self._frames.transpose(0, 2, 3, 1) if self._is_planar else self._frames
        for column, view in enumerate(self._views, start=-len(self._views)):
            self._cameras.render_into(rows, view, frames, self._slots[rows, column].copy())
