"""The attributes of the task that each env of a batch has for itself."""

import copy
from collections.abc import Mapping

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.common.errors import UnknownValueError
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.batch.own_arrays import Additions, OwnArrays
from dmc2gym.sim.live import access
from dmc2gym.tasks.written.definition import DRAW_KEY

_EXACT_INTEGERS = 2**53  # float64 holds every whole number up to this


class BatchAttributes:
    """Moves each env's values to and from the one dm_control task that the batch has.

    Attributes:
        values: By name, with a row for each env. They are float64, which is what a form computes
            with. A row of NaN is an attribute that the env's resets have yet to set.
    """

    def __init__(
        self,
        env: Environment,
        shapes: Mapping[str, tuple[int, ...]],
        num_envs: int,
        additions: Additions,
    ) -> None:
        self.values = OwnArrays(additions)
        self._task = env.task
        self._num_envs = num_envs
        self._loaded = dict(vars(env.task))
        self._loaded_numbers = copy.deepcopy(access.task_numbers(env))
        self._types: dict[str, np.dtype[np.generic]] = {}  # that the task gave them
        for name, shape in shapes.items():
            self.add(name, shape)

    def add(self, name: str, shape: tuple[int, ...]) -> None:
        """Give each env its own value of an attribute, which starts as it was loaded."""
        if name not in self.values:
            self.values[name] = np.empty((self._num_envs, *shape))
            self._start_again(name)

    def is_shared(self, name: str) -> bool:
        """Whether it is a number of the task that no env has for itself yet."""
        return name in self._loaded_numbers and name not in self.values

    def doubles(self, name: str) -> Array:
        """With a row for each env. They are live, and read-only while the envs share them."""
        if name in self.values:
            return self.values[name]
        shared = self._loaded_numbers[name].astype(np.float64, order="C")
        return np.broadcast_to(shared, (self._num_envs, *shared.shape))

    def copy_to_task(self, row: int) -> None:
        for name, values in self.values.items():
            value = values[row, ...]
            if name in self._loaded_numbers or not np.isnan(value).all():
                typed = value.astype(self._types.get(name, np.float64))
                setattr(self._task, name, typed if typed.ndim else typed.item())
            elif name in self._loaded:
                setattr(self._task, name, self._loaded[name])
            else:
                vars(self._task).pop(name, None)

    def copy_from_task(self, row: int, arrays: Mapping[str, Array]) -> None:
        """`arrays` are laid out as `values`."""
        for name, values in arrays.items():
            attribute = getattr(self._task, name, None)
            if attribute is None:
                values[row] = np.nan
                continue
            value = np.asarray(attribute)
            _check_fits(name, value, values.shape[1:])
            values[row] = value
            self._note_type(name, value.dtype)

    def read(self, name: str) -> Array:
        """A copy, in the type that the task gave it."""
        if self.is_shared(name):
            return self.doubles(name).astype(self._loaded_numbers[name].dtype, order="C")
        if name not in self.values:
            known = self._loaded_numbers.keys() | self.values.keys()
            raise UnknownValueError.of_task(name, known - {DRAW_KEY})
        values = self.values[name]
        return values.astype(np.float64 if np.isnan(values).any() else self._types.get(name))

    def write(self, attributes: Mapping[str, Array], rows: Rows) -> None:
        for name, values in attributes.items():
            self.add(name, values.shape[1:])
            self.values[name][rows] = values
            self._note_type(name, values.dtype)

    def save(self) -> dict[str, Array]:
        return {name: self.read(name) for name in self.values}

    def load(self, saved: Mapping[str, Array]) -> None:
        for name, values in self.values.items():
            if name in saved:
                values[:] = saved[name]
                self._types[name] = saved[name].dtype
            else:
                self._start_again(name)

    def _start_again(self, name: str) -> None:
        loaded = self._loaded_numbers.get(name)
        self._types.pop(name, None)
        if loaded is not None and loaded.shape == self.values[name].shape[1:]:
            self.values[name][:] = loaded
            self._types[name] = loaded.dtype
        else:
            self._loaded_numbers.pop(name, None)
            self.values[name][:] = np.nan

    def _note_type(self, name: str, dtype: np.dtype[np.generic]) -> None:
        """An attribute that is a whole number in one env may be a fraction in another."""
        known = self._types.setdefault(name, dtype)
        if known != dtype:
            self._types[name] = np.promote_types(known, dtype)


def _check_fits(name: str, value: Array, shape: tuple[int, ...]) -> None:
    is_too_large = value.dtype.kind in "iu" and (abs(value) > _EXACT_INTEGERS).any()
    if value.shape != shape or is_too_large:
        raise ValueError(
            f"A reset has set task.{name} to {value!r}, but a batch keeps it as float64 of shape "
            f"{shape}. Keep to that in every reset, or register the task without a batched form."
        )
