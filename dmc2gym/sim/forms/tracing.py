"""Recording the arithmetic of a batched form, by running it on symbols instead of numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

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
        dtype = keywords.pop("dtype", None)
        if ufunc.signature is not None or method == "at":
            raise UntraceableError(f"it calls np.{ufunc.__name__}")
        if keywords.get("where", True) is not True:
            raise UntraceableError(f"it gives `where` to np.{ufunc.__name__}; use np.where")
        if dtype is not None and not ufunc.__name__.startswith("logical"):
            inputs = tuple(_as_type(each, dtype) for each in inputs)
        elif ufunc is np.add and method in ("reduce", "accumulate"):  # which count truth values
            inputs = (_as_type(inputs[0], np.float64),)
        on_symbols = np.frompyfunc(lambda *terms: _apply(ufunc, terms), ufunc.nin, 1)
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
            choose = np.frompyfunc(_choose, 3, 1)
            return _as_recorded(choose(*map(_as_plain, arguments)))
        if function is np.clip:
            return _clip(*arguments, **keywords)
        if function in (np.concatenate, np.stack):
            parts, *rest = arguments
            return _as_recorded(function([_as_plain(part) for part in parts], *rest, **keywords))
        raise UntraceableError(f"it calls np.{function.__name__}")

    def astype(self, dtype: DTypeLike) -> Value:
        return _as_type(self, dtype)


class Term(_Recorded, NDArrayOperatorsMixin):
    """One number: an entry of a field, or the result of an operation on other terms and numbers.

    Attributes:
        example: A value of the type that NumPy would give it. The program holds all as doubles.
    """

    shape = ()

    def __init__(
        self, operation: np.ufunc | str, operands: tuple[Any, ...], example: Value
    ) -> None:
        self.operation = operation
        self.operands = operands
        self.example = example

    @property
    def is_truth_value(self) -> bool:
        return isinstance(self.example, np.bool_)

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


def _apply(ufunc: np.ufunc, operands: tuple[Value, ...]) -> Term:
    with np.errstate(all="ignore"):
        example = ufunc(*map(_example_of, operands))
    if example.dtype.kind == "f" and example.dtype != np.float64:
        raise UntraceableError(f"its np.{ufunc.__name__} gives {example.dtype}, not float64")
    term = Term(ufunc, operands, example)
    # That is an `or`, unless an array has made numbers of them, which symbols can't tell.
    if ufunc is np.add and term.is_truth_value:
        raise UntraceableError("it adds truth values; use `|`, or .astype(float) to count them")
    return term


def _choose(condition: Value, if_true: Value, if_false: Value) -> Term:
    example = np.result_type(_example_of(if_true), _example_of(if_false)).type(1)
    return Term("where", (condition, if_true, if_false), example)


def _clip(a: Value, a_min: Value = None, a_max: Value = None, **keywords: Value) -> Value:
    if keywords:
        raise UntraceableError(f"it gives `{next(iter(keywords))}` to np.clip")
    if a_min is not None:
        a = np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


def _as_type(values: Value, dtype: DTypeLike) -> Value:
    if np.dtype(dtype) != np.float64:
        raise UntraceableError(f"it converts to {np.dtype(dtype)}, not float64")

    def as_double(term: Value) -> Value:
        is_double = isinstance(_example_of(term), float)
        return term if is_double else _apply(np.multiply, (term, np.float64(1)))

    return _as_recorded(np.frompyfunc(as_double, 1, 1)(_as_plain(values)))


def _example_of(term: Value) -> Value:
    return term.example if isinstance(term, Term) else term


def _entries(name: str, shape: tuple[int, ...]) -> Array:
    entry = np.frompyfunc(lambda number: Term("entry", (name, number), np.float64(1)), 1, 1)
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
