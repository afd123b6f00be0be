"""Holding a form to the dm_control task that it stands in for, at one state."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.forms import fast_path
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.sim.live.live_env import as_reward
from dmc2gym.tasks.batched import Fields
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import flatten_observation, named_leaves

ROUNDING = 1e-9  # two ways to write a formula may differ by this much, relative and absolute

_NUM_ENVS = 37  # a batch size that few axes of a model have, so a mixed-up axis shows


class Outcome(NamedTuple):
    """What a task gives at one state."""

    observation: Array  # flat
    reward: float
    discount: float | None  # None unless the task ends the episode


def own_outcome(env: Environment) -> Outcome:
    task = env.task
    physics = env.physics
    reward = as_reward(task.get_reward(physics))
    observation = flatten_observation(task.get_observation(physics))
    return Outcome(observation, reward, task.get_termination(physics))


def form_outcome(form: Form, env: Environment) -> Outcome:
    fields = fast_path.live_fields(form, env)
    with np.errstate(all="ignore"):
        observation = np.concatenate(form.observe(fields))
        discount = 0.0 if form.terminated(fields) else None
        return Outcome(observation, float(form.reward(fields)), discount)


def entry_names(env: Environment) -> list[str]:
    """Each entry of the flat observation, in words."""
    leaves = named_leaves(env.task.get_observation(env.physics))
    return [
        f"entry {entry} of the observation {key!r}"
        for key, leaf in leaves.items()
        for entry in range(np.size(leaf))
    ]


def find_difference(
    found: Outcome, expected: Outcome, env: Environment, rounding: float = ROUNDING
) -> str | None:
    """Say where two outcomes of the task of `env` first differ; None if they don't."""
    if found.observation.shape != expected.observation.shape:
        return (
            f"the observation has {found.observation.size} entries, not {expected.observation.size}"
        )
    is_close = np.isclose(found.observation, expected.observation, rounding, rounding, True)
    if not is_close.all():
        entry = int(np.argmin(is_close))
        name = entry_names(env)[entry]
        return f"{name} is {found.observation[entry]}, not {expected.observation[entry]}"
    if not np.isclose(found.reward, expected.reward, rounding, rounding, equal_nan=True):
        return f"the reward is {found.reward}, not {expected.reward}"
    if found.discount != expected.discount:
        return f"the termination's discount is {found.discount}, not {expected.discount}"
    return None


def check_shapes(form: OwnForm, env: Environment) -> None:
    """Refuse a form whose results have the wrong shapes, for one env or for a batch."""
    size = flatten_observation(env.task.get_observation(env.physics)).size
    single = fast_path.live_fields(form, env)
    batch = Fields(lambda name: np.stack([getattr(single, name)] * _NUM_ENVS, axis=-1))
    _check_shapes(form, single, size, (), "one env")
    _check_shapes(form, batch, size, (_NUM_ENVS,), f"a batch of {_NUM_ENVS} envs")


def _check_shapes(
    form: OwnForm, fields: Fields, size: int, batch_shape: tuple[int, ...], case: str
) -> None:
    with _explaining(f"{form.name}.observe", case):
        pieces = form.observe(fields)
    if not isinstance(pieces, list | tuple):
        raise TypeError(
            f"{form.name}.observe must return a list of arrays, got a {type(pieces).__name__}."
        )
    for number, piece in enumerate(pieces):
        shape = np.shape(piece)
        if not shape or shape[1:] != batch_shape:
            raise ValueError(
                f"For {case}, piece {number} of {form.name}.observe has the shape {shape}. It must "
                "have one axis, and in a batch the envs' axis after that. Index a scalar with "
                "None, and give a matrix to dmc2gym.batched.flatten."
            )
    if (own_size := sum(map(len, pieces))) != size:
        raise ValueError(
            f"{form.name}.observe gives {own_size} numbers, but the task's get_observation gives "
            f"{size}. Give the same ones, in the same order."
        )
    for method in ("reward", "terminated"):
        with _explaining(f"{form.name}.{method}", case):
            value = getattr(form, method)(fields)
        if value is None and method == "terminated":
            continue
        if value is None or np.shape(value) != batch_shape:
            found = "None" if value is None else f"the shape {np.shape(value)}"
            raise ValueError(
                f"For {case}, {form.name}.{method} gives {found}, not the shape {batch_shape}. "
                "Index from the front, and reduce with the functions of dmc2gym.batched."
            )


@contextlib.contextmanager
def _explaining(method: str, case: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:  # a user's code may fail in any way
        raise ValueError(
            f"For {case}, {method} fails with {type(error).__name__}: {error} (In a batch, each "
            "array has one more axis at its end. See the rules of dmc2gym.batched.BatchedTask.)"
        ) from error
