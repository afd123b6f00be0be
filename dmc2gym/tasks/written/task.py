"""A base's dm_control environment, with forms written over its task."""

import collections
import functools
from typing import Any, ClassVar

import dm_env
import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import DmControlTask, Environment, Physics, control, mujoco
from dmc2gym.tasks import user_fields
from dmc2gym.tasks.batched import BatchedTask, Fields, Value
from dmc2gym.tasks.sizes import named_leaves
from dmc2gym.tasks.user_fields import RecordingTask
from dmc2gym.tasks.written.definition import DRAW_KEY, Definition, defines
from dmc2gym.tasks.written.layers import Layers, as_dict
from dmc2gym.tasks.written.pieces import Pieces
from dmc2gym.tasks.written.step_random import KEY_LIMIT


def write_over(env: Environment, definition: Definition) -> Environment:
    """Make `env`, which has just been loaded, the environment of `definition`."""
    task = env.task
    task.__class__ = _task_class(definition)
    task._live_forms = LiveForms(task)
    for name, first_value in definition.own_state.items():
        vars(task)[name] = np.array(first_value, np.float64)
    if definition.defines("update"):
        env.__class__ = UpdatingEnvironment
    return env


class UpdatingEnvironment(Environment):  # type: ignore[misc]
    """dm_control has no hook between a reward and its observation, so this observes again."""

    def step(self, action: Array) -> dm_env.TimeStep:
        time_step = super().step(action)
        if time_step.first():
            return time_step
        self._task.update(self._physics)
        observation = self._task.get_observation(self._physics)
        if self._flat_observation:
            observation = control.flatten_observation(observation)
        return time_step._replace(observation=observation)


class WrittenTask(DmControlTask):  # type: ignore[misc]
    """Goes before the base's task class. What no form defines stays the base's, bit for bit.

    Each entry of the own state is an array in `vars(self)` that stays in place, so that a compiled
    step can write to it. A property of the same name hands it out, and copies values into it.
    """

    _definition: ClassVar[Definition]
    _live_forms: "LiveForms"

    def __reduce__(self) -> tuple[object, ...]:
        attributes = {name: each for name, each in vars(self).items() if name != "_live_forms"}
        return _blank_task, (self._definition,), attributes

    def initialize_episode(self, physics: Physics) -> None:
        super().initialize_episode(physics)
        definition = self._definition
        if definition.defines("reset"):
            own_state = self.run_resets(physics)
            if own_state.keys() != definition.own_state.keys() - {DRAW_KEY}:
                raise ValueError(
                    f"{type(self).__name__}.reset returns {list(own_state)}, and at first it "
                    f"returned {[name for name in definition.own_state if name != DRAW_KEY]}. "
                    "Return the same keys each time."
                )
            for name, value in own_state.items():
                setattr(self, name, value)
            if getattr(self, "visualize_reward", False):
                self.after_step(physics)  # the base's colours were those of the old own state
        if definition.defines("update"):
            setattr(self, DRAW_KEY, self.random.randint(KEY_LIMIT, dtype=np.int64))

    def run_resets(self, physics: Physics) -> dict[str, Value]:
        """Those of the forms, from the lowest. Return the own state that they give."""
        own_state: dict[str, Value] = {}
        for form in self._live_forms.layers(physics).forms:
            if not defines(type(form), "reset"):
                continue
            method = f"{type(form).__name__}.reset"
            # So that it sees where the bodies are. Unlike `forward`, this changes no state.
            mujoco.mj_step1(physics.model.ptr, physics.data.ptr)
            before = dict(vars(form))
            own_state |= as_dict(method, form.reset(physics, self.random))
            for name, value in vars(form).items():
                if name not in before or before[name] is not value:
                    raise TypeError(
                        f"{method} assigns self.{name}, which all the envs of a batch would share. "
                        f"Return it in the dict instead, and read it as fields.{name}."
                    )
        return own_state

    def update(self, physics: Physics) -> None:
        """Move the own state on by a control step."""
        layers, fields = self._live_forms.with_fields(physics)
        with np.errstate(all="ignore"):  # as in a batch, where `np.where` computes both its sides
            self.set_own_state(layers.next_state(fields))

    def set_own_state(self, pieces: dict[str, Value]) -> None:
        copies = {name: np.array(piece) for name, piece in pieces.items()}  # one may view another
        for name, values in copies.items():
            vars(self)[name].flat = values

    def get_observation(self, physics: Physics) -> dict[str, Array]:
        if not self._definition.defines("observe"):
            return super().get_observation(physics)
        by_key = self._call("observe", physics).items()
        return collections.OrderedDict((key, np.array(each, np.float64)) for key, each in by_key)

    def observation_spec(self, physics: Physics) -> dict[str, dm_env.specs.Array]:
        if self._definition.defines("observe"):
            raise NotImplementedError  # which has dm_control read it off an observation
        return super().observation_spec(physics)

    def get_reward(self, physics: Physics) -> float:
        if not self._definition.defines("reward"):
            return super().get_reward(physics)
        return float(self._call("reward", physics))

    def get_termination(self, physics: Physics) -> float | None:
        if not self._definition.defines("terminated"):
            return super().get_termination(physics)
        return 0.0 if self._call("terminated", physics) else None

    def flat_infos(self, physics: Physics) -> Array:
        """As doubles, laid out as `Sizes.infos` says."""
        layers, fields = self._live_forms.with_fields(physics)
        with np.errstate(all="ignore"):
            return np.concatenate([*layers.infos(fields), np.zeros(0)])

    def _call(self, method: str, physics: Physics) -> Value:
        layers, fields = self._live_forms.with_fields(physics)
        with np.errstate(all="ignore"):
            return getattr(layers.top, method)(fields)


