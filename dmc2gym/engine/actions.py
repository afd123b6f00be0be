"""From what an agent gives to what the actuators get."""

from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.options.config import Config
from dmc2gym.tasks.sizes import UNLIMITED, Sizes


class ActionMap:
    def __init__(self, config: Config, info: Sizes) -> None:
        low, high = np.array(info.action_low), np.array(info.action_high)
        self.size = low.size
        self._centre: Array | None = None
        if config.normalize_actions:
            limited = (low > -UNLIMITED) & (high < UNLIMITED)
            centre = np.where(limited, (low + high) / 2, 0.0)
            self._half_range = np.where(limited, (high - low) / 2, 1.0)
            if centre.any() or (self._half_range != 1).any():
                self._centre = centre
            low, high = np.full(self.size, -1.0), np.full(self.size, 1.0)
        self.low, self.high = low, high
        self._surely_inside = float(np.minimum(-low, high).min(initial=np.inf))

    def to_controls(self, action: Any, batch_shape: tuple[int, ...] = ()) -> Array:
        """Check, clip and map an action or a batch of them. The result may be `action` itself."""
        values = as_array(action, (*batch_shape, self.size), "action")
        # argmax stops at a NaN, so this one quick test clears the usual action of every fault.
        sizes = abs(values)
        if sizes.size and not sizes.item(sizes.argmax()) <= self._surely_inside:
            check_finite(values, "action")
            values = np.minimum(np.maximum(values, self.low), self.high)
        return values if self._centre is None else self._centre + self._half_range * values


def as_array(action: Any, shape: tuple[int, ...], name: str) -> Array:
    """An array of floats in `shape`, which may be `action` itself."""
    if type(action) is not np.ndarray or action.dtype.kind != "f":
        try:
            values = np.asarray(action.detach() if hasattr(action, "detach") else action)
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"The {name} must be an array, a list or a CPU tensor of numbers: {error}"
            ) from error
        if values.dtype.kind not in "fiu":
            raise TypeError(f"The {name} must hold real numbers, got {action!r}.")
        action = values.astype(np.float64)
    if action.shape != shape:
        raise ValueError(f"The {name} has shape {action.shape}; give shape {shape}.")
    return action


def check_finite(values: Array, name: str) -> None:
    if np.count_nonzero(np.isfinite(values)) < values.size:
        index = np.argwhere(~np.isfinite(values))[0].tolist()
        raise ValueError(
            f"{name}{index} is {values[*index]}; actions must be finite. Check the policy's output."
        )
