"""Recording the arithmetic of a batched form, by running it on symbols instead of numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from dmc2gym.common.arrays import Array
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form


class UntraceableError(TypeError):
    """The form does something that a straight line of arithmetic can't."""


class _Recorded:
    """What symbols and arrays of symbols have in common: NumPy hands their operations to us."""

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Value, **keywords: Value
    ) -> Value:
        target = keywords.pop("out", (None,))[0]
        keywords.pop("dtype", None)
        if ufunc.signature is not None:
            raise UntraceableError(f"it calls np.{ufunc.__name__}")
        on_symbols = np.frompyfunc(lambda *terms: Term(ufunc, terms), ufunc.nin, 1)
        result = _as_recorded(getattr(on_symbols, method)(*map(_as_plain, inputs), **keywords))
        if isinstance(target, np.ndarray):  # `x += y` changes an array, but rebinds a scalar
            target[...] = result
            return target
        return result

    def __array_function__(
        self,
        function: Callable[..., Value],
        types: object,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value],
    ) -> Value:
        if function is np.where:
            choose = np.frompyfunc(lambda *terms: Term("where", terms), 3, 1)
            return _as_recorded(choose(*map(_as_plain, arguments)))
        if function is np.clip:
            values, low, high = arguments
            return np.minimum(np.maximum(values, low), high)
        if function in (np.concatenate, np.stack):
            parts, *rest = arguments
            return _as_recorded(function([_as_plain(part) for part in parts], *rest, **keywords))
        raise UntraceableError(f"it calls np.{function.__name__}")


class Term(_Recorded, NDArrayOperatorsMixin):
    """One number: an entry of a field, or the result of an operation on other terms and numbers."""

    shape = ()

    def __init__(self, operation: np.ufunc | str, operands: tuple[Any, ...]) -> None:
        self.operation = operation
        self.operands = operands

    def __getitem__(self, index: None) -> Value:
        return _as_recorded(_as_plain(self)[index])

    def __bool__(self) -> NoReturn:
        raise UntraceableError("it branches on a value from `fields`")

    __hash__ = object.__hash__


class _Terms(_Recorded, np.ndarray[Any, Any]):  # type: ignore[misc]
    """An array of terms."""


def trace(form: Form, example: Fields) -> tuple[list[Value], list[Value]]:
    """The terms of the reward and the termination, and those of the flat observation.

    Args:
        form: Is run once.
        example: The arrays of a single env, for their shapes.
    """

    def symbols(name: str) -> Value:
        array = np.asarray(getattr(example, name))
        if array.dtype != np.float64:
            raise UntraceableError(f"it reads {name}, which holds {array.dtype}")
        return _as_recorded(_entries(name, array.shape))

    fields = Fields(symbols)
    terminated = form.terminated(fields)
    reward = [form.reward(fields), 0.0 if terminated is None else terminated]
    observation = np.concatenate([_as_plain(piece) for piece in form.observe(fields)])
    return reward, list(observation)


def _entries(name: str, shape: tuple[int, ...]) -> Array:
    entry = np.frompyfunc(lambda number: Term("entry", (name, number)), 1, 1)
    return entry(np.arange(np.prod(shape, dtype=int)).reshape(shape))


def _as_plain(value: Value) -> Array:
    """An array of objects, on which NumPy works without asking us."""
    if not isinstance(value, Term):
        return np.asarray(value, object)
    array = np.empty((), object)
    array[()] = value
    return array


def _as_recorded(value: Value) -> Value:
    if not isinstance(value, np.ndarray):
        return value
    return value.view(_Terms) if value.ndim else value[()]
