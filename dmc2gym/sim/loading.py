"""Loading a task's dm_control environment, and seeding it."""

import contextlib
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import TypeVar

import numpy as np

from dmc2gym.common import interrupts, seeds
from dmc2gym.host.libraries import Environment, MjModel
from dmc2gym.options.config import Config
from dmc2gym.sim import mujoco_log
from dmc2gym.tasks.task import Task

Result = TypeVar("Result")

mujoco_log.install_filter()


def load(task: Task, config: Config, seed: int | None) -> Environment:
    assert task.load is not None, "an environment that the user built can't be loaded again"
    env = task.load(
        task_kwargs={"random": seeds.for_random_state(seed), **config.task_kwargs},
        environment_kwargs=dict(config.environment_kwargs),
        visualize_reward=config.visualize_reward,
        **({"renderer": config.renderer} if task.draws_cameras else {}),
    )
    # The engine ends episodes. `Sizes` reads the task's own limit.
    env._own_step_limit = getattr(env, "_step_limit", math.inf)
    env._step_limit = math.inf
    return env


def own_generator(env: Environment) -> np.random.RandomState | None:
    """The generator that `env` draws its episodes from."""
    for random in (getattr(env, "random_state", None), getattr(env.task, "random", None)):
        if isinstance(random, np.random.RandomState):
            return random
    return None


def generator_of(env: Environment) -> np.random.RandomState:
    """`own_generator`, or a spare one if it has none."""
    return own_generator(env) or np.random.RandomState(0)


def reseed(task: Task, model: MjModel, random: np.random.RandomState, seed: int | None) -> None:
    """Put `random` and `model` where loading the task with `seed` would have left them."""
    random.seed(seeds.for_random_state(seed))
    if task.batched_class is not None:
        task.batched_class.redraw_model(model, random)


def without_terrain_upload(task: Task, env: Environment, reset: Callable[[], Result]) -> Result:
    """Keep quadruped-escape's `reset` from opening an OpenGL context only to upload its terrain."""
    uploads = task.batched_class is not None and task.batched_class.reset_uploads_terrain
    if not uploads or env.physics._contexts is not None:
        return reset()
    return interrupts.run_with({(env.physics, "_contexts"): idle_gl_contexts()}, reset)


def idle_gl_contexts() -> SimpleNamespace:
    """Stands in for `physics.contexts`, and does nothing."""
    idle_thread = SimpleNamespace(call=lambda *arguments: None)
    gl = SimpleNamespace(make_current=lambda: contextlib.nullcontext(idle_thread))
    return SimpleNamespace(gl=gl, mujoco=SimpleNamespace(ptr=None))
