"""An env's spaces, from its options and its task's sizes alone."""

import sys
from collections import OrderedDict
from types import ModuleType
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from numpy.typing import DTypeLike

from dmc2gym.engine.actions import ActionMap
from dmc2gym.options.config import Config
from dmc2gym.options.pictures import PICTURES
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

Space: TypeAlias = gymnasium.Space[Any]


def classic_spaces() -> ModuleType:
    """The spaces module for old Gym code, which checks their class: `gym`'s, if it is in use."""
    return getattr(sys.modules.get("gym"), "spaces", gymnasium.spaces)


def picture_shape(config: Config, kind: str) -> tuple[int, ...]:
    """Its frames are stacked along the channel axis, and so are each frame's cameras."""
    channels = PICTURES[kind].channels * len(config.cameras) * config.frame_stack
    size = (config.height, config.width)
    return (channels, *size) if config.channels_first else (*size, channels)


def leaf_shapes(config: Config, sizes: Sizes) -> dict[str, tuple[int, ...]]:
    """The shapes of a dict observation: at least 1-D, and stacked along the first axis."""
    shapes = {key: shape or [1] for key, shape in sizes.observations.items()}
    return {key: (config.frame_stack * shape[0], *shape[1:]) for key, shape in shapes.items()}


def leaf_types(config: Config, sizes: Sizes) -> dict[str, str]:
    """The dtypes of a dict observation."""
    kept = sizes.leaf_types if config.dtype == "auto" else {}
    return {key: kept.get(key, config.float_type) for key in sizes.observations}


def unbounded_box(
    shape: tuple[int, ...], dtype: DTypeLike, spaces: ModuleType = gymnasium.spaces
) -> Box:
    """A box of all that `dtype` can hold."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype.name)
        return spaces.Box(limits.min, limits.max, shape, dtype)
    if dtype.kind == "b":
        return spaces.Box(0, 1, shape, dtype)
    return spaces.Box(-np.inf, np.inf, shape, dtype)


def observation_space(
    config: Config, sizes: Sizes, spaces: ModuleType = gymnasium.spaces
) -> Box | Dict:
    parts = {}
    for kind in config.pictures:
        picture = PICTURES[kind]
        parts[kind] = spaces.Box(
            picture.low, picture.high, picture_shape(config, kind), np.dtype(picture.dtype)
        )
    if config.has_dict:
        _check_keys(config, sizes)
        types = leaf_types(config, sizes)
        for key, shape in leaf_shapes(config, sizes).items():
            parts[key] = unbounded_box(shape, types[key], spaces)
        return spaces.Dict(OrderedDict(parts))  # a plain dict would be sorted
    if config.has_state:
        size = config.frame_stack * sizes.observation_size
        parts["state"] = unbounded_box((size,), config.float_type, spaces)
    return parts[config.obs_type] if len(parts) == 1 else spaces.Dict(parts)


def action_space(config: Config, sizes: Sizes, spaces: ModuleType = gymnasium.spaces) -> Box:
    if sizes.num_choices is not None:
        return spaces.Discrete(sizes.num_choices)
    actions = ActionMap(config, sizes)
    dtype = np.float32 if config.normalize_actions else np.float64
    return spaces.Box(actions.low.astype(dtype), actions.high.astype(dtype), dtype=dtype)


def reward_range(config: Config, task: Task) -> tuple[float, float]:
    """Of an agent step. The suite's rewards start at 0, so a shortened last step is within it."""
    low, high = task.reward_range
    return low * config.frame_skip, high * config.frame_skip


def _check_keys(config: Config, sizes: Sizes) -> None:
    """Pictures and the task's own observations share one dict."""
    for kind in sizes.observations.keys() & config.pictures:
        raise ValueError(
            f"{config.name} has an observation of its own called {kind!r}, which "
            f"obs_type={config.obs_type!r} would hide. Give 'dict' or '{kind}+state'."
        )
