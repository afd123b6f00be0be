"""What to draw, and the interface of whatever draws it."""

from typing import NamedTuple, Protocol

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.sim.simulator import Simulator

_PIXELS = {
    "rgb_array": ((3,), np.uint8),
    "depth_array": ((), np.float32),  # metres along the camera's axis
    "segmentation_array": ((2,), np.int32),  # an object's id and its mjtObj, or -1 and -1
}


class View(NamedTuple):
    height: int
    width: int
    camera: int  # the model's index, or -1 for the free camera
    mode: str = "rgb_array"
    planar: bool = False  # colours lie in memory with channels first, though indexed with them last

    def empty_frames(self, count: int) -> Array:
        if self.planar:
            return np.empty((count, 3, self.height, self.width), np.uint8).transpose(0, 2, 3, 1)
        shape, dtype = _PIXELS[self.mode]
        return np.empty((count, self.height, self.width, *shape), dtype)


class Renderer(Protocol):
    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """One frame for each row, as `View.empty_frames` lays them out."""

    def check_textures(self) -> None:
        """Make sure that the next frame follows every edit to the model's textures."""

    def close(self) -> None: ...
