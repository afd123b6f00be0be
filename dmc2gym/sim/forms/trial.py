"""Trying a user's form on a few resets and steps of an environment that is then thrown away."""

import contextlib
import dataclasses
import functools

import numpy as np

from dmc2gym.host.libraries import Environment, control
from dmc2gym.sim import loading
from dmc2gym.sim.forms import batch_checks, fast_path, form_checks, reads, write_watch
from dmc2gym.sim.forms.base_form import NoFormError
from dmc2gym.sim.forms.batch_checks import Moment
from dmc2gym.sim.forms.own_form import OwnForm
from dmc2gym.sim.forms.write_watch import WriteWatch
from dmc2gym.sim.live import attributes, live_state
from dmc2gym.sim.model import data_fields
from dmc2gym.tasks.suite import derived
from dmc2gym.tasks.task import Task, Trial

_EPISODES = 3
_STEPS = 3
_SCATTERED_STATES = 12

# These tell of the step that led to a state, so neither a reset nor a snapshot gives them.
_FORCE_FIELDS = (
    *("qacc", "act_dot", "actuator_force"),
    *("qfrc_actuator", "qfrc_smooth", "qfrc_constraint", "qfrc_inverse"),
)
# A task has to ask MuJoCo for these. A short trial, in which nothing touches, may not show that.
_ON_DEMAND_FIELDS = ("cacc", "cfrc_ext", "cfrc_int")
# These tell of MuJoCo's work, and differ with the env that last used a batch's `MjData`.
_BOOKKEEPING_FIELDS = ("solver_", "nA", "nJ", "nisland", "nidof", "bvh_active")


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
    refusal = _Play(task, env, form).find_refusal()
    trial = Trial(form.reset_writes, tuple(form.reset_attributes.items()), refusal)
    return dataclasses.replace(task, trial=trial)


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


class _Play:
    """Adds to `form` what the resets write. Each method says why it can't be used, if it can't."""

    def __init__(self, task: Task, env: Environment, form: OwnForm) -> None:
        self._task = task
        self._env = env
        self._form = form
        self._watch = WriteWatch(env)
        self._random = np.random.RandomState(0)
        self._names_read: set[str] = set()
        self._moments: list[Moment] = []

    def find_refusal(self) -> str | None:
        return (
            self._play_episodes()
            or self._find_effect()
            or batch_checks.find_model_copy(self._task, self._form, self._env)
            or self._find_shared_state()
            or self._visit_scattered_states()
            or batch_checks.find_fault(self._form, self._env, self._moments)
        )

    def _play_episodes(self) -> str | None:
        env, form = self._env, self._form
        reset = functools.partial(loading.without_terrain_upload, self._task, env, env.reset)
        for episode in range(_EPISODES):
            writes = self._watch.run(reset, form.reset_writes)
            form.reset_writes += tuple(writes.fields)
            self._add_attributes(writes.attributes)
            if episode == 0 and not writes.others:
                if unreadable := self._find_method_in_python() or self._find_unreadable():
                    return unreadable
                form_checks.check_shapes(form, env)
            if obstacle := write_watch.find_obstacle(writes, form):
                return obstacle
            if misfit := fast_path.find_misfit(form, env) or self._find_view():
                return misfit
            # After a divergence nothing can be compared, and the next reset starts afresh.
            with contextlib.suppress(control.PhysicsError):
                for _ in range(_STEPS):
                    env.task.before_step(form_checks.random_action(env, self._random), env.physics)
                    env.physics.step(env._n_sub_steps)
                    if refusal := self._compare():
                        return refusal
                    if form.updates:
                        env.task.update(env.physics)
        return None

    def _visit_scattered_states(self) -> str | None:
        for _ in form_checks.scatter(self._env, self._random, _SCATTERED_STATES):
            with contextlib.suppress(Exception):  # a task need not cope with unreachable states
                if refusal := self._compare():
                    return refusal
        return None

    def _compare(self) -> str | None:
        env, form = self._env, self._form
        live = fast_path.as_in_a_batch(fast_path.live_fields(form, env))
        values = {name: np.array(getattr(live, name)) for name in {"qpos", *self._names_read}}
        # The form goes first, or it would profit from what the task's methods have MuJoCo compute.
        found = form_checks.form_outcome(form, env)
        results = []
        position_before = env.task.random.get_state()[2:]
        writes = self._watch.run(lambda: results.append(form_checks.hold_to_task(found, env)))
        written = [*(f"task.{name}" for name in writes.attributes), *writes.fields, *writes.others]
        if written:
            return f"its steps write {written[0]}, which a batched form can't do"
        if env.task.random.get_state()[2:] != position_before:
            return "its steps draw random numbers, which a batched form can't do"
        own, fault = results[0]
        if fault:
            return f"{form.name} disagrees with it: {fault} (dmc2gym.check_task says more)"
        self._moments.append(Moment(values, own))
        return None

    def _find_effect(self) -> str | None:
        """The code shows what a few steps may not, such as a goal that is drawn again later."""
        form = self._form
        if form.task_reach.effect:
            return f"its step {form.task_reach.effect}, which a batched form can't do"
        if form.reach.effect:
            return f"{form.name} {form.reach.effect}, which a batched form must not do"
        return None

    def _find_shared_state(self) -> str | None:
        if change := self._form.find_change():
            return f"its resets or steps change {change}, which the envs of a batch would share"
        return None

    def _find_view(self) -> str | None:
        for name in self._form.reset_attributes:
            if attributes.is_mujocos(getattr(self._env.task, name, None)):
                return f"task.{name} looks into MuJoCo's arrays, and a batch would keep a copy"
        return None

    def _add_attributes(self, names: list[str]) -> None:
        shapes = {name: np.shape(getattr(self._env.task, name)) for name in names}
        self._form.reset_attributes = {**shapes, **self._form.reset_attributes}

    def _find_method_in_python(self) -> str | None:
        fields = fast_path.live_fields(self._form, self._env)
        for method in self._form.step_methods():
            try:
                with np.errstate(all="ignore"):
                    method(fields)
            except NoFormError as error:
                return str(error)
            except Exception:  # which `check_shapes` explains
                continue
        return None

    def _find_unreadable(self) -> str | None:
        """Add to the form the attributes that it reads. Name a field that a batch doesn't have."""
        env, form = self._env, self._form
        data = env.physics.data.ptr
        fields = fast_path.live_fields(form, env)
        observed = reads.record([form.observe], fields).names
        self._names_read = reads.record(form.step_methods(), fields).names
        self._add_attributes(sorted(self._names_read & live_state.task_attributes(env).keys()))
        for name in sorted(name for name in self._names_read if hasattr(data, name)):
            if not data_fields.has_fixed_shape(data, name) or name.startswith(_BOOKKEEPING_FIELDS):
                return f"{form.name} reads {name}, which a batch doesn't keep"
            if name in _ON_DEMAND_FIELDS:
                return (
                    f"{form.name} reads {name}, which only mj_rnePostConstraint fills; use a sensor"
                )
            if name in observed and name.startswith(_FORCE_FIELDS):
                return (
                    f"{form.name} observes {name}, which a batch can observe only through a sensor"
                )
        return None
