"""A model's numbers by name: "body_mass", "opt.gravity", "vis.map.znear"."""

import functools
import operator
from collections.abc import Mapping

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco

LARGE = 256 * 1024  # bytes; above it lie textures and meshes, which are not worth copying

_STRUCTS = (
    *("opt", "stat", "vis.global_", "vis.quality", "vis.headlight"),
    *("vis.map", "vis.scale", "vis.rgba"),
)
_names_by_model_class: dict[type, list[str]] = {}


def names(model: MjModel) -> list[str]:
    """Of all its arrays, and of the numbers in its option, statistic and visual structs."""
    if type(model) not in _names_by_model_class:
        found = [name for name in _public(model) if isinstance(getattr(model, name), np.ndarray)]
        for struct in _STRUCTS:
            owner = operator.attrgetter(struct)(model)
            numbers = [name for name in _public(owner) if not callable(getattr(owner, name))]
            found += [f"{struct}.{name}" for name in numbers]
        _names_by_model_class[type(model)] = found
    return _names_by_model_class[type(model)]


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


def _public(owner: object) -> list[str]:
    return [name for name in dir(owner) if not name.startswith("_")]


def force_sensors(model: MjModel) -> Array:
    """For each sensor, whether it needs a step's forces, and not only positions and velocities."""
    return model.sensor_needstage == mujoco.mjtStage.mjSTAGE_ACC.value
