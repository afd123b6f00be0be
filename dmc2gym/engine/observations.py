"""Each env's current observation, in the form that its options ask for."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from dmc2gym.common.arrays import ALL_ROWS, Array, Observation, Rows
from dmc2gym.engine import spaces
from dmc2gym.engine.cameras import Cameras
from dmc2gym.engine.disturbing.delayed_stacks import DelayedGpuStacks, DelayedStacks
from dmc2gym.engine.disturbing.disturbances import Disturbances
from dmc2gym.engine.frame_stacks import FrameStacks, Ring
from dmc2gym.engine.gpu_stacks import GpuStacks
from dmc2gym.engine.history import History
from dmc2gym.options.config import Config
from dmc2gym.sim.simulator import Painter, Simulator
from dmc2gym.tasks.sizes import Sizes

Layout: TypeAlias = list[tuple[tuple[int, ...], DTypeLike]]


class _Leaf(NamedTuple):
    """One key of a dict observation."""

    key: str
    entries: slice  # of the flat state
    stacked_shape: tuple[int, ...]
    dtype: str


class Observations:
    """Keeps the stacked states and pictures of each env.

    Attributes:
        on_gpu: The stacks that a GPU keeps, by their kind of picture.
        delayed: The stacks of all pictures if a `Delay` reaches them, and else none.
    """

    def __init__(self, config: Config, simulator: Simulator, cameras: Cameras) -> None:
        self._config = config
        self._simulator = simulator
        self._states_from: Simulator | Disturbances = simulator
        self._cameras = cameras
        self._leaves = _leaves(config, simulator.sizes)
        self._state = None
        if config.has_state:
            shape = (simulator.sizes.observation_size,)
            dtype = config.float_type
            if config.has_dict and any(leaf.dtype != dtype for leaf in self._leaves):
                dtype = "float64"  # which holds the integers too
            self._state = History(simulator.num_envs, config.frame_stack, shape, dtype)
        self._has_dict = config.has_dict  # which every step asks
        self._flat_state = self._state if config.obs_type == "state" else None  # if that is all
        self.on_gpu: dict[str, GpuStacks] = {}
        self._pictures: dict[str, FrameStacks] = {}
        self._make_stacks(queue_length=1)

    def follow(self, disturbances: Disturbances) -> None:
        """From now on, show what those let through."""
        self._states_from = disturbances
        length = disturbances.room.pictures(self._config.frame_skip)
        if length == self._queue_length:
            return
        saved, old_on_gpu = self.save(), list(self.on_gpu.values())
        self._make_stacks(length)
        self.load(saved)
        for stacks in old_on_gpu:
            stacks.close()

    def restart(self, rows: Rows) -> None:
        """Fill the stacks of `rows` with what they show now."""
        if self._state is not None:
            self._state.restart(rows, self._states_from.observe(rows))
        for stacks in self._pictures.values():
            stacks.restart(rows)

    def push(self, rows: Rows) -> None:
        """Add what `rows` show now to their stacks."""
        if self._state is not None:
            self._state.push(rows, self._states_from.observe(rows))
        for stacks in self._pictures.values():
            stacks.push(rows)

    def push_one(self, state: Array) -> None:
        """`push` for a single env, given its flat state."""
        if self._state is not None:
            self._state.push(0, state)
        if self._pictures:
            for stacks in self._pictures.values():
                stacks.push(ALL_ROWS)

    def draw_newest(self, rows: Rows) -> None:
        """For the native engine, which has turned the stacks but couldn't draw these envs."""
        for stacks in self._pictures.values():
            stacks.draw_newest(rows)

    @property
    def state_frames(self) -> Array | None:
        return None if self._state is None else self._state.frames

    def rings(self) -> list[Ring]:
        return [stacks.ring for stacks in self._pictures.values()]

    def painters(self) -> list[Painter]:
        """For each kind of picture and camera; or none, if Python has to draw."""
        painters = [each for stacks in self._pictures.values() for each in stacks.painters()]
        return [] if None in painters else [each for each in painters if each is not None]

    def layout(self) -> Layout:
        """The shapes and types of the buffers in which the native engine gives all observations."""
        num_envs = self._simulator.num_envs
        pictures = self._pictures.values()
        layout: Layout = [
            ((num_envs, *each.joined_shape), each.ring.frames.dtype) for each in pictures
        ]
        if self._state is not None:
            layout.append((self._state.flat.shape, self._state.flat.dtype))
        return layout

    @property
    def is_one_array(self) -> bool:
        """Whether `assemble` gives the only buffer as it is."""
        return not (self.on_gpu or self._has_dict or "+" in self._config.obs_type)

    def assemble(self, buffers: list[Array]) -> Observation:
        """The observations that such buffers hold, or one row of each. It takes them over."""
        if self.on_gpu:
            pairs = zip(self.on_gpu.values(), buffers, strict=False)
            pictures = [stacks.deliver(addresses) for stacks, addresses in pairs]
            buffers = pictures + buffers[len(pictures) :]
        if self._has_dict:
            return dict(zip(self._pictures, buffers, strict=False)) | self._split(buffers[-1])
        if "+" not in self._config.obs_type:
            return buffers[0]
        return dict(zip([*self._pictures, "state"], buffers, strict=False))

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
        saved = {}
        for name, history in self._histories().items():
            saved[name] = history.save()
            if isinstance(history, DelayedStacks):
                saved[self._queue_name(name)] = history.queue.save()
        return saved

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
            if isinstance(history, DelayedStacks):
                history.load_queue(arrays.get(self._queue_name(name)))

    def close(self) -> None:
        for stacks in self.on_gpu.values():
            stacks.close()

    def _make_stacks(self, queue_length: int) -> None:
        config, cameras, num_envs = self._config, self._cameras, self._simulator.num_envs
        self._queue_length = queue_length
        make = FrameStacks if cameras.gpu is None else GpuStacks
        make_delayed = DelayedStacks if cameras.gpu is None else DelayedGpuStacks
        for kind in config.pictures:
            stacks = self._pictures[kind] = (
                make(cameras, kind, config.channels_first, num_envs, config.frame_stack)
                if queue_length == 1
                else make_delayed(config, cameras, kind, num_envs, queue_length)
            )
            if isinstance(stacks, GpuStacks):
                self.on_gpu[kind] = stacks
        self.delayed = [each for each in self._pictures.values() if isinstance(each, DelayedStacks)]

    def _queue_name(self, name: str) -> str:
        """Under another frame skip, other pictures are drawn ahead."""
        return f"{name},ahead by {self._config.frame_skip}"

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
        buffers = [_read_stacks(stacks, envs) for stacks in self._pictures.values()]
        if self._state is not None:
            buffers.append(self._state.flat[envs].copy())
        return self.assemble(buffers)

    def _split(self, flat: Array) -> dict[str, Array]:
        batch_shape = flat.shape[:-1]
        frames = flat.reshape(*batch_shape, self._config.frame_stack, -1)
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
