"""Each env's current observation, in the form that its options ask for."""

import math
from collections.abc import Callable

import numpy as np

from dmc2gym.common.arrays import Array, Observation, Rows
from dmc2gym.engine import spaces
from dmc2gym.engine.history import History
from dmc2gym.options.config import Config
from dmc2gym.sim.simulator import Simulator


class Observations:
    def __init__(self, config: Config, simulator: Simulator) -> None:
        self._config, self._simulator = config, simulator
        num_envs, stack = simulator.num_envs, config.frame_stack
        self._state = self._pixels = None
        if config.has_state:
            size = simulator.info.observation_size
            self._state = History(num_envs, stack, (size,), config.dtype)
        if config.has_pixels:
            size_2d = (config.height, config.width)
            shape = (3, *size_2d) if config.channels_first else (*size_2d, 3)
            self._pixels = History(num_envs, stack, shape, np.uint8)
        self._leaves = []
        start = 0
        for key, stacked_shape in spaces.leaf_shapes(config, simulator.info).items():
            stop = start + math.prod(stacked_shape) // stack
            self._leaves.append((key, slice(start, stop), stacked_shape))
            start = stop

    def histories(self, pixel_source: str) -> dict[str, History]:
        """By names that differ wherever frames of the same shape would."""
        config = self._config
        named = {
            f"frames/state,{config.dtype}": self._state,
            f"frames/{pixel_source}{'' if config.channels_first else ',last'}": self._pixels,
        }
        return {name: history for name, history in named.items() if history is not None}

    def update(
        self, rows: Rows, record: Callable[[History, Rows, Array], None], frames: Array | None
    ) -> None:
        """Observe `rows`, pictured in `frames`. `record` is `History.restart` or `History.push`."""
        if self._state is not None:
            record(self._state, rows, self._simulator.observe(rows))
        if self._pixels is not None and frames is not None:
            if self._config.channels_first:
                frames = frames.swapaxes(-1, -2).swapaxes(-2, -3)
            record(self._pixels, rows, frames)

    def read(self, rows: Rows) -> Observation:
        """The latest observations of `rows`, in new arrays."""
        obs_type = self._config.obs_type
        if self._state is None:
            assert self._pixels is not None
            return self._join_channels(self._pixels.frames[rows])
        flat = self._state.flat[rows]
        if obs_type == "state":
            return flat.copy()
        if self._pixels is not None:
            return {"pixels": self._join_channels(self._pixels.frames[rows]), "state": flat.copy()}
        batch_shape = flat.shape[:-1]
        frames = self._state.frames[rows]
        return {
            key: frames[..., entries].copy().reshape(*batch_shape, *shape)
            for key, entries, shape in self._leaves
        }

    def _join_channels(self, frames: Array) -> Array:
        batch_shape = frames.shape[:-4]
        if not self._config.channels_first:
            frames = np.moveaxis(frames, -4, -2)
        return frames.copy().reshape(*batch_shape, *spaces.pixel_shape(self._config))