class LiveForms:
    """The forms of one task. They are set up anew with its model, or a parameter that they read."""

    def __init__(self, task: WrittenTask) -> None:
        self._task = task
        self._layers: Layers | None = None
        self._set_up_on: tuple[object, object] = (None, None)
        self._parameters: dict[str, object] = {}

    def forget(self) -> None:
        self._layers = None

    def layers(self, physics: Physics) -> Layers:
        task, model = self._task, physics.model.ptr
        is_current = self._set_up_on[0] is physics and self._set_up_on[1] is model
        is_current &= all(vars(task).get(name) is each for name, each in self._parameters.items())
        if self._layers is None or not is_current:
            names: set[str] = set()
            bottom = _BaseMethods(task, physics)
            self._layers = Layers(task._definition, bottom, RecordingTask(task, names), model)
            self._parameters = {name: vars(task).get(name) for name in names}
            self._set_up_on = (physics, model)
        return self._layers

    def with_fields(self, physics: Physics) -> tuple[Layers, Fields]:
        live = Fields(functools.partial(user_fields.live_value, physics, self._task))
        return self.layers(physics), user_fields.for_user(live, physics, self._task, set())


class _BaseMethods(BatchedTask):
    """What `super()` is in a single dm_control environment: the base's own Python."""

    def __init__(self, task: WrittenTask, physics: Physics) -> None:
        self._base: Any = super(WrittenTask, task)
        self._physics = physics

    def observe(self, fields: Fields) -> Pieces:
        leaves = named_leaves(self._base.get_observation(self._physics))
        return Pieces({key: np.asarray(leaf)[()] for key, leaf in leaves.items()}, ())

    def reward(self, fields: Fields) -> Value:
        return np.float64(self._base.get_reward(self._physics))

    def terminated(self, fields: Fields) -> Value:
        return np.bool_(self._base.get_termination(self._physics) is not None)


@functools.lru_cache(maxsize=256)
def _task_class(definition: Definition) -> type[WrittenTask]:
    members = {name: _own_state_property(name) for name in definition.own_state}
    namespace = {"_definition": definition, "__module__": __name__, **members}
    name, base_class = definition.forms[-1].__name__, definition.base_class
    return type(base_class)(name, (WrittenTask, base_class), namespace)


def _blank_task(definition: Definition) -> WrittenTask:
    task = object.__new__(_task_class(definition))
    task._live_forms = LiveForms(task)
    return task


def _own_state_property(name: str) -> property:
    def read(task: WrittenTask) -> Value:
        values = vars(task)[name]
        return values if values.ndim else values.item()

    def write(task: WrittenTask, value: Value) -> None:
        values, given = vars(task)[name], np.asarray(value)
        if given.shape != values.shape or given.dtype.kind not in "biuf":
            raise ValueError(
                f"The own state {name!r} of {type(task).__name__} must be numbers of shape "
                f"{values.shape}, as its first reset gave, got {value!r}."
            )
        values[...] = given

    return property(read, write)
