"""The `fields` and the `task` that a form written with the public API is given."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dmc2gym.common.arrays import is_numeric
from dmc2gym.host.libraries import DmControlTask, MjData, MjModel, Physics
from dmc2gym.tasks import touches
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.read_only import read_only
from dmc2gym.tasks.written.definition import definition_of


def is_attribute(name: str) -> bool:
    """Whether a field is the task's, and not MuJoCo's."""
    return not (hasattr(MjData, name) or hasattr(MjModel, name) or touches.is_touch(name))


def live_value(physics: Physics, task: DmControlTask, name: str) -> Value:
    """A field of one dm_control environment. An array is a live view."""
    if touches.is_touch(name):
        return touches.read_data(physics.data.ptr, name)
    for struct in (physics.data.ptr, physics.model.ptr):
        if hasattr(struct, name):
            value = getattr(struct, name)
            return np.float64(value) if isinstance(value, float) else value
    # A property may compute anything, from attributes of which each env has its own.
    value = vars(task).get(name, getattr(type(task), name, None))
    if not is_numeric(value):
        raise AttributeError(
            f"fields has no {name!r}. It has the arrays of MjData and MjModel, `named`, "
            "`touching`, what the form's reset returns, and those attributes of the task that are "
            "numbers or NumPy arrays, but no properties."
        )
    return value if isinstance(value, np.ndarray) else np.float64(value)


def for_user(fields: Fields, physics: Physics, task: DmControlTask, of_class: set[str]) -> Fields:
    """Read-only and with names. A number that is read from the task's class joins `of_class`."""

    def touching(geoms: touches.Geoms, others: touches.Geoms | None = None) -> Value:
        return getattr(guarded, touches.field_name(physics.model.ptr, geoms, others))

    def look_up(name: str) -> Value:
        if name == "named":
            data = _NamedArrays(guarded, physics.named.data)
            return _Named(data, _NamedArrays(guarded, physics.named.model))
        if name == "touching":
            return touching
        if is_attribute(name):
            return read_only(_attribute(name, fields, task, of_class))
        return read_only(getattr(fields, name))

    guarded = Fields(look_up)
    return guarded


def _attribute(name: str, fields: Fields, task: DmControlTask, of_class: set[str]) -> Value:
    """As doubles, since a batch keeps them so. Only own state can be a truth value."""
    shared: Value = getattr(type(task), name, None)
    if name not in vars(task) and is_numeric(shared):
        of_class.add(name)
        return np.multiply.outer(shared, np.ones(fields.qpos.shape[1:]))
    value = getattr(fields, name)
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    definition = definition_of(task)
    if definition and name in definition.own_state and definition.own_state[name].dtype == bool:
        return value != 0
    return value if getattr(value, "dtype", None) == np.float64 else value.astype(np.float64)


class RecordingTask:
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

    def __init__(self, fields: Fields, indexers: Any) -> None:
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
