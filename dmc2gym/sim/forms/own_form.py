"""A form that was written with the public API, made into all that the simulators need."""

import numbers
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dmc2gym.host.libraries import DmControlTask, Environment, MjData, MjModel
from dmc2gym.sim.forms.reach import Reach
from dmc2gym.sim.forms.read_only import read_only
from dmc2gym.sim.live import live_state
from dmc2gym.sim.live.named_arrays import Indexers
from dmc2gym.tasks.batched import BatchedTask, Fields, Value
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.suite import derived
from dmc2gym.tasks.task import Task

_COUNTERPARTS = {
    "get_observation": "observe",
    "get_reward": "reward",
    "get_termination": "terminated",
}
# Compiling takes as long as hundreds of steps, so it pays only for a form that seldom changes.
_FREE_REFRESHES = 10
_STEPS_PER_REFRESH = 500


def is_numeric(value: object) -> bool:
    """Whether `fields` can offer this attribute of a task."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    return isinstance(value, numbers.Real | np.bool_)


class OwnForm(Form):
    """Runs the `own_form` of `task` on `env`, with the stock form and read-only, named arrays.

    Attributes:
        reach: What the form's methods read besides `fields`. It is empty for a shipped form.
        task_reach: Likewise for the methods of the task that they stand in for.
    """

    def __init__(self, task: Task, env: Environment) -> None:
        self.is_users = not task.is_known
        self.parameters: set[str] = set()
        self._of_class: set[str] = set()  # numbers that it has read from the task's class
        self._task = task
        self._env = env
        self._indexers = env.physics.named
        self._steps = 0
        self._refreshes = 0
        self._last_change: str | None = None
        self._set_up()

        stock_class = task.batched_class or Form
        self.reset_writes = task.reset_writes
        self.reset_attributes = {**stock_class.reset_attributes, **dict(task.trial.attributes)}
        self.reset_is_watched = task.batched_class is None or not derived.has_stock_reset(env)
        self.reset_steps = stock_class.reset_steps and not self.reset_is_watched

    @property
    def name(self) -> str:
        return type(self._form).__name__

    def observe(self, fields: Fields) -> list[Value]:
        return self._form.observe(self._for_user(fields))

    def reward(self, fields: Fields) -> Value:
        return self._form.reward(self._for_user(fields))

    def terminated(self, fields: Fields) -> Value | None:
        terminated = self._form.terminated(self._for_user(fields))
        return None if terminated is None else np.not_equal(terminated, 0)

    def is_stale(self) -> bool:
        self._steps += 1
        return self.find_change() is not None

    def find_change(self) -> str | None:
        """Name something in the reach of the form or the task that has changed."""
        for name in self._of_class & vars(self._env.task).keys():
            return f"task.{name}"  # of which each env now has its own
        return self.reach.find_change() or self.task_reach.find_change()

    def refresh(self) -> None:
        self._refreshes += 1
        self._last_change = self.find_change()
        self._of_class -= vars(self._env.task).keys()
        # What `__init__` has copied is out of date only if the task reads it anew at each step.
        if self.task_reach.find_change():
            self._set_up()
        else:
            self._find_reach()

    def obstacle_to_compiling(self) -> str | None:
        if self.reach.unwatchable:
            return f"it reads {self.reach.unwatchable}, which could change unnoticed"
        if self._refreshes > _FREE_REFRESHES + self._steps / _STEPS_PER_REFRESH:
            return f"{self._last_change} changes more often than every {_STEPS_PER_REFRESH} steps"
        return None

    def missing_method(self, task: DmControlTask) -> str | None:
        """Say which method the task overrides and its form doesn't."""
        for theirs, ours in _COUNTERPARTS.items():
            is_default = getattr(type(self._form), ours) is getattr(BatchedTask, ours)
            if is_default and derived.overrides(task, theirs):
                return f"{type(task).__name__} has its own {theirs}, but {self.name} has no {ours}"
        return None

    def _set_up(self) -> None:
        form_class, stock_class = self._task.own_form_class, self._task.batched_class
        assert form_class is not None
        task, model = self._env.task, self._env.physics.model.ptr
        self._stock: _StockForm | None = None
        if stock_class is not None:
            self._stock = _StockForm(stock_class, task, model, self.parameters)
        self._form = form_class(_RecordingTask(task, self.parameters), model)
        self._form._inherited = self._stock
        self._find_reach()

    def _find_reach(self) -> None:
        self.reach = Reach()
        self.task_reach = Reach()
        if not self.is_users:
            return
        task = self._env.task
        self.reach.add_methods(self._form, _COUNTERPARTS.values(), vars(self._form))
        # Each env has its own numbers and its own generator, which resets change.
        per_env = {*live_state.task_attributes(self._env), "_random"}
        shared = {name: value for name, value in vars(task).items() if name not in per_env}
        self.task_reach.add_methods(task, _COUNTERPARTS, shared)
        self.task_reach.add_methods(self._env.physics, (), {})

    def _for_user(self, fields: Fields) -> Fields:
        def look_up(name: str) -> Value:
            if name == "named":
                data = _NamedArrays(for_user, self._indexers.data)
                return _Named(data, _NamedArrays(for_user, self._indexers.model))
            if hasattr(MjData, name) or hasattr(MjModel, name):
                return read_only(getattr(fields, name))
            return read_only(self._attribute(name, fields))

        for_user = Fields(look_up)
        return for_user

    def _attribute(self, name: str, fields: Fields) -> Value:
        """An attribute of the task, as doubles, since a batch keeps them so."""
        task = self._env.task
        is_each_envs_own = name in self.reset_attributes or name in vars(task)
        shared: Value = getattr(type(task), name, None)
        if not is_each_envs_own and is_numeric(shared):
            self._of_class.add(name)
            return np.multiply.outer(shared, np.ones(fields.qpos.shape[1:]))
        value = getattr(fields, name)
        return value if getattr(value, "dtype", None) == np.float64 else value.astype(np.float64)


