"""A model's numbers by name: "body_mass", "opt.gravity", "vis.map.znear"."""

import functools
from collections.abc import Mapping

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco

LARGE = 256 * 1024  # bytes; above it lie textures and meshes, which are not worth copying


def locate(model: MjModel, name: str) -> tuple[object, str]:
    """The struct that holds a field, and the field's name there."""
    if "." not in name:
        return model, name
    *path, attribute = name.split(".")
    return functools.reduce(getattr, path, model), attribute


def read(model: MjModel, name: str) -> Array:
    """A live array, or for a scalar a copy without axes."""
    return np.asarray(getattr(*locate(model, name)))


def write(model: MjModel, name: str, value: Array) -> None:
    owner, attribute = locate(model, name)
    field = getattr(owner, attribute)
    if isinstance(field, np.ndarray):
        field[: len(value)] = value  # a batch holds only the first rows of bvh_aabb
    else:
        setattr(owner, attribute, type(field)(value))


def write_all(model: MjModel, fields: Mapping[str, Array]) -> None:
    for name, value in fields.items():
        write(model, name, value)


def force_sensors(model: MjModel) -> Array:
    """For each sensor, whether it needs a step's forces, and not only positions and velocities."""
    return model.sensor_needstage == mujoco.mjtStage.mjSTAGE_ACC.value
