"""Each env's current observation, in the form that its options ask for."""

import math
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Observation, Rows
from dmc2gym.engine import spaces
from dmc2gym.engine.cameras import Cameras
from dmc2gym.engine.frame_stacks import FrameStacks
from dmc2gym.engine.history import History
from dmc2gym.options.config import Config
from dmc2gym.sim.simulator import Simulator
from dmc2gym.tasks.sizes import Sizes


class _Leaf(NamedTuple):
    """One key of a dict observation."""

    key: str
    entries: slice  # of the flat state
    stacked_shape: tuple[int, ...]
    dtype: str


class Observations:
    """Keeps the stacked states and pictures of each env."""

    def __init__(self, config: Config, simulator: Simulator, cameras: Cameras) -> None:
        self._config = config
        self._simulator = simulator
        self._cameras = cameras
        self._leaves = _leaves(config, simulator.sizes)
        self._state = None
        if config.has_state:
            shape = (simulator.sizes.observation_size,)
            dtype = config.float_type
            if config.obs_type == "dict" and any(leaf.dtype != dtype for leaf in self._leaves):
                dtype = "float64"  # which holds the integers too
            self._state = History(simulator.num_envs, config.frame_stack, shape, dtype)
        self._flat_state = self._state if config.obs_type == "state" else None  # if that is all
        self._pictures = {
            kind: FrameStacks(
                cameras, kind, config.channels_first, simulator.num_envs, config.frame_stack
            )
            for kind in config.pictures
        }

    def restart(self, rows: Rows) -> None:
        """Fill the stacks of `rows` with what they show now."""
        if self._state is not None:
            self._state.restart(rows, self._simulator.observe(rows))
        for stacks in self._pictures.values():
            stacks.restart(rows)

    def push(self, rows: Rows) -> None:
        """Add what `rows` show now to their stacks."""
        if self._state is not None:
            self._state.push(rows, self._simulator.observe(rows))
        for stacks in self._pictures.values():
            stacks.push(rows)

    def push_one(self, state: Array) -> None:
        """`push` for a single env, given its flat state."""
        if self._state is not None:
            self._state.push(0, state)
        if self._pictures:
            for stacks in self._pictures.values():
                stacks.push(ALL_ROWS)

    def read(self, rows: Rows) -> Observation:
        """The latest observations of `rows`, in new arrays."""
        if self._flat_state is not None:
            return self._flat_state.flat[rows].copy()
        return self._read(rows)

    def read_one(self, row: int = 0) -> Observation:
        """The latest observation of one env, without a batch axis."""
        if self._flat_state is not None:
            return self._flat_state.flat[row].copy()
        return self._read(row)

    def save(self) -> dict[str, Array]:
        return {name: history.save() for name, history in self._histories().items()}

    def load(self, arrays: dict[str, Array]) -> None:
        """Take up saved stacks, once the simulator has taken up its own part."""
        histories = self._histories()
        kept = {
            name: history
            for name, history in histories.items()
            if name in arrays and arrays[name].shape == history.shape
        }
        # An env that observes otherwise than the saved one starts its stacks afresh.
        if len(kept) < len(histories) and arrays["started"].any():
            self.restart(ALL_ROWS)
        for name, history in kept.items():
            history.load(arrays[name])

    def _histories(self) -> dict[str, History | FrameStacks]:
        """By their names in a snapshot, which differ wherever frames of the same shape would."""
        config = self._config
        histories: dict[str, History | FrameStacks] = {}
        if self._state is not None:
            histories[f"frames/state,{self._state.frames.dtype}"] = self._state
        for kind, stacks in self._pictures.items():
            cameras = "+".join(map(str, config.cameras))
            source = f"{'camera' if kind == 'pixels' else kind} {cameras}"
            layout = "" if config.channels_first else ",last"
            histories[f"frames/{source},{self._cameras.renderer_name}{layout}"] = stacks
        return histories

    def _read(self, envs: int | Rows) -> Observation:
        if self._pictures:
            parts = {kind: _read_stacks(stacks, envs) for kind, stacks in self._pictures.items()}
            if self._state is not None:
                parts["state"] = self._state.flat[envs].copy()
            return parts if len(parts) > 1 else parts[self._config.obs_type]
        assert self._state is not None
        frames = self._state.frames[envs]
        batch_shape = frames.shape[:-2]
        return {
            key: frames[..., entries].astype(dtype).reshape(*batch_shape, *shape)
            for key, entries, shape, dtype in self._leaves
        }


def _read_stacks(stacks: FrameStacks, envs: int | Rows) -> Array:
    if isinstance(envs, slice | np.ndarray):
        return stacks.read(envs)
    return stacks.read(slice(envs, envs + 1))[0]


def _leaves(config: Config, sizes: Sizes) -> list[_Leaf]:
    leaves = []
    types = spaces.leaf_types(config, sizes)
    start = 0
    for key, stacked_shape in spaces.leaf_shapes(config, sizes).items():
        stop = start + math.prod(stacked_shape) // config.frame_stack
        leaves.append(_Leaf(key, slice(start, stop), stacked_shape, types[key]))
        start = stop
    return leaves
