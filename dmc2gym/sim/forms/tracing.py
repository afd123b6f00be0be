"""Recording the arithmetic of a batched form, by running it on symbols instead of numbers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from dmc2gym.common.arrays import Array
from dmc2gym.sim.forms import terms
from dmc2gym.sim.forms.terms import Term, UntraceableError
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.read_only import FieldArray

__all__ = ["UntraceableError", "trace"]

_PAIRWISE_FROM = 8  # from this many terms on, the order of NumPy's sum depends on their layout


class _Recorded:
    """What symbols and arrays of symbols have in common: NumPy hands their operations to us."""

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Value, **keywords: Value
    ) -> Value:
        target = keywords.pop("out", (None,))[0]
        dtype = keywords.pop("dtype", None)
        if ufunc.signature is not None or ufunc.nout != 1 or method in ("at", "reduceat"):
            raise UntraceableError(f"it calls np.{ufunc.__name__}")
        if keywords.pop("where", True) is not True:
            raise UntraceableError(f"it gives `where` to np.{ufunc.__name__}; use np.where")
        if method in ("reduce", "accumulate"):
            result = _reduce(ufunc, method, inputs[0], dtype, keywords)
        else:
            if dtype is not None:
                inputs = tuple(_as_type(each, dtype) for each in inputs)
            result = _on_symbols(ufunc, method, *inputs, **keywords)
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
        if function is np.where and len(arguments) == 3:
            return _each(terms.choose, *arguments)
        if function is np.clip:
            return _clip(*arguments, **keywords)
        if function in (np.concatenate, np.stack) and keywords.keys() <= {"axis"}:
            parts, *rest = arguments
            joined = function([_as_plain(part) for part in parts], *rest, **keywords)
            return _as_type(joined, _dtype_of(joined))
        raise UntraceableError(f"it calls np.{function.__name__}")

    def astype(self, dtype: DTypeLike) -> Value:
        return _as_type(self, dtype)


class _Symbol(_Recorded, NDArrayOperatorsMixin):
    """Stands for a scalar."""

    shape = ()
    ndim = 0

    def __init__(self, term: Term) -> None:
        self.term = term

    def __getitem__(self, index: None) -> Value:
        return _as_recorded(_as_plain(self)[index])

    def draw(self, kind: str, numbers: Array) -> Value:
        """For `StepRandom`: the draws of these numbers from this key."""
        return _each(lambda number: terms.draw(kind, self.term, int(number)), numbers)

    def __bool__(self) -> bool:
        raise UntraceableError("it branches on a value from `fields`")

    __hash__ = object.__hash__


class _Symbols(_Recorded, FieldArray):  # type: ignore[misc]
    """An array of symbols and numbers."""

    def __setitem__(self, index: Value, values: Value) -> None:
        _as_plain(self)[index] = _as_plain(_as_type(values, _dtype_of(self)))[()]


class Traced(NamedTuple):
    """The terms of all that a step computes, flat."""

    judgement: list[Value]  # the reward, and whether the episode ends
    observation: list[Value]
    infos: list[Value]
    next_state: dict[str, list[Value]]


def trace(form: Form, example: Fields) -> Traced:
    """Record what a form computes.

    Args:
        form: Is run once.
        example: The arrays of a single env, for their shapes and types.
    """

    def symbols(name: str) -> Value:
        array = np.asarray(getattr(example, name))
        entries = np.arange(array.size).reshape(array.shape)
        return _each(lambda entry: terms.entry(name, int(entry), array.dtype), entries)

    fields = Fields(symbols)
    terminated = form.terminated(fields)
    return Traced(
        list(map(_term_of, [form.reward(fields), 0.0 if terminated is None else terminated])),
        _terms_of(form.observe(fields)),
        _terms_of(form.infos(fields)),
        {name: _terms_of([piece]) for name, piece in form.next_state(fields).items()},
    )


def _terms_of(pieces: list[Value]) -> list[Value]:
    return [_term_of(each) for piece in pieces for each in _as_plain(piece)]


def _on_symbols(ufunc: np.ufunc, method: str, *inputs: Value, **keywords: Value) -> Value:
    elementwise = _elementwise(lambda *operands: terms.apply(ufunc, operands), ufunc.nin)
    return _as_recorded(getattr(elementwise, method)(*map(_as_plain, inputs), **keywords))


def _reduce(
    ufunc: np.ufunc, method: str, values: Value, dtype: DTypeLike, keywords: dict[str, Value]
) -> Value:
    # NumPy converts first: it counts truth values in a sum, and takes numbers as true in `any`.
    dtype = getattr(ufunc, method)(np.ones((1, 1), _dtype_of(values)), dtype=dtype).dtype
    values = _as_type(values, dtype)
    if ufunc is np.add and method == "reduce" and dtype.kind == "f":
        axis = keywords.get("axis", 0)
        count = _as_plain(values).size if axis is None else values.shape[axis]
        if count >= _PAIRWISE_FROM:
            raise UntraceableError(
                f"it sums {count} numbers in an order that NumPy leaves open; use "
                "dmc2gym.batched.total or mean"
            )
        keywords = {"initial": 0.0} | keywords  # which makes 0.0 of -0.0
    return _on_symbols(ufunc, method, values, **keywords)


def _clip(a: Value, a_min: Value = None, a_max: Value = None, **keywords: Value) -> Value:
    if keywords:
        raise UntraceableError(f"it gives `{next(iter(keywords))}` to np.clip")
    has_plain_limits = isinstance(a_min, float | int) and isinstance(a_max, float | int)
    if has_plain_limits and np.signbit(np.clip([-0.0], -1.0, 0.0))[0]:  # as from NumPy 2
        return np.minimum(a_max, np.maximum(a_min, a))  # in this order, a zero keeps its sign
    if a_min is not None:
        a = np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


def _as_type(values: Value, dtype: DTypeLike) -> Value:
    return _each(lambda term: terms.convert(term, np.dtype(dtype)), values)


def _dtype_of(values: Value) -> np.dtype[np.generic]:
    dtypes = {terms.dtype_of(_term_of(each)) for each in _as_plain(values).flat}
    return np.result_type(*dtypes or [np.float64])


def _each(function: Callable[..., Value], *inputs: Value) -> Value:
    return _as_recorded(_elementwise(function, len(inputs))(*map(_as_plain, inputs)))


def _elementwise(function: Callable[..., Value], num_inputs: int) -> np.ufunc:
    """From a function of terms and numbers, one of arrays of symbols and numbers."""

    def on_symbols(*operands: Value) -> Value:
        result = function(*map(_term_of, operands))
        return _Symbol(result) if isinstance(result, Term) else result

    return np.frompyfunc(on_symbols, num_inputs, 1)


def _term_of(value: Value) -> Value:
    return value.term if isinstance(value, _Symbol) else value


def _as_plain(value: Value) -> Array:
    """An array of objects, on which NumPy works without asking us. Numbers keep their types."""
    if not isinstance(value, np.ndarray | list | tuple):
        return np.fromiter([value], object).reshape(())
    array = np.asarray(value)
    return array if array.dtype == object else np.fromiter(array.flat, object).reshape(array.shape)


def _as_recorded(value: Value) -> Value:
    if not isinstance(value, np.ndarray):
        return value
    return value.view(_Symbols) if value.ndim else value[()]
