"""Trying a user's form on a few resets and steps of an environment that is then thrown away."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment, control, mujoco
from dmc2gym.sim import loading
from dmc2gym.sim.forms import fast_path, form_checks, write_watch
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.sim.forms.write_watch import WriteWatch
from dmc2gym.sim.live import live_state
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.suite import derived
from dmc2gym.tasks.task import Task, Trial

_EPISODES = 3
_STEPS = 3

# These tell of the step that led to a state, so neither a reset nor a snapshot gives them.
_FORCE_FIELDS = (
    *("qacc", "act_dot", "actuator_force"),
    *("qfrc_actuator", "qfrc_smooth", "qfrc_constraint", "qfrc_inverse"),
)
# A task has to ask MuJoCo for these. A short trial, in which nothing touches, may not show that.
_ON_DEMAND_FIELDS = ("cacc", "cfrc_ext", "cfrc_int")


def try_own_form(task: Task, env: Environment) -> Task:
    """`task`, with what the trial shows. `env` has just been loaded, and is of no use afterwards.

    Raises:
        TypeError, ValueError: The form is malformed, as opposed to one that can't be used.
    """
    task = dataclasses.replace(task, class_name=type(env.task).__qualname__)
    if change := derived.find_change(env, task.class_name):
        return dataclasses.replace(task, trial=Trial(refusal=change))
    env.task.visualize_reward = False  # which writes colours at each step
    form = _set_up(task, env)
    refusal = _play(task, env, form)
    trial = Trial(form.reset_writes, tuple(form.reset_attributes.items()), refusal)
    return dataclasses.replace(task, trial=trial)


def random_action(env: Environment, random: np.random.RandomState) -> Array:
    """Within the actuators' ranges, or from -1 to 1 where there is none."""
    spec = env.action_spec()
    low = np.broadcast_to(getattr(spec, "minimum", -np.inf), spec.shape)
    high = np.broadcast_to(getattr(spec, "maximum", np.inf), spec.shape)
    if spec.dtype.kind != "f":
        return np.asarray(random.randint(low, high + 1))
    is_limited = high - low < mujoco.mjMAXVAL
    return random.uniform(np.where(is_limited, low, -1), np.where(is_limited, high, 1))


def _set_up(task: Task, env: Environment) -> OwnForm:
    try:
        form = OwnForm(task, env)
    except Exception as error:  # a user's code may fail in any way
        raise ValueError(
            f"The __init__(task, model) of the batched form of {task.name} fails with "
            f"{type(error).__name__}: {error}. It runs before the first reset, so read from "
            "`fields` what a reset sets."
        ) from error
    if missing := form.missing_method(env.task):
        raise TypeError(f"{missing}. Define it, so that both give the same.")
    return form


def _play(task: Task, env: Environment, form: OwnForm) -> str | None:
    """Add to `form` what the resets write. Return why it can't be used, if it can't."""
    watch = WriteWatch(env)
    random = np.random.RandomState(0)
    reset = functools.partial(loading.without_terrain_upload, task, env, env.reset)
    for episode in range(_EPISODES):
        writes = watch.run(reset, form.reset_writes)
        form.reset_writes += tuple(writes.fields)
        _add_attributes(form, env, writes.attributes)
        if episode == 0 and not writes.others:
            if unreadable := _find_unreadable(form, env):
                return unreadable
            form_checks.check_shapes(form, env)
        if obstacle := write_watch.find_obstacle(writes, form):
            return obstacle
        for _ in range(_STEPS):
            if refusal := _step(env, form, watch, random_action(env, random)):
                return refusal
    return None


def _step(env: Environment, form: OwnForm, watch: WriteWatch, action: Array) -> str | None:
    outcomes = []

    def step() -> None:
        env.task.before_step(action, env.physics)
        env.physics.step(env._n_sub_steps)
        # The form goes first, or it would profit from what the task's methods have MuJoCo compute.
        outcomes.append(form_checks.form_outcome(form, env))
        outcomes.append(form_checks.own_outcome(env))

    position_before = env.task.random.get_state()[2:]
    try:
        writes = watch.run(step)
    except control.PhysicsError:  # nothing can be compared, and the next reset starts afresh
        return None
    written = [*(f"task.{name}" for name in writes.attributes), *writes.fields, *writes.others]
    if written:
        return f"its steps write {written[0]}, which a batched form can't do"
    if env.task.random.get_state()[2:] != position_before:
        return "its steps draw random numbers, which a batched form can't do"
    found, expected = outcomes
    if difference := form_checks.find_difference(found, expected, env):
        return f"{form.name} disagrees with it: {difference} (dmc2gym.check_task says more)"
    return None


def _add_attributes(form: OwnForm, env: Environment, names: list[str]) -> None:
    shapes = {name: np.shape(getattr(env.task, name)) for name in names}
    form.reset_attributes = {**shapes, **form.reset_attributes}


def _find_unreadable(form: OwnForm, env: Environment) -> str | None:
    """Add to `form` the attributes that it reads. Say what it reads that a batch doesn't have."""
    data = env.physics.data.ptr
    observed = _names_read(form, env, form.observe)
    read = observed | _names_read(form, env, form.reward) | _names_read(form, env, form.terminated)
    _add_attributes(form, env, sorted(read & live_state.task_attributes(env).keys()))
    for name in sorted(read):
        if hasattr(data, name) and name not in mujoco.batch.DATA_FIELDS:
            return f"{form.name} reads {name}, which a batch doesn't keep"
        if name in _ON_DEMAND_FIELDS:
            return f"{form.name} reads {name}, which only mj_rnePostConstraint fills; use a sensor"
        if hasattr(data, name) and name in observed and name.startswith(_FORCE_FIELDS):
            return f"{form.name} observes {name}, which a batch can observe only through a sensor"
    return None


def _names_read(form: OwnForm, env: Environment, method: Callable[[Fields], object]) -> set[str]:
    names = set()
    fields = fast_path.live_fields(form, env)

    def look_up(name: str) -> Value:
        names.add(name)
        return getattr(fields, name)

    try:
        with np.errstate(all="ignore"):
            method(Fields(look_up))
    except Exception:  # `check_shapes` comes next, and explains it
        return names
    return names
