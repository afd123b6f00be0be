"""The `random` of a form's `update`."""

import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from dmc2gym.common import draws
from dmc2gym.tasks.batched import Value
from dmc2gym.tasks.written.pieces import Shape, shape_of

KEY_LIMIT = 2**52  # a key grows by 1 at each step, and has to stay exact as a double

Size = int | Sequence[int] | None


class StepRandom:
    """Some methods of NumPy's `RandomState`. Each call gives every env numbers of its own.

    `size` is the shape for one env. A parameter is a number, a list, or a value from `fields`.

    Args:
        key: Each env's key for this step: a scalar, an array of them, or a symbol.
    """

    def __init__(self, key: Value) -> None:
        self._key = key
        self._batch_shape = shape_of(key)
        self._num_drawn = 0

    def uniform(self, low: Value = 0.0, high: Value = 1.0, size: Size = None) -> Value:
        fraction, low, high = self._draw("uniform", size, low, high)
        return low + (high - low) * fraction

    def normal(self, loc: Value = 0.0, scale: Value = 1.0, size: Size = None) -> Value:
        deviation, loc, scale = self._draw("normal", size, loc, scale)
        return loc + scale * deviation

    def randint(self, low: Value, high: Value = None, size: Size = None) -> Value:
        """Whole numbers from `low` up to, but without, `high`. They are floats, like own state."""
        low, high = (0, low) if high is None else (low, high)
        fraction, low, high = self._draw("uniform", size, low, high)
        return low + np.floor((high - low) * fraction)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"In update, random has no {name!r}. It has uniform, normal and randint."
        )

    def _draw(self, kind: str, size: Size, *parameters: Value) -> list[Value]:
        """The standard draw, and the parameters in shapes that broadcast with it."""
        lists = [np.shape(each) for each in parameters if isinstance(each, list | tuple)]
        shape = np.broadcast_shapes(*lists) if size is None else np.broadcast_shapes(size)
        fitting = [self._fitting(each, shape) for each in parameters]
        numbers = self._num_drawn + np.arange(math.prod(shape)).reshape(shape)
        self._num_drawn += numbers.size
        if hasattr(self._key, "draw"):  # the form is being traced
            return [self._key.draw(kind, numbers), *fitting]

        # As `Program::bits_of` in native/program.h.
        keys = np.where((self._key >= 0) & (self._key <= 2**53), self._key, 0).astype(np.uint64)
        bits = draws.branch(draws.branch(keys.ravel(), 0), np.reshape(numbers, (-1, 1)))
        return [getattr(draws, kind)(bits).reshape(shape + self._batch_shape)[()], *fitting]

    def _fitting(self, parameter: Value, shape: Shape) -> Value:
        if isinstance(parameter, list | tuple):
            constants = np.broadcast_to(np.asarray(parameter, np.float64), shape)
            return constants.reshape(shape + (1,) * len(self._batch_shape))
        if len(shape_of(parameter)) > len(shape + self._batch_shape):
            raise ValueError(
                f"In update, random got a parameter of shape {shape_of(parameter)}. Give `size` "
                "too, which is the shape for one env."
            )
        return parameter
