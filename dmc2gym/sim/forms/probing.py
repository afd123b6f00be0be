"""Finding out by trial what the `Task` of a shipped name knows in advance."""

import contextlib
import dataclasses
import pickle
from collections.abc import Iterator

import numpy as np

from dmc2gym.host import field_names
from dmc2gym.host.libraries import Environment
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.forms import trial
from dmc2gym.sim.live import attributes, live_state
from dmc2gym.sim.model import model_fields
from dmc2gym.tasks import registry
from dmc2gym.tasks.suite import catalogue
from dmc2gym.tasks.task import Task


def task_of(config: Config) -> Task:
    """The task that `config` names. One that isn't known is loaded a few times to be examined."""
    task = registry.find(config.domain_name, config.task_name)
    if task.is_known:
        return task
    task_kwargs = {key: value for key, value in config.task_kwargs.items() if key != "random"}
    with sparing_global_generator():
        config = dataclasses.replace(config, task_kwargs=task_kwargs)
        task, spare_env = _examine(task, config)
        return task if task.own_form is None else trial.try_own_form(task, spare_env)


def with_batched_form(task: Task, env: Environment) -> Task:
    """`task`, with the batched form of the stock class that the task of `env` is built on."""
    return dataclasses.replace(task, batched=catalogue.batched_path_for(type(env.task)))


@contextlib.contextmanager
def sparing_global_generator() -> Iterator[None]:
    """A trial must not use up numbers that the user's task draws from `np.random`."""
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)


def _examine(task: Task, config: Config) -> tuple[Task, Environment]:
    """Does seeding a loaded env again give the env that loading with that seed gives?

    It also returns an env that has not been reset.
    """
    reseeded = loading.load(task, config, seed=0)
    task = with_batched_form(task, reseeded)
    loading.reseed(task, reseeded.physics.model.ptr, loading.generator_of(reseeded), seed=1)
    fresh = loading.load(task, config, seed=1)

    same_stream = _next_number(reseeded) == _next_number(fresh)
    reseeded_contents = _contents(reseeded)
    fresh_contents = _contents(fresh)
    if same_stream and reseeded_contents == fresh_contents:
        return task, fresh
    # What varies even under one seed, such as a draw from `np.random`, stays as first loaded.
    follows_seed = fresh_contents == _contents(loading.load(task, config, seed=1))
    names = field_names.of_model()
    task = dataclasses.replace(
        task,
        loads_alike=False,
        load_draws=tuple(name for name in names if reseeded_contents[name] != fresh_contents[name]),
        reloads_for_seed=follows_seed or not same_stream,
    )
    return task, fresh


def _next_number(env: Environment) -> float:
    return loading.generator_of(env).random_sample()


def _contents(env: Environment) -> dict[str, bytes]:
    """The numbers in an env's model and task, and the states of the task's other generators."""
    model = env.physics.model.ptr
    arrays = {name: model_fields.read(model, name) for name in field_names.of_model()}
    arrays |= live_state.task_attributes(env)
    contents = {name: array.tobytes() for name, array in arrays.items()}
    return contents | {"generators": pickle.dumps(attributes.other_generators(env))}
