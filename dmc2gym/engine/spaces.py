"""An env's spaces, from its options and its task's sizes alone."""

import sys
from collections import OrderedDict
from typing import Any

import gymnasium
import numpy as np

from dmc2gym.engine.actions import ActionMap
from dmc2gym.options.config import Config
from dmc2gym.tasks import registry
from dmc2gym.tasks.sizes import Sizes


def classic_spaces() -> Any:
    """The spaces module for old Gym code, which checks their class: `gym`'s, if it is in use."""
    return getattr(sys.modules.get("gym"), "spaces", gymnasium.spaces)


def pixel_shape(config: Config) -> tuple[int, ...]:
    channels, size = 3 * config.frame_stack, (config.height, config.width)
    return (channels, *size) if config.channels_first else (*size, channels)


def leaf_shapes(config: Config, info: Sizes) -> dict[str, tuple[int, ...]]:
    """The shapes of a dict observation: at least 1-D, and stacked along the first axis."""
    shapes = {key: shape or [1] for key, shape in info.observations.items()}
    return {key: (config.frame_stack * shape[0], *shape[1:]) for key, shape in shapes.items()}


def unbounded_box(shape: tuple[int, ...], dtype: Any, spaces: Any) -> Any:
    return spaces.Box(-np.inf, np.inf, shape, np.dtype(dtype))


def observation_space(config: Config, info: Sizes, spaces: Any = gymnasium.spaces) -> Any:
    if config.obs_type == "dict":
        shapes = leaf_shapes(config, info).items()
        parts = {key: unbounded_box(shape, config.dtype, spaces) for key, shape in shapes}
        return spaces.Dict(OrderedDict(parts))  # a plain dict would be sorted
    parts = {}
    if config.has_pixels:
        parts["pixels"] = spaces.Box(0, 255, pixel_shape(config), np.uint8)
    if config.has_state:
        size = config.frame_stack * info.observation_size
        parts["state"] = unbounded_box((size,), config.dtype, spaces)
    return parts[config.obs_type] if len(parts) == 1 else spaces.Dict(parts)


def action_space(config: Config, info: Sizes, spaces: Any = gymnasium.spaces) -> Any:
    actions = ActionMap(config, info)
    dtype = np.float32 if config.normalize_actions else np.float64
    return spaces.Box(actions.low.astype(dtype), actions.high.astype(dtype), dtype=dtype)


def reward_range(config: Config) -> tuple[float, float]:
    """Each control step earns from 0 to 1, except that lqr's cost has no bound."""
    if registry.find(config.domain_name, config.task_name).sizes is None:
        return -np.inf, np.inf
    return -np.inf if config.domain_name == "lqr" else 0.0, float(config.frame_skip)
