"""The names of a model's numbers in this MuJoCo: "body_mass", "opt.gravity", "vis.map.znear"."""

import functools
import operator

import numpy as np

from dmc2gym.host.libraries import MjData, MjModel

_STRUCTS = (
    *("opt", "stat", "vis.global_", "vis.quality", "vis.headlight"),
    *("vis.map", "vis.scale", "vis.rgba"),
)
_ASSETS = ("bvh_", "hfield_", "mesh_", "oct_", "skin_", "tex_")


@functools.cache
def of_model() -> list[str]:
    """Of all its arrays, and of the numbers in its option, statistic and visual structs."""
    model = MjModel.from_xml_string("<mujoco/>")
    found = [name for name in _public(model) if isinstance(getattr(model, name), np.ndarray)]
    for struct in _STRUCTS:
        owner = operator.attrgetter(struct)(model)
        numbers = [name for name in _public(owner) if not callable(getattr(owner, name))]
        found += [f"{struct}.{name}" for name in numbers]
    return found


@functools.cache
def of_data() -> list[str]:
    """Of the arrays and the numbers in `MjData`."""
    data = MjData(MjModel.from_xml_string("<mujoco/>"))
    kinds = (np.ndarray, int, float)
    return [name for name in _public(data) if isinstance(getattr(data, name), kinds)]


def is_dynamics(name: str) -> bool:
    """Whether users can give each env its own. Assets and visual settings are shared."""
    return not name.startswith((*_ASSETS, "stat.", "vis."))


def can_differ_by_env(name: str) -> bool:
    """Those, and what a reset or `mj_setConst` may write besides."""
    return is_dynamics(name) or name.startswith(("stat.", "bvh_aabb", "hfield_data"))


def _public(owner: object) -> list[str]:
    return [name for name in dir(owner) if not name.startswith("_")]
