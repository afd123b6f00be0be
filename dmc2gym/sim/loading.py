"""Loading a task's dm_control environment, and seeding it."""

import contextlib
import math
from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np

from dmc2gym.host.libraries import Environment, MjModel
from dmc2gym.options.config import Config
from dmc2gym.sim import mujoco_log
from dmc2gym.tasks.task import Task

mujoco_log.install_filter()


def load(task: Task, config: Config, seed: int | None) -> Environment:
    assert task.load is not None, "an environment that the user built can't be loaded again"
    env = task.load(
        task_kwargs={"random": seed, **config.task_kwargs},
        environment_kwargs=dict(config.environment_kwargs),
        visualize_reward=config.visualize_reward,
    )
    env._step_limit = math.inf  # the engine ends episodes
    return env


def generator_of(env: Environment) -> np.random.RandomState:
    """The generator that `env` draws its episodes from; a spare one if it has none."""
    for random in (getattr(env, "random_state", None), getattr(env.task, "random", None)):
        if isinstance(random, np.random.RandomState):
            return random
    return np.random.RandomState(0)


def reseed(task: Task, model: MjModel, random: np.random.RandomState, seed: int | None) -> None:
    """Put `random` and `model` where loading the task with `seed` would have left them."""
    random.seed(seed)
    if task.batched_class is not None:
        task.batched_class.redraw_model(model, random)


@contextlib.contextmanager
def without_terrain_upload(task: Task, env: Environment) -> Iterator[None]:
    """Keep quadruped-escape's reset from opening an OpenGL context only to upload its terrain."""
    physics = env.physics
    uploads = task.batched_class is not None and task.batched_class.reset_uploads_terrain
    if not uploads or physics._contexts is not None:
        yield
        return
    idle_thread = SimpleNamespace(call=lambda *arguments: None)
    gl = SimpleNamespace(make_current=lambda: contextlib.nullcontext(idle_thread))
    physics._contexts = SimpleNamespace(gl=gl, mujoco=SimpleNamespace(ptr=None))
    try:
        yield
    finally:
        physics._contexts = None
