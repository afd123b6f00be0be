"""A form that was written with the public API, made into all that the simulators need."""

from collections.abc import Callable
from typing import NamedTuple

from dmc2gym.host.libraries import DmControlTask, Environment, MjModel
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


class OwnForm(Form):
    """Runs the `own_form` of `task` on `env`, and gives it `fields.named` and the stock form."""

    def __init__(self, task: Task, env: Environment) -> None:
        form_class = task.own_form_class
        assert form_class is not None
        model = env.physics.model.ptr
        self.parameters: set[str] = set()
        self._indexers = env.physics.named
        self._stock: _StockForm | None = None
        if task.batched_class is not None:
            self._stock = _StockForm(task.batched_class, env.task, model, self.parameters)
        self._form = form_class(_RecordingTask(env.task, self.parameters), model)
        self._form._inherited = self._stock

        stock_class = task.batched_class or Form
        self.reset_writes = task.reset_writes
        self.reset_attributes = {**stock_class.reset_attributes, **dict(task.trial.attributes)}
        self.reset_is_watched = task.batched_class is None or not derived.has_stock_reset(env)
        self.reset_steps = stock_class.reset_steps and not self.reset_is_watched

    @property
    def name(self) -> str:
        return type(self._form).__name__

    def observe(self, fields: Fields) -> list[Value]:
        return self._form.observe(self._with_names(fields))

    def reward(self, fields: Fields) -> Value:
        return self._form.reward(self._with_names(fields))

    def terminated(self, fields: Fields) -> Value | None:
        return self._form.terminated(self._with_names(fields))

    def model_without_textures(self) -> MjModel | None:
        return None if self._stock is None else self._stock.model_without_textures()

    def missing_method(self, task: DmControlTask) -> str | None:
        """Say which method the task overrides and its form doesn't."""
        for theirs, ours in _COUNTERPARTS.items():
            is_default = getattr(type(self._form), ours) is getattr(BatchedTask, ours)
            if is_default and derived.overrides(task, theirs):
                return f"{type(task).__name__} has its own {theirs}, but {self.name} has no {ours}"
        return None

    def _with_names(self, fields: Fields) -> Fields:
        def look_up(name: str) -> Value:
            if name != "named":
                return getattr(fields, name)
            data = _NamedArrays(fields, self._indexers.data)
            return _Named(data, _NamedArrays(fields, self._indexers.model))

        return Fields(look_up)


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

    def model_without_textures(self) -> MjModel | None:
        if self._form_class.model_without_textures is Form.model_without_textures:
            return None
        return self._get_form().model_without_textures()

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
