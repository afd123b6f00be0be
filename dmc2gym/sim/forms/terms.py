"""The numbers of a traced form. A program holds them all as doubles, whatever their type in NumPy.

So each function here either gives a term whose double is NumPy's result, or refuses.
"""

import dataclasses
import itertools
from typing import Any

import numpy as np

from dmc2gym.tasks.batched import Value

DRAWS = ("uniform", "normal")

_DOUBLE = np.dtype(np.float64)
_EXACT_INTEGERS = 2**53  # a double holds every whole number up to this

_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_LOGIC = (np.logical_and, np.logical_or, np.logical_not)
_ON_TRUTH_VALUES: dict[np.ufunc, np.ufunc] = {
    np.bitwise_and: np.logical_and,
    np.multiply: np.logical_and,
    np.minimum: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.maximum: np.logical_or,
    np.bitwise_xor: np.not_equal,
    np.invert: np.logical_not,
}
# Each has its extremes where its operands are at theirs, or at zero.
_ON_INTEGERS = (np.add, np.subtract, np.multiply, np.negative, np.absolute, np.maximum, np.minimum)


class UntraceableError(TypeError):
    """The form does something that a straight line of arithmetic on doubles can't."""


@dataclasses.dataclass(eq=False)
class Term:
    """One number: an entry of a field, or the result of an operation on other terms and numbers.

    Attributes:
        operation: A ufunc or "where". Or "entry", whose operands are a field's name and an index.
            Or one of `DRAWS`, whose operands are a key and the draw's number.
        dtype: That which NumPy gives it.
        bounds: Of an integer or a truth value, the least and the most that it can be.
    """

    operation: np.ufunc | str
    operands: tuple[Any, ...]
    dtype: np.dtype[np.generic]
    bounds: tuple[int, int] = (0, 1)


def entry(name: str, index: int, dtype: np.dtype[np.generic]) -> Term:
    return Term("entry", (name, index), dtype, _range_of(dtype))


def draw(kind: str, key: Term, number: int) -> Term:
    return Term(kind, (key, number), _DOUBLE)


def apply(ufunc: np.ufunc, operands: tuple[Value, ...]) -> Value:
    with np.errstate(all="ignore"):
        example = ufunc(*map(_example_of, operands))
    if not any(isinstance(each, Term) for each in operands):
        return example
    dtype = example.dtype
    if dtype == _DOUBLE:
        return _on_doubles(ufunc, operands)
    if dtype.kind == "b":
        return _truth_value(ufunc, operands)
    if dtype.kind in "iu":
        return _integer(ufunc, operands, dtype)
    raise UntraceableError(f"its np.{ufunc.__name__} gives {dtype}, not float64")


def choose(condition: Value, if_true: Value, if_false: Value) -> Term:
    dtype = np.result_type(_example_of(if_true), _example_of(if_false))
    term = Term("where", (condition, if_true, if_false), dtype)
    if dtype.kind in "iu":
        return _bounded(term, [*_bounds_of(if_true), *_bounds_of(if_false)])
    if dtype != _DOUBLE and dtype.kind != "b":
        raise UntraceableError(f"its np.where gives {dtype}, not float64")
    return term


def convert(value: Value, dtype: np.dtype[np.generic]) -> Value:
    if not isinstance(value, Term):
        return dtype.type(value)
    if value.dtype == dtype:
        return value
    if dtype.kind == "b":
        return Term(np.not_equal, (value, 0), dtype)
    same_double = Term(np.multiply, (value, 1.0), dtype)
    if dtype == _DOUBLE:
        return same_double
    if dtype.kind in "iu" and value.dtype.kind in "biu":
        return _bounded(same_double, list(value.bounds))
    raise UntraceableError(f"it converts to {dtype}, not float64")


def dtype_of(value: Value) -> np.dtype[np.generic]:
    return value.dtype if isinstance(value, Term) else np.asarray(value).dtype


def _on_doubles(ufunc: np.ufunc, operands: tuple[Value, ...]) -> Value:
    if ufunc is np.power and not isinstance(operands[1], Term):
        # NumPy takes these short cuts, which round otherwise than its `pow`.
        base, exponent = convert(operands[0], _DOUBLE), operands[1]
        if exponent == 2:
            return Term(np.multiply, (base, base), _DOUBLE)
        if exponent == 0.5:
            return Term(np.sqrt, (base,), _DOUBLE)
        if exponent == -1:
            return Term(np.divide, (1.0, base), _DOUBLE)
        if exponent == 1:
            return base
    return Term(ufunc, operands, _DOUBLE)


def _truth_value(ufunc: np.ufunc, operands: tuple[Value, ...]) -> Term:
    dtype = np.dtype(bool)
    if ufunc in _COMPARISONS:
        compared_as = np.result_type(*map(_example_of, operands))
        if compared_as.kind in "iu":
            bounds = [bound for each in operands for bound in _bounds_of(each)]
            is_exact = max(map(abs, bounds)) <= _EXACT_INTEGERS
        else:
            is_exact = compared_as in (_DOUBLE, dtype)
        if not is_exact:
            raise UntraceableError(f"it compares in {compared_as}; convert with .astype(float)")
        return Term(ufunc, operands, dtype)
    if ufunc is np.isnan:
        return Term(np.not_equal, operands * 2, dtype)
    if ufunc in _LOGIC or ufunc in _ON_TRUTH_VALUES:
        return Term(_ON_TRUTH_VALUES.get(ufunc, ufunc), operands, dtype)
    if ufunc is np.add:  # an `or`, unless `np.array` has made numbers of them, which we can't tell
        raise UntraceableError("it adds truth values; use `|`, or .astype(float) to count them")
    raise UntraceableError(f"it calls np.{ufunc.__name__}")


def _integer(ufunc: np.ufunc, operands: tuple[Value, ...], dtype: np.dtype[np.generic]) -> Term:
    if ufunc not in _ON_INTEGERS:
        raise UntraceableError(
            f"it calls np.{ufunc.__name__} on integers; convert them with .astype(float)"
        )
    ranges = [(low, min(max(0, low), high), high) for low, high in map(_bounds_of, operands)]
    corners = np.array(list(itertools.product(*ranges)), object)  # Python's don't overflow
    result = _bounded(Term(ufunc, operands, dtype), list(ufunc(*corners.T)))
    if max(map(abs, corners.flat)) > _EXACT_INTEGERS:
        raise UntraceableError("its integers may be too large; convert them with .astype(float)")
    return dataclasses.replace(result, operation=np.add, operands=(result, 0.0))  # never -0.0


def _bounded(term: Term, extremes: list[int]) -> Term:
    lowest, highest = _range_of(term.dtype)
    term.bounds = (min(extremes), max(extremes))
    if min(extremes) < max(lowest, -_EXACT_INTEGERS) or max(extremes) > min(
        highest, _EXACT_INTEGERS
    ):
        raise UntraceableError(f"its {term.dtype} may overflow; convert it with .astype(float)")
    return term


def _range_of(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)


def _bounds_of(value: Value) -> tuple[int, int]:
    return value.bounds if isinstance(value, Term) else (int(value), int(value))


def _example_of(value: Value) -> Value:
    """An array, as in a batch, since NumPy 1 has other rules for the types of scalars."""
    return np.ones(1, value.dtype) if isinstance(value, Term) else value
