"""Holding a form to the dm_control task that it stands in for, at one state."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment, mujoco
from dmc2gym.sim.forms import fast_path, samples
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.sim.live.live_env import as_reward
from dmc2gym.sim.saved_state import state_of
from dmc2gym.tasks.batched import Fields
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import flatten_observation, named_leaves
from dmc2gym.tasks.written.pieces import check_list

ROUNDING = 1e-9  # two ways to write a formula may differ by this much, relative and absolute
# Among millions of states some magnify rounding, as an arccos near 1 does. That is no fault.
LOOSE_ROUNDING = 1e-6

_SMALLEST_SCATTER = 0.01  # radians or metres
_LARGEST_SCATTER = 2.0
_SPEED_PER_SCATTER = 8.0  # per second


class Outcome(NamedTuple):
    """What a task gives at one state."""

    observation: Array  # flat
    reward: float
    discount: float | None  # None unless the task ends the episode
    infos: Mapping[str, Array] | None = None  # of its form, where they are to be compared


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


def hold_to_task(
    found: Outcome, env: Environment, rounding: float = ROUNDING
) -> tuple[Outcome, str | None]:
    """Return what the task's own methods give, and any way in which `found` differs."""
    state_before = state_of(env.physics)
    own = own_outcome(env)
    if not np.array_equal(state_before, state_of(env.physics), equal_nan=True):
        return own, "the task's own methods write to physics.data, which a form can't do"
    return own, find_difference(found, own, env, rounding)


def random_action(env: Environment, random: np.random.RandomState) -> Array:
    """Within the actuators' ranges, or from -1 to 1 where there is none."""
    spec = env.action_spec()
    low = np.broadcast_to(getattr(spec, "minimum", -np.inf), spec.shape)
    high = np.broadcast_to(getattr(spec, "maximum", np.inf), spec.shape)
    if spec.dtype.kind != "f":
        return np.asarray(random.randint(low, high + 1))
    is_limited = high - low < mujoco.mjMAXVAL
    return random.uniform(np.where(is_limited, low, -1), np.where(is_limited, high, 1))


def scatter(env: Environment, random: np.random.RandomState, count: int) -> Iterator[int]:
    """Put `env` in `count` states, ever further from its present one and later in the episode.

    Random actions seldom leave the ground, where most of a reward's terms are flat.
    """
    model, data = env.physics.model.ptr, env.physics.data.ptr
    start = data.qpos.copy()
    duration = episode_steps(env) * env.control_timestep()
    for number, spread in enumerate(np.geomspace(_SMALLEST_SCATTER, _LARGEST_SCATTER, count)):
        data.qpos[:] = start
        mujoco.mj_integratePos(model, data.qpos, random.normal(0, spread, model.nv), 1.0)
        data.qvel[:] = random.normal(0, spread * _SPEED_PER_SCATTER, model.nv)
        data.ctrl[:] = random_action(env, random)
        data.time = duration * (number + random.uniform()) / count
        mujoco.mj_forward(model, data)
        yield number


def episode_steps(env: Environment) -> int:
    """The control steps of the task's own episode, or the suite's 1000 if it has no time limit."""
    limit = getattr(env, "_own_step_limit", getattr(env, "_step_limit", math.inf))
    return 1000 if math.isinf(limit) else math.ceil(limit)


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
    if found.infos is not None and expected.infos is not None:
        for name, value in expected.infos.items():
            if not np.allclose(found.infos[name], value, rounding, rounding, equal_nan=True):
                return f"the info {name!r} is {found.infos[name]}, not {value}"
    return None


def check_shapes(form: OwnForm, env: Environment) -> None:
    """Refuse a form whose results have the wrong shapes, for one env or for a batch."""
    size = flatten_observation(env.task.get_observation(env.physics)).size
    single = fast_path.live_fields(form, env)
    num_envs = samples.NUM_ENVS
    batch = Fields(lambda name: np.stack([getattr(single, name)] * num_envs, axis=-1))
    _check_shapes(form, single, size, (), "one env")
    _check_shapes(form, batch, size, (num_envs,), f"a batch of {num_envs} envs")


def _check_shapes(
    form: OwnForm, fields: Fields, size: int, batch_shape: tuple[int, ...], case: str
) -> None:
    with explaining(f"{form.name}.observe", case):
        pieces = form.observe(fields)
    if not isinstance(pieces, list | tuple):
        raise TypeError(
            f"{form.name}.observe must return a list or a dict of arrays, got a "
            f"{type(pieces).__name__}."
        )
    with explaining(f"{form.name}.observe", case):
        check_list(f"{form.name}.observe", pieces, batch_shape)
    if (own_size := sum(map(len, pieces))) != size:
        raise ValueError(
            f"{form.name}.observe gives {own_size} numbers, but the task's get_observation gives "
            f"{size}. Give the same ones, in the same order."
        )
    for method in ("reward", "terminated"):
        with explaining(f"{form.name}.{method}", case):
            value = getattr(form, method)(fields)
        if value is None and method == "terminated":
            continue
        if value is None or np.shape(value) != batch_shape:
            found = "None" if value is None else f"the shape {np.shape(value)}"
            raise ValueError(
                f"For {case}, {form.name}.{method} gives {found}, not the shape {batch_shape}. "
                "Index from the front, and reduce with the functions of dmc2gym.batched."
            )
    with explaining(f"{form.name}.update", case):
        form.next_state(fields)
    with explaining(f"{form.name}.info", case):
        form.infos(fields)


@contextlib.contextmanager
def explaining(method: str, case: str) -> Iterator[None]:
    """Turn any failure of a form's method into a `ValueError` that names it."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:  # a user's code may fail in any way
        raise ValueError(
            f"For {case}, {method} fails with {type(error).__name__}: {error} (In a batch, each "
            "array has one more axis at its end. See the rules of dmc2gym.batched.BatchedTask.)"
        ) from error
