"""Reductions, vector algebra and reward shapes, for use in a `BatchedTask`.

Shapes are given for a single env. Each function works on leading axes only, so a batch's last axis
passes through. Sums run from the first entry to the last, which `np.sum` doesn't promise. An env's
numbers therefore don't depend on the size of its batch.

The reward shapes are private to the stock forms, and users have `tolerance`. They are the
sigmoids of dm_control's `rewards.tolerance`. In place of a value and its bounds they take `excess`,
how far the value lies outside the bounds, and are 1 where that is zero or negative:

| `bounds` | `excess` |
|---|---|
| `(low, inf)` | `low - x` |
| `(-inf, high)` | `x - high` |
| `(goal, goal)` | `abs(x - goal)` |
| `(low, high)` | `np.maximum(low - x, x - high)` |

An `excess` must be finite and a `margin` above 0. For `margin=0`, use `indicator(excess <= 0)`.
"""

import math

import numpy as np

from dmc2gym.tasks.batched import Value

_DEFAULT_AT_MARGIN = 0.1  # dm_control's default `value_at_margin`

# NumPy converts a Python float anew at each use. A NumPy scalar is the fastest operand beside
# scalars, and an array without axes is the fastest beside arrays.
_SCALAR_ONE = np.float64(1)
_ARRAY_ONE = np.array(1.0)

# Reductions


def total(values: Value) -> Value:
    """Add up along the first axis.

    Args:
        values: Shape `(n, ...)`, with `n` at least 1.

    Returns:
        Shape `(...)`.

    Example:
        ```python
        import numpy as np

        from dmc2gym import batched

        three_entries_of_two_envs = np.array([[1, 10], [2, 20], [3, 30]])
        assert batched.total(three_entries_of_two_envs).tolist() == [6, 60]
        ```
    """
    if len(values) == 1:
        return values[0] * 1  # which makes a count of a truth value, as a sum does
    return _reduce_in_order(np.add, values)


def mean(values: Value) -> Value:
    """Average along the first axis.

    Args:
        values: Shape `(n, ...)`, with `n` at least 1.

    Returns:
        Shape `(...)`.

    Example:
        ```python
        import numpy as np

        from dmc2gym import batched

        three_entries_of_two_envs = np.array([[1, 10], [2, 20], [3, 30]])
        assert batched.mean(three_entries_of_two_envs).tolist() == [2, 20]
        ```
    """
    return total(values) / len(values)


def product(values: Value) -> Value:
    """Multiply along the first axis.

    Args:
        values: Shape `(n, ...)`, with `n` at least 1.

    Returns:
        Shape `(...)`.

    Example:
        ```python
        import numpy as np

        from dmc2gym import batched

        two_factors_of_two_envs = np.array([[0.5, 1.0], [0.5, 0.0]])
        assert batched.product(two_factors_of_two_envs).tolist() == [0.25, 0]
        ```
    """
    return _reduce_in_order(np.multiply, values)


def largest(values: Value) -> Value:
    """Take the maximum along the first axis.

    Args:
        values: Shape `(n, ...)`, with `n` at least 1.

    Returns:
        Shape `(...)`.

    Example:
        ```python
        import numpy as np

        from dmc2gym import batched

        three_entries_of_two_envs = np.array([[1, 30], [2, 20], [3, 10]])
        assert batched.largest(three_entries_of_two_envs).tolist() == [3, 30]
        ```
    """
    return _reduce_in_order(np.maximum, values)


def _reduce_in_order(operation: np.ufunc, values: Value) -> Value:
    if len(values) == 1:
        return values[0]
    # `reduce` groups its terms by their layout in memory. `accumulate` has only one order.
    return operation.accumulate(values)[-1]


# Vectors


def length(vector: Value) -> Value:
    """Measure a vector.

    Args:
        vector: Shape `(n,)`, with `n` at least 1.

    Returns:
        Its Euclidean length, a scalar.

    Example:
        ```python
        import numpy as np

        from dmc2gym import batched

        assert batched.length(np.array([1.0, 1.0, 1.0, 1.0])) == 2
        ```
    """
    squares = vector * vector
    squared_length = squares[0]
    for entry in range(1, len(squares)):  # on so few entries, this is faster than `total`
        squared_length = squared_length + squares[entry]
    return np.sqrt(squared_length)


def cross(a: Value, b: Value) -> Value:
    """Take the cross product of two vectors.

    Args:
        a: Shape `(3,)`.
        b: Shape `(3,)`.

    Returns:
        Shape `(3,)`.
    """
    x = a[1] * b[2] - a[2] * b[1]
    y = a[2] * b[0] - a[0] * b[2]
    z = a[0] * b[1] - a[1] * b[0]
    return np.array([x, y, z])


def flatten(matrix: Value) -> Value:
    """Lay a matrix out row by row, as a piece of an observation. `ravel` would mix up the envs.

    Args:
        matrix: Shape `(rows, columns)`.

    Returns:
        Shape `(rows * columns,)`.

    Example:
        ```python
        import numpy as np

        from dmc2gym import batched

        positions_of_five_envs = np.zeros((4, 3, 5))  # four bodies each
        assert batched.flatten(positions_of_five_envs).shape == (12, 5)
        ```
    """
    return matrix.reshape(-1, *matrix.shape[2:])


