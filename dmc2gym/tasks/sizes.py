"""A task's sizes, from which its spaces and the length of its episodes follow."""

import dataclasses
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name

if TYPE_CHECKING:
    from dmc2gym.host.libraries import Environment

UNLIMITED = 1e10  # the range that dm_control reports for an actuator without one

_LEAF_TYPES = frozenset({np.ndarray, np.float64, float})


@dataclasses.dataclass(frozen=True)
class Sizes:
    """The shapes, action bounds, cameras and control rate of a task."""

    observations: dict[str, list[int]]  # dm_control's keys, in its order, and their shapes
    action_low: list[float]
    action_high: list[float]
    state_size: int  # of `physics.get_state()`
    cameras: list[str]
    control_timestep: float  # seconds

    @classmethod
    def measure(cls, env: "Environment") -> Self:
        """Read the sizes off a dm_control environment."""
        actions = env.action_spec()
        if len(getattr(actions, "shape", ())) != 1 or actions.dtype.kind != "f":
            raise TypeError(f"The env's actions must be one vector of floats, got {actions!r}.")

        def bound(name: str, unlimited: float) -> list[float]:
            values = np.broadcast_to(getattr(actions, name, unlimited), actions.shape)
            return np.clip(values, -UNLIMITED, UNLIMITED).tolist()

        model = env.physics.model
        specs = named_leaves(env.observation_spec())
        return cls(
            observations={key: list(spec.shape) for key, spec in specs.items()},
            action_low=bound("minimum", -UNLIMITED),
            action_high=bound("maximum", UNLIMITED),
            state_size=env.physics.get_state().size,
            cameras=[model.id2name(index, "camera") for index in range(model.ncam)],
            control_timestep=float(env.control_timestep()),
        )

    @property
    def observation_size(self) -> int:
        return sum(math.prod(shape) for shape in self.observations.values())

    def check_camera(self, camera_id: object, is_observed: bool) -> None:
        """The default passes until it is needed, since a user's model may have no camera."""
        if is_observed or camera_id != 0:
            self.camera_index(camera_id)

    def camera_index(self, camera_id: object) -> int:
        """The model's index of a camera that is given by name or by number."""
        if not isinstance(camera_id, str):
            name = f"camera_id (-1 is the free camera; the others are {self.cameras})"
            return checks.integer(name, camera_id, -1, len(self.cameras) - 1)
        if camera_id not in self.cameras:
            raise ValueError(unknown_name("camera_id", camera_id, self.cameras))
        return self.cameras.index(camera_id)


def named_leaves(observation: object) -> dict[str, Any]:
    """An observation or its spec as one level of keys. A user's task may nest or lack them."""
    if not isinstance(observation, Mapping):
        return {"observation": observation}
    found = {}
    for key, value in observation.items():
        if isinstance(value, Mapping):
            for inner_key, leaf in named_leaves(value).items():
                found[f"{key}/{inner_key}"] = leaf
        else:
            found[key] = value
    return found


def flatten_observation(observation: object, out: Array | None = None) -> Array:
    """Join the values of a dm_control observation into one vector, in its key order."""
    if isinstance(observation, dict):
        leaves = list(observation.values())
        if _LEAF_TYPES.issuperset(map(type, leaves)):  # the usual case, and quicker to tell
            return np.concatenate(leaves, axis=None, out=out)
    return np.concatenate(list(named_leaves(observation).values()), axis=None, out=out)
