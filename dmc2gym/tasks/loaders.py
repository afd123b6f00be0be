"""Calling a function that is written as dm_control writes its tasks."""

import inspect
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from dmc2gym.common.errors import unknown_name

if TYPE_CHECKING:
    from dmc2gym.host.libraries import Environment

Loader: TypeAlias = Callable[..., "Environment"]


def call(
    loader: Loader,
    task_kwargs: dict[str, object],
    environment_kwargs: dict[str, object],
    visualize_reward: bool,
) -> "Environment":
    """Do with `loader` what `dm_control.suite.load` does with one of its own."""
    check_options(loader, task_kwargs, environment_kwargs)
    if environment_kwargs:
        task_kwargs = task_kwargs | {"environment_kwargs": environment_kwargs}
    env = without_engine(loader(**task_kwargs))
    if visualize_reward:
        colour_by_reward(env)
    return env


def colour_by_reward(env: "Environment") -> None:
    """What `visualize_reward=True` does."""
    if not hasattr(env.task, "visualize_reward"):
        raise ValueError("visualize_reward=True needs a task built on the suite's base.Task.")
    env.task.visualize_reward = True


def without_engine(env: "Environment") -> "Environment":
    """dm_control's own environment, also where `env` is from `dmc2gym.suite.load`."""
    hand_over = getattr(type(env), "_hand_over", None)
    return env if hand_over is None else hand_over(env)


def take_time_limit(env: "Environment") -> float:
    """Lift a Composer environment's time limit, for the engine to keep. Return its control steps.

    Composer reads MuJoCo's clock, whose rounding may add a step.
    """
    seconds, env._time_limit = env._time_limit, math.inf
    if math.isinf(seconds):
        return math.inf
    timestep = env.physics.timestep()
    times = np.cumsum(np.full(math.ceil(seconds / timestep) + 1, timestep))
    physics_steps = int(np.searchsorted(times, seconds)) + 1
    return math.ceil(physics_steps / env._n_sub_steps)


def check_options(
    loader: Loader, task_kwargs: dict[str, object], environment_kwargs: dict[str, object]
) -> None:
    from dmc2gym.host.libraries import Environment

    _check_keywords("task_kwargs", task_kwargs, loader)
    _check_keywords("environment_kwargs", environment_kwargs, Environment)


def _check_keywords(option: str, keywords: Iterable[str], function: Callable[..., object]) -> None:
    """Refuse a key of the option `option` that `function` doesn't take."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    known = [name for name in parameters if name not in ("physics", "task")]
    for name in keywords:
        if name == "time_limit" and option == "environment_kwargs":
            raise TypeError(f"time_limit is an option of its own; take it out of {option}.")
        if name not in known:
            raise TypeError(unknown_name(f"{option} key", name, known))
