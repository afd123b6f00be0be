"""What to draw, and the interface of whatever draws it."""

from typing import NamedTuple, Protocol

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.sim.simulator import Painter, Simulator

# The shape and dtype of one pixel, in each mode.
_PIXELS = {
    "rgb_array": ((3,), np.uint8),
    "depth_array": ((), np.float32),
    "segmentation_array": ((2,), np.int32),
}


class CannotDraw(ValueError):
    """The built-in renderer lacks a feature, such as "a fisheye camera", that OpenGL has."""

    def __init__(self, feature: str) -> None:
        super().__init__(feature)
        self.feature = feature

    def __str__(self) -> str:
        return (
            f'The built-in renderer can\'t draw {self.feature}. Use renderer="gl" for this scene.'
        )


class View(NamedTuple):
    """A request for a picture.

    Attributes:
        height: In pixels.
        width: In pixels.
        camera: The index of one of the model's cameras, or -1 for the free camera.
        mode: What a pixel holds. In "rgb_array" it is three uint8. In "depth_array" it is one
            float32, in metres along the camera's axis. In "segmentation_array" it is two int32: an
            object's id and its `mjtObj`, or -1 and -1 where there is no object.
        planar: Whether colours lie in memory with their channels first, so that a channels-first
            observation needs no copy. They are indexed with their channels last either way.
    """

    height: int
    width: int
    camera: int
    mode: str = "rgb_array"
    planar: bool = False

    def empty_frames(self, count: int) -> Array:
        """Uninitialised frames, of shape (count, height, width) plus the shape of a pixel."""
        if self.planar:
            channels_first = np.empty((count, 3, self.height, self.width), np.uint8)
            return channels_first.transpose(0, 2, 3, 1)
        pixel_shape, dtype = _PIXELS[self.mode]
        return np.empty((count, self.height, self.width, *pixel_shape), dtype)


class Renderer(Protocol):
    """Draws the envs of one simulator."""

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """Draw some envs as they are now.

        Args:
            simulator: Gives each row's model and data. Rows may share a model or have their own,
                and a row's model may be replaced between calls.
            rows: Which of its envs to draw.
            view: The size, camera and mode of every frame.

        Returns:
            A frame for each of `rows`, as `view.empty_frames(len(rows))` lays them out.
        """

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """As `render`, but draw the env `rows[i]` into `frames[slots[i]]`.

        `rows` and `slots` are contiguous int32, and `rows` must rise. `frames` is laid out as
        `view.empty_frames` lays them out.
        """

    def painter(self, simulator: Simulator, view: View) -> Painter | None:
        """How the native engine can draw such frames itself, until `set_scenery` or `close`.

        None if it can't. It leaves to `render_into` each env that a painter fails on.
        """

    def set_scenery(self, scenery: Scenery | None) -> None:
        """Show it in every colour frame from now on. None brings back the model's own looks."""

    def check_textures(self) -> None:
        """Make sure that the next frames follow every edit so far to the models' textures.

        This reads every texel of every model in use. A frame by itself checks only a sample.
        """

    def close(self) -> None:
        """Free all that was kept from earlier frames."""
