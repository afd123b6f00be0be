"""What to draw, and the interface of whatever draws it."""

from typing import NamedTuple, Protocol

from dmc2gym.arrays import Array
from dmc2gym.sim.simulator import Simulator


class View(NamedTuple):
    height: int
    width: int
    camera: int  # the model's index, or -1 for the free camera
    depth: bool = False


class Renderer(Protocol):
    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """One frame a row: uint8 `(n, H, W, 3)`, or for depth float32 `(n, H, W)` in metres."""

    def close(self) -> None: ...
