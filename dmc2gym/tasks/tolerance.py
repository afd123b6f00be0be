"""dm_control's `rewards.tolerance`, for a `BatchedTask`."""

import math
from collections.abc import Callable
from numbers import Real

import numpy as np

from dmc2gym.common.errors import unknown_name
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Value


def tolerance(
    x: Value,
    bounds: tuple[Value, Value] = (0.0, 0.0),
    margin: Value = 0.0,
    sigmoid: str = "gaussian",
    value_at_margin: float = 0.1,
) -> Value:
    """Give 1 within bounds and less outside them, as `dm_control.utils.rewards.tolerance` does.

    Args:
        x: A scalar or an array, of any shape.
        bounds: The lowest and the highest `x` that earn 1. Each is a number, which may be infinite,
            or a scalar from `fields`.
        margin: How far outside the bounds the result is `value_at_margin`: a number, or a scalar
            from `fields`. With 0, the result is 0 anywhere outside.
        sigmoid: How the result falls off: "gaussian", "linear", "quadratic", "cosine",
            "hyperbolic", "long_tail", "reciprocal" or "tanh_squared".
        value_at_margin: Above 0 and below 1. For "linear", "quadratic" and "cosine" it may be 0.

    Returns:
        Values from 0 to 1, in the shape of `x`.

    Raises:
        ValueError: The bounds are in the wrong order, the margin is negative, or the sigmoid is
            unknown or can't take `value_at_margin`.

    Example:
        ```python
        import numpy as np

        from dmc2gym.batched import tolerance

        heights = np.array([1.5, 1.2, 0.6])
        assert np.allclose(tolerance(heights, bounds=(1.2, np.inf), margin=0.6), [1, 1, 0.1])
        ```
    """
    lower, upper = bounds
    _check(lower, upper, margin, sigmoid, value_at_margin)
    if _is(margin, 0):
        return maths.indicator((lower <= x) & (x <= upper))

    if _is(upper, math.inf):
        excess = lower - x
    elif _is(lower, -math.inf):
        excess = x - upper
    else:
        excess = np.maximum(lower - x, x - upper)
    fall_off = _SIGMOIDS[sigmoid]
    if isinstance(margin, Real):
        return fall_off(np.maximum(excess, 0.0) / margin, value_at_margin)
    with np.errstate(all="ignore"):  # some envs may have a margin of 0
        return np.where(excess <= 0, 1.0, fall_off(excess / margin, value_at_margin))


def _is(value: Value, number: float) -> bool:
    """Whether `value` is this plain number. An array or a traced symbol never is."""
    return isinstance(value, Real) and value == number


def _check(lower: Value, upper: Value, margin: Value, sigmoid: str, at_margin: float) -> None:
    if isinstance(lower, Real) and isinstance(upper, Real) and upper < lower:
        raise ValueError(f"bounds must be (lower, upper), in that order, got ({lower}, {upper}).")
    if isinstance(margin, Real) and margin < 0:
        raise ValueError(f"margin must be 0 or more, got {margin}.")
    if sigmoid not in _SIGMOIDS:
        raise ValueError(unknown_name("sigmoid", sigmoid, _SIGMOIDS))
    may_be_zero = sigmoid in _REACH_ZERO or _is(margin, 0)
    if not (0 < at_margin < 1 or (at_margin == 0 and may_be_zero)):
        raise ValueError(
            f"value_at_margin must lie between 0 and 1, got {at_margin}. It may be 0 only with the "
            f"sigmoids {', '.join(_REACH_ZERO)}."
        )


# Each sigmoid takes a distance in margins, and is 1 at 0 and `at_margin` at 1.


def _gaussian(distance: Value, at_margin: float) -> Value:
    return np.exp(distance * distance * math.log(at_margin))


def _linear(distance: Value, at_margin: float) -> Value:
    return np.fmax(1 - distance * (1 - at_margin), 0.0)  # dm_control gives 0 for NaN


def _quadratic(distance: Value, at_margin: float) -> Value:
    return _linear(distance * distance, at_margin)


def _cosine(distance: Value, at_margin: float) -> Value:
    angle = distance * math.acos(2 * at_margin - 1)
    return (1 + np.cos(np.fmin(angle, math.pi))) / 2


def _hyperbolic(distance: Value, at_margin: float) -> Value:
    return 1 / np.cosh(distance * math.acosh(1 / at_margin))


def _reciprocal(distance: Value, at_margin: float) -> Value:
    return 1 / (1 + distance * (1 / at_margin - 1))


def _long_tail(distance: Value, at_margin: float) -> Value:
    return _reciprocal(distance * distance, at_margin)


def _tanh_squared(distance: Value, at_margin: float) -> Value:
    tanh = np.tanh(distance * math.atanh(math.sqrt(1 - at_margin)))
    return 1 - tanh * tanh


_SIGMOIDS: dict[str, Callable[[Value, float], Value]] = {
    "gaussian": _gaussian,
    "linear": _linear,
    "quadratic": _quadratic,
    "cosine": _cosine,
    "hyperbolic": _hyperbolic,
    "long_tail": _long_tail,
    "reciprocal": _reciprocal,
    "tanh_squared": _tanh_squared,
}
_REACH_ZERO = ("linear", "quadratic", "cosine")
