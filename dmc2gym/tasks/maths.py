"""Vector algebra and reward shapes, over leading axes only, so a batch axis passes through.

Sums run in a fixed order. An env's numbers therefore don't depend on the size of its batch.
"""

import math

import numpy as np

from dmc2gym.tasks.batched import Value

_AT_MARGIN = 0.1  # what dm_control's reward shapes are worth one margin from their target
_ONE, _ONES = np.float64(1), np.array(1.0)  # NumPy converts a Python float anew at each use


def total(values: Value) -> Value:
    return _fold(np.add, values)


def mean(values: Value) -> Value:
    return total(values) / len(values)


def product(values: Value) -> Value:
    return _fold(np.multiply, values)


def largest(values: Value) -> Value:
    return _fold(np.maximum, values)


def _fold(operation: np.ufunc, values: Value) -> Value:
    return values[0] if len(values) == 1 else operation.accumulate(values)[-1]


def length(vector: Value) -> Value:
    """Of a vector in the plane or in space."""
    squares = vector * vector
    in_plane = squares[0] + squares[1]
    return np.sqrt(in_plane if len(squares) == 2 else in_plane + squares[2])


def cross(a: Value, b: Value) -> Value:
    return np.array([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def flatten(matrix: Value) -> Value:
    """Merge the first two axes."""
    return matrix.reshape(-1, *matrix.shape[2:])


def in_frame(vector: Value, frame: Value) -> Value:
    """A world vector in the coordinates of `frame`, a rotation matrix stored as nine entries."""
    return vector[0] * frame[0:3] + vector[1] * frame[3:6] + vector[2] * frame[6:9]


def each_in_frame(vectors: Value, frame: Value) -> Value:
    """`in_frame` for a stack of vectors, giving their coordinates one vector after another."""
    return flatten(in_frame(vectors.swapaxes(0, 1)[:, :, None], frame))


def indicator(condition: Value) -> Value:
    return _ONE * condition


def positive_part(x: Value) -> Value:
    # Exactly max(x, 0), and several times faster than np.maximum on a scalar.
    return (x + abs(x)) * 0.5


# The shapes below take `excess`, how far a quantity lies outside its target range. They are 1
# where it is zero or negative.


def gaussian(excess: Value, margin: Value) -> Value:
    distance = positive_part(excess) / margin
    return np.exp(distance * distance * math.log(_AT_MARGIN))


def linear(excess: Value, margin: Value, at_margin: float = 0.0) -> Value:
    return positive_part(1 - positive_part(excess) * ((1 - at_margin) / margin))


def long_tail(excess: Value, margin: Value) -> Value:
    distance = positive_part(excess) / margin
    return 1 / (distance * distance * (1 / _AT_MARGIN - 1) + 1)


def reciprocal(excess: Value, margin: Value) -> Value:
    return 1 / (positive_part(excess) / margin * (1 / _AT_MARGIN - 1) + 1)


def small_control(controls: Value) -> Value:
    """From 1 with no effort down to 0.8 with every actuator at full effort."""
    return 1 - mean(np.minimum(controls * controls, _ONES)) / 5