def set_up_stock(form_class: type[Form], task: DmControlTask, model: MjModel) -> Form:
    """A stock form that knows its `parameters`."""
    parameters: set[str] = set()
    form = form_class(_RecordingTask(task, parameters), model)
    form.parameters = parameters
    return form


class _StockForm(BatchedTask):
    """A stock form that is set up on first use, since a user's model may lack what it needs."""

    def __init__(
        self, form_class: type[Form], task: DmControlTask, model: MjModel, parameters: set[str]
    ) -> None:
        self._form_class = form_class
        self._set_up: Callable[[set[str]], Form] = lambda names: form_class(
            _RecordingTask(task, names), model
        )
        self._form: Form | None = None
        self._own_parameters: set[str] = set()
        self._parameters = parameters

    def observe(self, fields: Fields) -> list[Value]:
        return self._get_form().observe(fields)

    def reward(self, fields: Fields) -> Value:
        form = self._get_form()
        self._parameters |= self._own_parameters  # a stock task's parameters are its reward's
        return form.reward(fields)

    def terminated(self, fields: Fields) -> Value | None:
        if self._form_class.terminated is Form.terminated:
            return None
        return self._get_form().terminated(fields)

    def _get_form(self) -> Form:
        if self._form is None:
            self._form = self._set_up(self._own_parameters)
        return self._form


class _RecordingTask:
    """Stands for a dm_control task, and adds to `names` each attribute that is read from it."""

    def __init__(self, task: DmControlTask, names: set[str]) -> None:
        self.__task = task
        self.__names = names

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for `isinstance`
        return type(self.__task)

    def __getattr__(self, name: str) -> object:
        self.__names.add(name)
        return getattr(self.__task, name)


class _NamedArrays:
    """The arrays of `fields`, indexed as those of `physics.named.data` or `physics.named.model`."""

    def __init__(self, fields: Fields, indexers: Indexers) -> None:
        self._fields = fields
        self._indexers = indexers

    def __getattr__(self, name: str) -> "_NamedArray":
        convert_key = getattr(self._indexers, name)._convert_key
        return _NamedArray(getattr(self._fields, name), convert_key)


class _NamedArray:
    def __init__(self, array: Value, convert_key: Callable[[object], object]) -> None:
        self._array = array
        self._convert_key = convert_key

    def __getitem__(self, key: object) -> Value:
        return self._array[self._convert_key(key)]


class _Named(NamedTuple):
    data: _NamedArrays
    model: _NamedArrays
