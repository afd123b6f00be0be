"""Pictures that differ from env to env: in place of a model's textures, or behind everything."""

import dataclasses

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco

_MAX_SIDE = 8192  # texels
_CUBE_FACES = 6
_2D = mujoco.mjtTexture.mjTEXTURE_2D.value


@dataclasses.dataclass(frozen=True, eq=False)
class Pictures:
    """A bank of pictures, and which of them each env shows.

    No array is copied, so each must be C-contiguous and have just the dtype that is given here.

    Attributes:
        bank: uint8 (n, height, width, 3), shared by all envs. It must never be written to again.
        shown: int32 (num_envs,): an index into `bank`, or -1 for the model's own look, to which no
            palette applies. Write to it between frames.
        palette: None, or float32 (num_envs, 3, 3). A texel's colour, from 0 to 1, becomes
            `texel @ palette[env]`. Write to it between frames.
    """

    bank: Array
    shown: Array
    palette: Array | None = None

    def __post_init__(self) -> None:
        _check_array("bank", self.bank, np.uint8, (None, None, None, 3))
        _check_array("shown", self.shown, np.int32, (None,))
        if self.palette is not None:
            _check_array("palette", self.palette, np.float32, (len(self.shown), 3, 3))

    def shown_by(self, row: int) -> int:
        """The index of the picture that an env shows, or -1."""
        if row >= len(self.shown):
            raise ValueError(f"shown has no entry for env {row}.")
        index = int(self.shown[row])
        if not -1 <= index < len(self.bank):
            raise ValueError(f"Env {row} shows picture {index}, but the bank has {len(self.bank)}.")
        return index

    def recolour(self, row: int, picture: Array) -> Array:
        """`picture`, whose colours run from 0 to 255, in an env's palette."""
        if self.palette is None:
            return picture
        return np.clip(picture @ self.palette[row], 0, 255)


@dataclasses.dataclass(frozen=True, eq=False)
class Scenery:
    """What colour frames show in place of the model's own looks. Depths and labels ignore it.

    Attributes:
        textures: What replaces the model's texture of each id. On a skybox or a cube, a square
            picture shows on all six faces, and one six times as high gives each face its own.
        screen: What is fixed to the screen behind everything, in place of the sky. It is resized
            bilinearly to the frame.
    """

    textures: dict[int, Pictures] = dataclasses.field(default_factory=dict)
    screen: Pictures | None = None

    def check(self, model: MjModel) -> None:
        """Raise `ValueError` unless all the pictures fit what they replace."""
        for index, pictures in self.textures.items():
            if not 0 <= index < model.ntex:
                raise ValueError(f"The model has no texture {index}. It has {model.ntex}.")
            height, width = pictures.bank.shape[1:3]
            is_cube = model.tex_type[index] != _2D
            if is_cube and height not in (width, _CUBE_FACES * width):
                raise ValueError(
                    f"Texture {index} is a cube or a skybox, so its pictures must be square, or "
                    f"six times as high as wide. They are {height} high and {width} wide."
                )
            _check_side(width if is_cube else max(height, width))
        if self.screen is not None:
            _check_side(max(self.screen.bank.shape[1:3]))


def _check_side(side: int) -> None:
    if side > _MAX_SIDE:
        raise ValueError(f"A picture's side may be {_MAX_SIDE} pixels at most, not {side}.")


def _check_array(
    name: str, array: Array, dtype: type[np.generic], shape: tuple[int | None, ...]
) -> None:
    """In `shape`, None stands for any length but 0."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise TypeError(f"{name} must be an array of {np.dtype(dtype)}.")
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits or array.size == 0:
        wanted_shape = str(shape).replace("None", "n")
        raise ValueError(f"{name} must have the shape {wanted_shape}, not {array.shape}.")
    if not array.flags.c_contiguous:
        raise ValueError(f"{name} must be C-contiguous, since it is used without a copy.")
