"""The arrays that a user's form is given, through which it can't write to the simulation."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.tasks.batched import Value


def _in_place_unless_read_only(name: str) -> Callable[[Array, Value], Value]:
    in_place = getattr(np.ndarray, f"__i{name}__")
    into_new_array = getattr(operator, f"__{name}__")
    return lambda array, other: (in_place if array.flags.writeable else into_new_array)(
        array, other
    )


class FieldArray(np.ndarray[Any, Any]):
    """While it is read-only, `x -= y` gives `x` a new array, as it does if `x` is a scalar.

    What is a scalar in a single env is an array in a batch, and the same line has to serve both.
    """

    __iadd__ = _in_place_unless_read_only("add")
    __isub__ = _in_place_unless_read_only("sub")
    __imul__ = _in_place_unless_read_only("mul")
    __itruediv__ = _in_place_unless_read_only("truediv")
    __ifloordiv__ = _in_place_unless_read_only("floordiv")
    __imod__ = _in_place_unless_read_only("mod")
    __ipow__ = _in_place_unless_read_only("pow")
    __iand__ = _in_place_unless_read_only("and")
    __ior__ = _in_place_unless_read_only("or")
    __ixor__ = _in_place_unless_read_only("xor")

    def __array_wrap__(self, result: Array, *context: object) -> Value:
        """What is computed from it is a plain array, or a plain scalar."""
        return result if result.ndim else result[()]


def read_only(value: Value) -> Value:
    """A view of an array that can't be written through. Anything else is returned as it is."""
    if not isinstance(value, np.ndarray):
        return value
    view = value.view(type(value) if isinstance(value, FieldArray) else FieldArray)
    view.flags.writeable = False
    return view
