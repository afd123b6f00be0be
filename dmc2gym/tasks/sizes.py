"""A task's sizes, from which its spaces and the length of its episodes follow."""

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from typing_extensions import Self

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.tasks.written.definition import definition_of

if TYPE_CHECKING:
    from dmc2gym.host.libraries import Environment

UNLIMITED = 1e10  # the range that dm_control reports for an actuator without one

_LEAF_TYPES = frozenset({np.ndarray, np.float64, float})
_INFO_TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}


class InfoSpec(NamedTuple):
    """Of one env's value."""

    shape: tuple[int, ...]
    dtype: str


@dataclasses.dataclass(frozen=True)
class Sizes:
    """The shapes, action bounds, cameras and control rate of a task."""

    observations: dict[str, list[int]]  # dm_control's keys, in its order, and their shapes
    action_low: list[float]
    action_high: list[float]
    state_size: int  # of `physics.get_state()`
    cameras: list[str]
    control_timestep: float  # seconds
    own_length: int | None = 1000  # the control steps of an episode in dm_control, if it ends
    leaf_types: dict[str, str] = dataclasses.field(default_factory=dict)  # where they aren't floats
    num_choices: int | None = None  # of a discrete action
    infos: dict[str, InfoSpec] = dataclasses.field(default_factory=dict)  # of a form's `info`

    @classmethod
    def measure(cls, env: "Environment") -> Self:
        """Read the sizes off a dm_control environment."""
        actions = env.action_spec()
        num_choices = getattr(actions, "num_values", None)
        is_vector = len(getattr(actions, "shape", ())) == 1 and actions.dtype.kind == "f"
        if num_choices is None and not is_vector:
            raise TypeError(
                "The env's actions must be one vector of floats or a DiscreteArray, "
                f"got {actions!r}."
            )

        def bound(name: str, unlimited: float) -> list[float]:
            values = np.broadcast_to(getattr(actions, name, unlimited), actions.shape)
            return np.clip(values, -UNLIMITED, UNLIMITED).ravel().tolist()

        model = env.physics.model
        specs = named_leaves(env.observation_spec())
        step_limit = getattr(env, "_own_step_limit", getattr(env, "_step_limit", math.inf))
        definition = definition_of(env.task)
        infos = {} if definition is None else definition.infos
        return cls(
            observations={key: list(spec.shape) for key, spec in specs.items()},
            action_low=bound("minimum", -UNLIMITED),
            action_high=bound("maximum", UNLIMITED),
            state_size=env.physics.get_state().size,
            cameras=[model.id2name(index, "camera") for index in range(model.ncam)],
            control_timestep=float(env.control_timestep()),
            own_length=None if math.isinf(step_limit) else math.ceil(step_limit),
            leaf_types={
                key: spec.dtype.name for key, spec in specs.items() if spec.dtype.kind != "f"
            },
            num_choices=num_choices,
            infos={
                name: InfoSpec(example.shape, _INFO_TYPES[example.dtype.kind])
                for name, example in infos.items()
            },
        )

    @property
    def observation_size(self) -> int:
        return sum(math.prod(shape) for shape in self.observations.values())

    @functools.cached_property
    def info_size(self) -> int:
        return sum(math.prod(spec.shape) for spec in self.infos.values())

    def split_infos(self, flat: Array) -> dict[str, Array]:
        """New arrays by name, from doubles of shape `(..., info_size)`."""
        infos = {}
        start = 0
        for name, (shape, dtype) in self.infos.items():
            stop = start + math.prod(shape)
            infos[name] = flat[..., start:stop].reshape(flat.shape[:-1] + shape).astype(dtype)
            start = stop
        return infos

    @property
    def images(self) -> list[str]:
        """The keys of the observations that the task takes with a camera."""
        of_bytes = [key for key, dtype in self.leaf_types.items() if dtype == "uint8"]
        return [key for key in of_bytes if len(self.observations[key]) >= 3]

    def require_continuous_actions(self) -> None:
        if self.num_choices is not None:
            raise TypeError(
                "This task has discrete actions, which only single envs take. For several, use "
                "gymnasium.vector.SyncVectorEnv over them."
            )

    def check_cameras(self, cameras: tuple[int | str, ...], are_observed: bool) -> None:
        """The default passes until it is needed, since a user's model may have no camera."""
        if are_observed or cameras != (0,):
            for camera in cameras:
                self.camera_index(camera)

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
