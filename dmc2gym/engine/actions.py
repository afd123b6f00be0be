"""From what an agent gives to what the actuators get."""

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common.arrays import Array
from dmc2gym.options.config import Config
from dmc2gym.tasks.sizes import UNLIMITED, Sizes

try:
    from dmc2gym.sim.compiled._stepper import largest_magnitude
except ImportError:  # it was installed without a compiler, of which making an env warns

    def largest_magnitude(values: Array, /) -> float:
        return np.abs(values).max(initial=0)


class ActionMap:
    """Checks actions, clips them to `low` and `high`, and scales them to the actuators' ranges."""

    def __init__(self, config: Config, sizes: Sizes) -> None:
        self.low = np.array(sizes.action_low)
        self.high = np.array(sizes.action_high)
        self.size = self.low.size
        self._num_choices = sizes.num_choices
        self.needs_scaling = False
        if config.normalize_actions:
            limited = (self.low > -UNLIMITED) & (self.high < UNLIMITED)
            self.centre = np.where(limited, (self.low + self.high) / 2, 0.0)
            self.half_range = np.where(limited, (self.high - self.low) / 2, 1.0)
            self.needs_scaling = bool(self.centre.any() or (self.half_range != 1).any())
            self.low = np.full(self.size, -1.0)
            self.high = np.full(self.size, 1.0)
        # An action with no entry larger than this needs no clipping.
        self._surely_inside = float(np.minimum(-self.low, self.high).min(initial=np.inf))

    def to_controls(self, action: ArrayLike, batch_shape: tuple[int, ...] = ()) -> Array:
        """The controls for an action, or for a batch of them. They may be `action` itself."""
        if self._num_choices is not None:
            return _as_choice(action, self._num_choices)
        values = as_array(action, (*batch_shape, self.size), "action")
        # NaN fails it too, so this one quick test clears the usual action of every fault.
        if not largest_magnitude(values) <= self._surely_inside:
            check_finite(values, "action")
            values = np.minimum(np.maximum(values, self.low), self.high)
        return self.scale(values) if self.needs_scaling else values

    def scale(self, actions: Array) -> Array:
        """From the action space to the actuators' ranges."""
        return self.centre + self.half_range * actions if self.needs_scaling else actions


def as_array(action: object, shape: tuple[int, ...], name: str) -> Array:
    """An array of floats in `shape`, which may be `action` itself."""
    if type(action) is not np.ndarray or action.dtype.kind != "f":
        action = _to_floats(action, name)
    if action.shape == shape:
        return action
    # dm_control takes a batch of one, and a plain number for its only actuator.
    if action.shape == (1, *shape) or (*action.shape, 1) == shape:
        return action.reshape(shape)
    raise ValueError(f"The {name} has shape {action.shape}; give shape {shape}.")


def check_finite(values: Array, name: str) -> None:
    if np.count_nonzero(np.isfinite(values)) < values.size:
        index = np.argwhere(~np.isfinite(values))[0].tolist()
        value = values[tuple(index)]
        raise ValueError(
            f"{name}{index} is {value}; actions must be finite. Check the policy's output."
        )


def _as_choice(action: ArrayLike, num_choices: int) -> Array:
    values = _to_floats(action, "action")
    if values.size != 1 or values.item() not in range(num_choices):
        raise ValueError(f"The action must be an integer below {num_choices}, got {action!r}.")
    return values.reshape(()).astype(np.intp)


def _to_floats(action: object, name: str) -> Array:
    try:
        if hasattr(action, "detach"):  # PyTorch, whose bfloat16 NumPy doesn't know
            tensor = action.detach()
            action = (
                tensor.double() if str(getattr(tensor, "dtype", "")) == "torch.bfloat16" else tensor
            )
        values = np.asarray(action)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"The {name} must be an array, a list or a CPU tensor of numbers: {error}"
        ) from error
    if values.dtype.kind not in "fiu" and values.dtype.name != "bfloat16":  # JAX's
        raise TypeError(f"The {name} must hold real numbers, got {action!r}.")
    return values.astype(np.float64)
