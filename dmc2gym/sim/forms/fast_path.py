"""Whether a task's batched form may stand in for an environment's own methods."""

from typing import NamedTuple

import numpy as np

from dmc2gym.common import errors
from dmc2gym.common.arrays import is_numeric
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.forms.base_form import set_up_stock
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.tasks import user_fields
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import flatten_observation
from dmc2gym.tasks.suite import derived, patches
from dmc2gym.tasks.task import Task


class Refusal(NamedTuple):
    """Why an env has to run through its own methods."""

    reason: str

    def warn(self, task: Task, way_out: str = "") -> None:
        errors.warn(
            f"{task.name} runs through its own Python methods, at about dm_control's speed and on "
            f"one thread, because {self.reason}. Its episodes are exact all the same. "
            f"{way_out}".rstrip(),
            errors.SlowPathWarning,
        )


def batched_form(task: Task, env: Environment) -> Form | Refusal:
    """The batched form of `task`, set up for `env`, if all that it stands in for is unchanged."""
    if change := _find_change(task, env):
        return Refusal(change)
    try:
        form = set_up(task, env)
        if misfit := find_misfit(form, env):
            return Refusal(misfit)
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

    def look_up(name: str) -> Value:
        shape = form.reset_attributes.get(name)
        is_unset = shape is not None and not _fits(getattr(env.task, name, None), shape)
        if shape is not None and is_unset and env._reset_next_step:
            return np.ones(shape)[()]  # until a reset
        return user_fields.live_value(env.physics, env.task, name)

    return Fields(look_up)


def as_in_a_batch(fields: Fields) -> Fields:
    """The fields of one env, with the task's attributes as the doubles that a batch keeps."""

    def look_up(name: str) -> Value:
        value = getattr(fields, name)
        return np.asarray(value, np.float64)[()] if user_fields.is_attribute(name) else value

    return Fields(look_up)


def withdraw(env: Environment, reason: str) -> None:
    """Have `batched_form` refuse this env from now on. A `PatchWatch` notices it."""
    env._form_refusal = reason


def _fits(value: Value, shape: tuple[int, ...]) -> bool:
    return is_numeric(value) and np.shape(value) == shape


def find_misfit(form: Form, env: Environment) -> str | None:
    """Name an attribute that is no longer what the form was tried with."""
    if env._reset_next_step:  # which may yet set it
        return None
    for name, shape in form.reset_attributes.items():
        if hasattr(env.task, name) and not _fits(value := getattr(env.task, name), shape):
            return (
                f"task.{name} is {value!r}, and its batched form expects numbers of shape {shape}"
            )
    return None


def _find_change(task: Task, env: Environment) -> str | None:
    if task.own_form is not None:
        refusal = task.trial.refusal or vars(env).get("_form_refusal")
        return refusal or derived.find_change(env, task.class_name)
    if task.batched_class is None:
        return "it is not a stock task, and was not registered with a batched form"
    return patches.find_change(env, task.batched_class.__name__)


def set_up(task: Task, env: Environment) -> Form:
    if task.own_form is not None:
        return OwnForm(task, env)
    assert task.batched_class is not None
    return set_up_stock(task.batched_class, env.task, env.physics.model.ptr)
