"""A model's textures, with their mipmaps, as the kernel takes them."""

import hashlib
import weakref
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.builtin import _kernel

# Every suite task has the same skybox, whose mipmaps take 20 MB, so envs share equal textures.
_in_use: weakref.WeakValueDictionary[tuple[Any, ...], _kernel.Texture] = (
    weakref.WeakValueDictionary()
)


def load(model: Any, index: int) -> _kernel.Texture:
    width, height = int(model.tex_width[index]), int(model.tex_height[index])
    channels, cube = int(model.tex_nchannel[index]), not _is(model, index, "2D")
    data = model.tex_data[model.tex_adr[index] :][: width * height * channels]
    if channels != 3 and (channels != 4 or cube or (data[3::4] != 255).any()):
        raise _kernel.Unsupported("a texture that is not plain, opaque RGB")
    rgb = data.reshape(-1, width if cube else height, width, channels)[..., :3]
    if not cube and model.tex_colorspace[index] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB.value:
        rgb = _decode_srgb(rgb)
    rgb = np.ascontiguousarray(rgb)
    key = (cube, rgb.shape, hashlib.sha256(rgb.data).digest())
    texture = _in_use.get(key)
    if texture is None:
        texture = _in_use[key] = _kernel.Texture(rgb, cube)
    return texture


def skybox_of(model: Any) -> int:
    return next((index for index in range(model.ntex) if _is(model, index, "SKYBOX")), -1)


def _is(model: Any, index: int, kind: str) -> bool:
    return bool(model.tex_type[index] == getattr(mujoco.mjtTexture, f"mjTEXTURE_{kind}").value)


def _decode_srgb(encoded: Array) -> Array:
    levels = np.arange(256) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return np.rint(255 * linear).astype(np.uint8)[encoded]
