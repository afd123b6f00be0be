"""Making sure of a user's task before it is registered."""

import dataclasses
import functools
import inspect

from dmc2gym.host.libraries import Environment
from dmc2gym.sim.forms import probing, trial
from dmc2gym.sim.forms.over_base import LoadOverBase
from dmc2gym.tasks import loaders
from dmc2gym.tasks.batched import BatchedTask
from dmc2gym.tasks.loaders import Loader
from dmc2gym.tasks.names import Pair
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task
from dmc2gym.tasks.written.definition import defines


def admit(pair: Pair, loader: Loader, form_class: type[BatchedTask] | None) -> Task:
    """Load the task once, try its form, and return its `Task`. Raise if either is malformed."""
    task = Task(*pair, load=functools.partial(loaders.call, loader), own_form=form_class)
    _check_takes_random(task, loader)
    with probing.sparing_global_generator():
        return _tried(task, _load(task, loader))


def admit_over(pair: Pair, base: Task | Loader, form_class: type[BatchedTask]) -> Task:
    """`admit` for a task that is written once."""
    with probing.sparing_global_generator():
        if not isinstance(base, Task):
            base = admit(pair, base, form_class=None)
        if base.draws_cameras:
            raise TypeError(
                f"{base.name} is a Composer environment, and can't be a base. Choose a task that "
                "is built as the suite's are."
            )
        load = LoadOverBase(base, form_class)
        task = Task(*pair, load=load, own_form=form_class)
        if not defines(form_class, "reward"):
            task = dataclasses.replace(task, reward_range=base.reward_range)
        return _tried(task, load({"random": 0}, {}, False))


def _tried(task: Task, env: Environment) -> Task:
    sizes = _measure(task, env)
    if task.own_form is not None:
        # The result isn't kept, since it may be another with other `task_kwargs`.
        trial.try_own_form(probing.with_batched_form(task, env), env)
    own_length = {} if sizes.own_length is None else {"episode_length": sizes.own_length}
    return dataclasses.replace(task, sizes=sizes, default_options=own_length)


def _check_takes_random(task: Task, loader: Loader) -> None:
    try:
        inspect.signature(loader).bind(random=0)
    except TypeError as error:
        raise TypeError(
            f"The loader of {task.name} must take the keyword `random`, and have defaults for its "
            f"other arguments: {error}."
        ) from None


def _load(task: Task, loader: Loader) -> Environment:
    try:
        env = loader(random=0)
    except Exception as error:  # a user's code may fail in any way
        raise ValueError(
            f"The loader of {task.name} fails with {type(error).__name__}: {error}"
        ) from error
    needed = ("physics", "task", "action_spec", "control_timestep")
    if not all(hasattr(env, name) for name in needed):
        raise TypeError(
            f"The loader of {task.name} must return a dm_control environment, such as "
            f"control.Environment(physics, task), got {env!r}."
        )
    return env


def _measure(task: Task, env: Environment) -> Sizes:
    try:
        return Sizes.measure(env)
    except AttributeError as error:
        raise ValueError(
            f"The observation_spec() of {task.name} fails: {error}. It calls get_observation "
            "before any reset, so give the task's attributes their first values in __init__."
        ) from error
