"""Loading a dm_control environment from a `Config`, and seeding and resetting it."""

import contextlib
import inspect
import math
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from dmc2gym.common.errors import unknown_name
from dmc2gym.host.libraries import control, suite
from dmc2gym.options.config import Config
from dmc2gym.sim import mujoco_log
from dmc2gym.tasks.suite import lqr

mujoco_log.install_filter()


def load(config: Config, seed: int | None) -> Any:
    factory = suite._DOMAINS[config.domain_name].SUITE[config.task_name]
    _check_keywords("task_kwargs", config.task_kwargs, factory)
    _check_keywords("environment_kwargs", config.environment_kwargs, control.Environment)
    env = suite.load(
        config.domain_name,
        config.task_name,
        task_kwargs={"random": seed, **config.task_kwargs},
        environment_kwargs=dict(config.environment_kwargs) or None,
        visualize_reward=config.visualize_reward,
    )
    env._step_limit = math.inf  # the engine ends episodes
    return env


def generator_of(env: Any) -> np.random.RandomState:
    """The generator that `env` draws its episodes from; a spare one if it has none."""
    for random in (getattr(env, "random_state", None), getattr(env.task, "random", None)):
        if isinstance(random, np.random.RandomState):
            return random
    return np.random.RandomState(0)


def reseed(env: Any, random: np.random.RandomState, seed: int | None) -> None:
    """Put `random`, and the model, where loading the task with `seed` would have left them."""
    random.seed(seed)
    if isinstance(env.task, suite.lqr.LQRLevel):
        lqr.draw_springs(env.physics.model.ptr, random)


@contextlib.contextmanager
def without_terrain_upload(env: Any) -> Iterator[None]:
    """Keep quadruped-escape's reset from opening a GL context only to upload its terrain."""
    physics = env.physics
    if not isinstance(env.task, suite.quadruped.Escape) or physics._contexts is not None:
        yield
        return
    idle_thread = SimpleNamespace(call=lambda *arguments: None)
    gl = SimpleNamespace(make_current=lambda: contextlib.nullcontext(idle_thread))
    physics._contexts = SimpleNamespace(gl=gl, mujoco=SimpleNamespace(ptr=None))
    try:
        yield
    finally:
        physics._contexts = None


def _check_keywords(option: str, keywords: Mapping[str, Any], function: Any) -> None:
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    known = [name for name in parameters if name not in ("physics", "task", "time_limit")]
    for name in keywords:
        if name == "time_limit":
            raise TypeError(f"time_limit is an option of its own; take it out of {option}.")
        if name not in known:
            raise TypeError(unknown_name(f"{option} key", name, known))
