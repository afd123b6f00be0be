"""DMControl-GB's colours: those of the agent, the floor's checks and the sky."""

import functools
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.variations import arguments, fields
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

# The values of dm_control's suite, under the names of DMControl-GB's `setting_kwargs`.
_STOCK = {
    "self_rgb": (0.7, 0.5, 0.3),
    "decoration_rgb": (0.3, 0.5, 0.7),
    "grid_rgb1": (0.1, 0.2, 0.3),
    "grid_rgb2": (0.2, 0.3, 0.4),
    "grid_markrgb": (0.2, 0.3, 0.4),
    "grid_texrepeat": (1.0, 1.0),
    "skybox_rgb": (0.4, 0.6, 0.8),
    "skybox_rgb2": (0.0, 0.0, 0.0),
    "skybox_markrgb": (1.0, 1.0, 1.0),
}
_DRAWN = ("self_rgb", "skybox_rgb", "grid_rgb1")
_SECOND_CHECK_OFFSET = 0.1
_MATERIALS = {"self_rgb": "self", "decoration_rgb": "decoration"}
# By texture: how the suite makes it, and the settings that are its three colours.
_TEXTURES = {
    "grid": (
        'type="2d" builtin="checker" width="300" height="300" mark="edge"',
        ("grid_rgb1", "grid_rgb2", "grid_markrgb"),
    ),
    "skybox": (
        'type="skybox" builtin="gradient" width="800" height="800" mark="random"',
        ("skybox_rgb", "skybox_rgb2", "skybox_markrgb"),
    ),
}


class Palette(Variation):
    """Recolours the suite's materials and textures without compiling the model again.

    Args:
        deviation: Of the normal noise on each channel of the agent, the sky's top and the checks.
        settings: Values in place of the suite's, as in DMControl-GB's `setting_kwargs`.
    """

    visual = True

    def __init__(
        self, deviation: float = 0.0, settings: Mapping[str, ArrayLike] | None = None
    ) -> None:
        self.deviation = arguments.fraction("deviation", deviation)
        if not isinstance(settings, Mapping | None):
            raise TypeError(f"setting_kwargs must be a dict or None, got {settings!r}.")
        self.settings = {name: _checked(name, value) for name, value in (settings or {}).items()}

    def reset(self, envs: VariedEnvs) -> None:
        values = {name: np.tile(value, (len(envs), 1)) for name, value in self.settings.items()}
        if self.deviation:
            for name in _DRAWN:
                noise = envs.normal(self.deviation, (3,))
                values[name] = np.clip(values.get(name, _STOCK[name]) + noise, 0, 1)
            values["grid_rgb2"] = np.minimum(values["grid_rgb1"] + _SECOND_CHECK_OFFSET, 1)

        applied = [*_set_materials(envs, values), *_set_textures(envs, values)]
        if not applied:
            raise ValueError(
                "DMControl-GB's colours are those of the suite's material 'self' and textures "
                "'grid' and 'skybox', which this model lacks. Use variations=Colors(...)."
            )
        envs.state.update({name: values[name] for name in applied})


def _set_materials(envs: VariedEnvs, values: dict[str, Array]) -> list[str]:
    """Return the names of the values that the model has a place for."""
    applied = []
    for name, material_name in _MATERIALS.items():
        material = fields.number_of(envs.model, "material", material_name)
        if name in values and material is not None:
            envs["mat_rgba"][:, material, :3] = values[name]
            applied.append(name)
    grid = fields.number_of(envs.model, "material", "grid")
    if "grid_texrepeat" in values and grid is not None:
        envs["mat_texrepeat"][:, grid] = values["grid_texrepeat"]
        applied.append("grid_texrepeat")
    return applied


def _set_textures(envs: VariedEnvs, values: dict[str, Array]) -> list[str]:
    """Likewise."""
    applied = []
    for texture, (attributes, names) in _TEXTURES.items():
        given = [name for name in names if name in values]
        if given and fields.number_of(envs.model, "texture", texture) is not None:
            palette = np.empty((len(envs), 3, 3))
            for row, name in enumerate(names):
                palette[:, row] = values.get(name, _STOCK[name])
            envs.show(texture, _weights(attributes), 0, palette)
            applied += given
    return applied


@functools.cache
def _weights(attributes: str) -> Array:
    """A texture in pure red, green and blue, which says how much of each colour a texel has."""
    from dmc2gym.host import features  # on use, since `import dmc2gym` loads no MuJoCo
    from dmc2gym.host.libraries import MjModel

    texture = f'<texture name="weights" {attributes} rgb1="1 0 0" rgb2="0 1 0" markrgb="0 0 1"/>'
    model = MjModel.from_xml_string(f"<mujoco><asset>{texture}</asset></mujoco>")
    return features.texels(model).reshape(1, model.tex_height[0], model.tex_width[0], 3).copy()


def _checked(name: str, value: ArrayLike) -> list[float]:
    if name not in _STOCK:
        raise ValueError(unknown_name("setting", name, _STOCK))
    numbers = np.asarray(value)
    if numbers.shape != np.shape(_STOCK[name]):
        raise ValueError(f"{name} must be {len(_STOCK[name])} numbers, got {value!r}.")
    checked = [arguments.number(name, number) for number in numbers.tolist()]
    if name == "grid_texrepeat":
        return checked
    if not all(-1 <= number <= 2 for number in checked):
        raise ValueError(f"{name} is a colour from 0 to 1, got {value!r}. Divide it by 255.")
    return np.clip(checked, 0, 1).tolist()  # DMControl-GB's own palettes overshoot a little
