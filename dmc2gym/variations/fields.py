"""The model fields that variations may write, and their elements by name."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name

if TYPE_CHECKING:
    from dmc2gym.host.libraries import MjModel

_VISUAL = ("cam_", "light_", "mat_", "geom_rgba", "geom_matid", "site_rgba", "tendon_rgba")
# The timestep would change the task's clock. MuJoCo keeps the boxes up to date itself.
_NEVER_VARIED = {"opt.timestep", "sensor_noise"}

# By the first word of a field: the `MjModel` method that names its elements, and their count.
_ELEMENTS = {
    "actuator": ("actuator", "nu"),
    "body": ("body", "nbody"),
    "cam": ("camera", "ncam"),
    "dof": ("joint", "njnt"),
    "eq": ("equality", "neq"),
    "geom": ("geom", "ngeom"),
    "jnt": ("joint", "njnt"),
    "light": ("light", "nlight"),
    "mat": ("material", "nmat"),
    "pair": ("pair", "npair"),
    "sensor": ("sensor", "nsensor"),
    "site": ("site", "nsite"),
    "tendon": ("tendon", "ntendon"),
}


def full_name(name: str) -> str:
    """From a user's name for a field, such as "gravity", to the model's, "opt.gravity"."""
    known = _full_names()
    if name not in known:
        raise ValueError(unknown_name("model field", name, known))
    return known[name]


def is_option(name: str) -> bool:
    return full_name(name).startswith("opt.")


def is_visual(name: str) -> bool:
    return name.startswith(_VISUAL)


def rows_of(model: "MjModel", field: str, element: str) -> Array:
    """The rows of a field that belong to the element of that name. A joint may have several."""
    prefix = field.partition("_")[0]
    if prefix not in _ELEMENTS:
        raise ValueError(f"{field} has no named elements. Give one range for all of it.")
    kind, count = _ELEMENTS[prefix]
    names = [getattr(model, kind)(number).name for number in range(getattr(model, count))]
    if not element or element not in names:
        raise ValueError(f"For {field}: {unknown_name(kind, element, filter(None, names))}")
    if prefix == "dof":
        return np.flatnonzero(model.dof_jntid == names.index(element))
    return np.array([names.index(element)])


def describe(model: "MjModel", field: str, rows: list[int]) -> list[str]:
    """For a message: the elements that these rows of a field belong to."""
    prefix = field.partition("_")[0]
    if prefix not in _ELEMENTS:
        return [f"element {row}" for row in rows]
    kind, _ = _ELEMENTS[prefix]
    numbers = dict.fromkeys(model.dof_jntid[rows].tolist() if prefix == "dof" else rows)
    return [f"{kind} {getattr(model, kind)(number).name or number!r}" for number in numbers]


def number_of(model: "MjModel", kind: str, name: str) -> int | None:
    """Of the "material" or "texture" of that name, if the model has one."""
    try:
        return getattr(model, kind)(name).id
    except KeyError:
        return None


def sky_texture(model: "MjModel") -> int | None:
    """The number of the texture that MuJoCo draws as the sky, if there is one."""
    from dmc2gym.host.libraries import mujoco  # on use, since `import dmc2gym` loads no MuJoCo

    skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX.value)
    return int(skies[0]) if skies.size else None


@functools.cache
def _full_names() -> dict[str, str]:
    from dmc2gym.host import field_names

    names = sorted(filter(field_names.is_dynamics, field_names.of_model()))
    names = [name for name in names if name not in _NEVER_VARIED]
    return {name.removeprefix("opt."): name for name in names}
