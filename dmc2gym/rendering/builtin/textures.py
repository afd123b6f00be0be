"""A model's textures, as the extension takes them."""

import hashlib
import weakref

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.rendering.builtin import _kernel

_2D = mujoco.mjtTexture.mjTEXTURE_2D.value
_SKYBOX = mujoco.mjtTexture.mjTEXTURE_SKYBOX.value

# Every suite task has the same skybox, whose mipmaps take 20 MB, so models share equal textures.
# The key is whether it is a cube, its shape, and a digest of its bytes.
_in_use = weakref.WeakValueDictionary[tuple[bool, tuple[int, ...], bytes], _kernel.Texture]()


def load(model: MjModel, index: int) -> _kernel.Texture:
    """The model's texture of that index, as it is now.

    Raises:
        _kernel.Unsupported: It is not RGB, or for a 2D texture RGBA.
    """
    is_cube = bool(model.tex_type[index] != _2D)
    rgb = _read_rgb(model, index, is_cube)
    key = (is_cube, rgb.shape, hashlib.sha256(rgb.data).digest())
    texture = _in_use.get(key)
    if texture is None:
        texture = _kernel.Texture(rgb, is_cube)
        _in_use[key] = texture
    return texture


def skybox_of(model: MjModel) -> int:
    """The index of the model's first skybox texture, or -1 if it has none."""
    for index in range(model.ntex):
        if model.tex_type[index] == _SKYBOX:
            return index
    return -1


def _read_rgb(model: MjModel, index: int, is_cube: bool) -> Array:
    """Contiguous uint8 (faces, height, width, 3), or with a fourth channel if it isn't opaque."""
    width = int(model.tex_width[index])
    height = int(model.tex_height[index])
    channels = features.texture_channels(model, index)
    start = int(model.tex_adr[index])
    data = features.texels(model)[start : start + width * height * channels]

    if channels != 3 and (channels != 4 or is_cube):
        raise _kernel.Unsupported("a grey texture, or a cube texture with an alpha channel")

    face_height = width if is_cube else height  # a cube's square faces are stacked in one image
    texels = data.reshape(-1, face_height, width, channels)
    rgb = texels[..., :3]
    alpha = texels[..., 3:]
    if not is_cube and features.is_srgb(model, index):
        rgb = _decode_srgb(rgb)
    if (alpha < 255).any():
        return np.concatenate([rgb, alpha], axis=-1)
    return np.ascontiguousarray(rgb)


def _decode_srgb(encoded: Array) -> Array:
    """From sRGB bytes to linear ones, by the standard's curve."""
    levels = np.arange(256) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    table = np.rint(255 * linear).astype(np.uint8)
    return table[encoded]
