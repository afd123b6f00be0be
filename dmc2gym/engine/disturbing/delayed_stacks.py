"""Pictures that reach the agent late.

An agent step shows one picture, so however long the delay, it draws only one: that which a later
step will show, at the control step that lies the delay before that step's end.
"""

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.cameras import Cameras
from dmc2gym.engine.frame_stacks import FrameStacks
from dmc2gym.engine.gpu_stacks import GpuStacks
from dmc2gym.options.config import Config


def ends_within(steps: Array, steps_left: Array, frame_skip: int) -> Array:
    """How many agent steps end within the next `steps` control steps of an episode."""
    return np.where(steps < steps_left, steps // frame_skip, -(-steps_left // frame_skip))


class DelayedStacks(FrameStacks):
    """Its newest picture comes out of a queue, and not from the renderer.

    Attributes:
        queue: The pictures that have been drawn ahead.
        lags: For each env, how many of those are newer than the one that `push` is to take.
    """

    def __init__(
        self, config: Config, cameras: Cameras, kind: str, num_envs: int, room: int
    ) -> None:
        super().__init__(cameras, kind, config.channels_first, num_envs, config.frame_stack)
        self.queue = self._make_queue(kind, num_envs, room)
        self.lags = np.zeros(num_envs, np.int64)

    def restart(self, rows: Rows) -> None:
        self.queue.restart(rows)
        self.lags[rows] = 0
        super().restart(rows)

    def load_queue(self, saved: Array | None) -> None:
        """From a queue of any length. Without one, the stack's newest picture stands in for all."""
        cameras = len(self._views)
        if saved is None or saved.shape[2:] != self.shape[2:] or saved.shape[1] < cameras:
            saved = self.save()[:, -cameras:]
        places = np.arange(-self.queue.shape[1], 0)
        oldest = places % cameras - saved.shape[1]  # of the same camera
        self.queue.load(saved[:, np.maximum(places, oldest)])

    def draw_newest(self, rows: Rows) -> None:
        envs = self._row_numbers[rows]
        cameras = np.arange(-len(self._views), 0)
        queued = self.queue.ring
        slots = queued.slots[envs[:, None], cameras - len(cameras) * self.lags[envs, None]]
        self._frames[self._slots[envs[:, None], cameras]] = queued.frames[slots]

    def _make_queue(self, kind: str, num_envs: int, room: int) -> FrameStacks:
        return FrameStacks(self._cameras, kind, self._channels_first, num_envs, room)


class DelayedGpuStacks(DelayedStacks, GpuStacks):
    """Only addresses come out of its queue, which has to keep those frames while they are shown."""

    queue: GpuStacks

    def close(self) -> None:
        self.queue.close()
        super().close()

    def _make_queue(self, kind: str, num_envs: int, room: int) -> GpuStacks:
        spare = self.ring.length + 1  # a whole stack, and the next episode's first frame
        return GpuStacks(self._cameras, kind, self._channels_first, num_envs, room, spare)
