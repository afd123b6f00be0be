"""Gymnasium's render modes that end in "_list", for a batch."""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine.engine import Engine


class FrameLists:
    """As a listener, it keeps each env's frames since its last reset or the last `take`."""

    def __init__(self, engine: Engine, mode: str) -> None:
        self._engine = engine
        self._mode = mode
        self._frames: list[list[Array]] = [[] for _ in range(engine.num_envs)]

    def take(self) -> tuple[list[Array], ...]:
        taken = tuple(self._frames)
        self._frames = [[] for _ in taken]
        return taken

    def on_reset(self, rows: list[int]) -> None:
        for row in rows:
            self._frames[row] = []
        self.on_step(rows)

    def on_step(self, rows: list[int]) -> None:
        cameras = self._engine.cameras
        frames = cameras.render(np.array(rows, np.intp), cameras.view(mode=self._mode))
        for row, frame in zip(rows, frames, strict=True):
            self._frames[row].append(frame)

    def close(self) -> None:
        """The frames stay until they are taken."""
