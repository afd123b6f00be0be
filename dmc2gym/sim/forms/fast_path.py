"""Whether a task's batched form may stand in for an environment's own methods."""

import numbers
from typing import NamedTuple

import numpy as np

from dmc2gym.common import errors
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import flatten_observation
from dmc2gym.tasks.suite import derived, patches
from dmc2gym.tasks.task import Task


class Refusal(NamedTuple):
    """Why an env has to run through its own methods."""

    reason: str

    def warn(self, task: Task) -> None:
        errors.warn(
            f"{task.name} runs through its own Python methods, at about dm_control's speed and on "
            f"one thread, because {self.reason}. Its episodes are exact all the same.",
            errors.SlowPathWarning,
        )


def batched_form(task: Task, env: Environment) -> Form | Refusal:
    """The batched form of `task`, set up for `env`, if all that it stands in for is unchanged."""
    if change := _find_change(task, env):
        return Refusal(change)
    try:
        form = _set_up(task, env)
        fields = live_fields(form, env)
        with np.errstate(all="ignore"):
            ours = np.concatenate(form.observe(fields))
            theirs = flatten_observation(env.task.get_observation(env.physics))
            form.reward(fields)  # which may look up parts of its own
    except (KeyError, IndexError, ValueError):
        return Refusal("its model lacks a part that its batched form reads")
    # A model may also gain or reorder parts in a way that the batched form doesn't follow.
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, 1e-9, 1e-9, equal_nan=True):
        return Refusal("its model is laid out otherwise than its batched form expects")
    return form


def live_fields(form: Form, env: Environment) -> Fields:
    """The arrays of one dm_control environment, as its batched form reads them."""
    model, data = env.physics.model.ptr, env.physics.data.ptr

    def look_up(name: str) -> Value:
        for struct in (data, model):
            if hasattr(struct, name):
                value = getattr(struct, name)
                return np.float64(value) if isinstance(value, float) else value
        value = getattr(env.task, name, None)
        shape = form.reset_attributes.get(name)
        if shape is not None and (value is None or np.shape(value) != shape):
            return np.ones(shape)  # until a reset
        if isinstance(value, numbers.Real | np.bool_):
            return np.float64(value)
        if isinstance(value, np.ndarray):
            return value
        raise AttributeError(
            f"fields has no {name!r}. It has the arrays of MjData and MjModel, `named`, and those "
            "attributes of the task that are numbers or NumPy arrays."
        )

    return Fields(look_up)


def _find_change(task: Task, env: Environment) -> str | None:
    if task.own_form is not None:
        return task.trial.refusal or derived.find_change(env, task.class_name)
    if task.batched_class is None:
        return "it is not a stock task, and was not registered with a batched form"
    return patches.find_change(env, task.batched_class.__name__)


def _set_up(task: Task, env: Environment) -> Form:
    if task.own_form is not None:
        return OwnForm(task, env)
    assert task.batched_class is not None
    return task.batched_class(env.task, env.physics.model.ptr)