def in_frame(vector: Value, frame: Value) -> Value:
    """Express a vector in the coordinates of a body, a geom or a site.

    Args:
        vector: Shape `(3,)`, in the world's coordinates.
        frame: Shape `(9,)`, a rotation matrix such as `fields.xmat[body]`.

    Returns:
        `vector @ frame.reshape(3, 3)`, of shape `(3,)`.

    Example:
        ```python
        import numpy as np

        from dmc2gym import batched

        turned_left = np.array([0, -1, 0, 1, 0, 0, 0, 0, 1])  # its x axis is the world's y
        assert batched.in_frame(np.array([0, 2, 0]), turned_left).tolist() == [2, 0, 0]
        ```
    """
    return vector[0] * frame[0:3] + vector[1] * frame[3:6] + vector[2] * frame[6:9]


def each_in_frame(vectors: Value, frame: Value) -> Value:
    """Do `in_frame` for several vectors, at the cost of one.

    Args:
        vectors: Shape `(n, 3)`, in the world's coordinates.
        frame: Shape `(9,)`, a rotation matrix such as `fields.xmat[body]`.

    Returns:
        Shape `(3 * n,)`: the coordinates of one vector after another.
    """
    components = vectors.swapaxes(0, 1)[:, :, None]  # (3, n, 1), to broadcast against a row
    return flatten(in_frame(components, frame))


# Reward shapes


def indicator(condition: Value) -> Value:
    """Turn a condition into a sparse reward.

    Args:
        condition: Booleans of any shape. Join conditions with `&` and `|`.

    Returns:
        1.0 where it holds and 0.0 elsewhere.
    """
    return _SCALAR_ONE * condition


def positive_part(x: Value) -> Value:
    """Compute `max(x, 0)` exactly, and on a scalar several times faster than `np.maximum`.

    Args:
        x: Finite numbers of any shape.

    Returns:
        The same shape.
    """
    return (x + abs(x)) * 0.5


def gaussian(excess: Value, margin: Value) -> Value:
    """Fall off as a bell curve, `0.1 ** (excess / margin) ** 2`. This is dm_control's default.

    Args:
        excess: How far a value lies outside its bounds, in any shape.
        margin: The excess at which the reward is 0.1.

    Returns:
        Rewards from 0 to 1, in the shape of `excess`.

    Example:
        ```python
        import numpy as np

        from dmc2gym.tasks import maths

        height = np.array([1.5, 1.2, 0.6])
        tall = maths.gaussian(1.2 - height, margin=0.6)  # tolerance(height, (1.2, inf), 0.6)
        assert np.allclose(tall, [1, 1, 0.1])
        ```
    """
    distance = positive_part(excess) / margin
    return np.exp(distance * distance * math.log(_DEFAULT_AT_MARGIN))


def linear(excess: Value, margin: Value, at_margin: float = 0.0) -> Value:
    """Fall off along a straight line, until it reaches 0.

    Args:
        excess: How far a value lies outside its bounds, in any shape.
        margin: The excess at which the reward is `at_margin`.
        at_margin: dm_control's `value_at_margin`, whose default there is 0.1.

    Returns:
        Rewards from 0 to 1, in the shape of `excess`.

    Example:
        ```python
        import numpy as np

        from dmc2gym.tasks import maths

        speed = np.array([-1, 5, 12])
        assert np.allclose(maths.linear(10 - speed, margin=10), [0, 0.5, 1])
        ```
    """
    slope = (1 - at_margin) / margin
    return positive_part(1 - positive_part(excess) * slope)


def long_tail(excess: Value, margin: Value) -> Value:
    """Fall off as `1 / (1 + 9 * (excess / margin) ** 2)`, which still has a slope far away.

    Args:
        excess: How far a value lies outside its bounds, in any shape.
        margin: The excess at which the reward is 0.1.

    Returns:
        Rewards from 0 to 1, in the shape of `excess`.
    """
    distance = positive_part(excess) / margin
    return 1 / (distance * distance * (1 / _DEFAULT_AT_MARGIN - 1) + 1)


def reciprocal(excess: Value, margin: Value) -> Value:
    """Fall off as `1 / (1 + 9 * excess / margin)`, which is steepest at the bounds.

    Args:
        excess: How far a value lies outside its bounds, in any shape.
        margin: The excess at which the reward is 0.1.

    Returns:
        Rewards from 0 to 1, in the shape of `excess`.
    """
    distance = positive_part(excess) / margin
    return 1 / (distance * (1 / _DEFAULT_AT_MARGIN - 1) + 1)


def small_control(controls: Value) -> Value:
    """Compute the factor by which many of the suite's tasks favour small controls.

    Args:
        controls: Shape `(n,)`, such as `fields.ctrl`. Full effort is -1 or 1.

    Returns:
        A scalar: 1 with no effort, falling quadratically to 0.8 with full effort on every actuator.
    """
    efforts = np.minimum(controls * controls, _ARRAY_ONE)
    return 1 - mean(efforts) / 5
