"""Whether a task's batched form may stand in for an environment's own methods."""

from typing import NamedTuple

import numpy as np

from dmc2gym.common import errors
from dmc2gym.host.libraries import Environment
from dmc2gym.tasks.batched import BatchedTask, Fields, Value
from dmc2gym.tasks.sizes import flatten_observation
from dmc2gym.tasks.suite import patches
from dmc2gym.tasks.task import Task


class Refusal(NamedTuple):
    """Why an env has to run through its own methods."""

    reason: str

    def warn(self, task: Task) -> None:
        errors.warn(
            f"{task.name} runs through its own Python methods, at about dm_control's speed and on "
            f"one thread, because {self.reason}. Its episodes are exact all the same."
        )


def batched_form(task: Task, env: Environment) -> BatchedTask | Refusal:
    """The batched form of `task`, set up for `env`, if all that it stands in for is unchanged."""
    batched_class = task.batched_class
    if batched_class is None:
        return Refusal("it is not a stock task")
    if change := patches.find_change(env, batched_class.__name__):
        return Refusal(change)
    try:
        form = batched_class(env.task, env.physics.model.ptr)
        with np.errstate(all="ignore"):
            ours = np.concatenate(form.observe(live_fields(form, env)))
            theirs = flatten_observation(env.task.get_observation(env.physics))
    except (KeyError, IndexError, ValueError):
        return Refusal("its model lacks a part that the stock task has")
    # A model may also gain or reorder parts in a way that the batched form doesn't follow.
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, 1e-9, 1e-9, equal_nan=True):
        return Refusal("its model is laid out otherwise than the stock task's")
    return form


def live_fields(form: BatchedTask, env: Environment) -> Fields:
    """The arrays of one dm_control environment, as its batched form reads them."""
    model, data = env.physics.model.ptr, env.physics.data.ptr

    def look_up(name: str) -> Value:
        if name in form.reset_attributes:
            return getattr(env.task, name, np.ones(form.reset_attributes[name]))  # until a reset
        return getattr(data if hasattr(data, name) else model, name)

    return Fields(look_up)
