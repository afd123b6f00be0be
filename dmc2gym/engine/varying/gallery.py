"""The pictures that variations show, as the renderers take them."""

from typing import Any

import numpy as np

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.varying.table import Table
from dmc2gym.host.libraries import MjModel
from dmc2gym.rendering.scenery import Pictures, Scenery
from dmc2gym.variations import fields
from dmc2gym.variations.varied_envs import Showing

_SCREEN = -1  # in place of a texture's number
_MODELS_OWN = -1  # in place of a picture's number


class Gallery:
    """Knows which variation shows what at each place, and each env's choice there.

    Attributes:
        table: "shown/<texture>" and "palette/<texture>", which the renderer reads as they are.
    """

    def __init__(self, num_envs: int) -> None:
        self.table = Table(num_envs)
        self._banks: dict[int, Array] = {}
        self._owners: dict[int, str] = {}
        self._recoloured: set[int] = (
            set()
        )  # which later pictures may cover, as they would the model's
        self._sky: int | None = None
        self._textures: dict[str, int] = {}  # by the places' names

    def __getstate__(self) -> dict[str, Any]:
        """The pictures are large, and a copy prepares its variations again."""
        return vars(self) | {"_banks": {}, "_owners": {}, "_recoloured": set()}

    @property
    def has_backdrop(self) -> bool:
        """Whether there are pictures on the sky or the screen."""
        return not {self._sky, _SCREEN}.isdisjoint(self._banks.keys() - self._recoloured)

    def claim(self, owner: str, showings: dict[str, Showing], model: MjModel) -> None:
        """Make room for what the variation called `owner` has shown in its trial."""
        for place, (pictures, _, palette) in showings.items():
            texture = self._textures[place] = _texture_at(place, model)
            if self._owners.get(texture, owner) != owner and texture not in self._recoloured:
                raise _hidden(self._owners[texture], owner, place)
            (self._recoloured.discard if palette is None else self._recoloured.add)(texture)
            self._owners[texture] = owner
            self._banks[texture] = _checked_pictures(pictures)
            if f"shown/{texture}" not in self.table.arrays:
                self.table.reserve({f"shown/{texture}": np.zeros(1, np.int32)})
                self.table.arrays[f"shown/{texture}"][:] = _MODELS_OWN
            if palette is not None:
                self.table.reserve({f"palette/{owner}/{texture}": np.zeros((1, 3, 3), np.float32)})
        sky = self._sky = fields.sky_texture(model)
        if sky is not None and {sky, _SCREEN} <= self._banks.keys() - self._recoloured:
            raise _hidden(self._owners[sky], self._owners[_SCREEN], "sky")

    def show(self, owner: str, showings: dict[str, Showing], rows: Rows) -> None:
        arrays = self.table.arrays
        for place, (pictures, chosen, palette) in showings.items():
            texture = self._textures.get(place)
            if texture is not None and self._owners[texture] != owner:
                continue
            if texture is None or pictures is not self._banks[texture]:
                raise ValueError(
                    f"{owner} must show the same array of pictures at {place!r} in every reset. "
                    "Make it in prepare."
                )
            self._check_chosen(texture, np.asarray(chosen))
            arrays[f"shown/{texture}"][rows] = chosen
            if palette is not None:
                arrays[f"palette/{owner}/{texture}"][rows] = palette

    def check(self, saved: dict[str, Array]) -> None:
        """Refuse a snapshot's table if it names pictures that aren't here."""
        for texture in self._banks:
            self._check_chosen(texture, saved.get(f"shown/{texture}", np.zeros(1)))

    def scenery(self) -> Scenery | None:
        arrays = self.table.arrays
        textures = {
            texture: Pictures(
                bank,
                arrays[f"shown/{texture}"],
                arrays.get(f"palette/{self._owners[texture]}/{texture}"),
            )
            for texture, bank in self._banks.items()
        }
        if not textures:
            return None
        screen = textures.pop(_SCREEN, None)
        return Scenery(textures=textures, screen=screen)

    def _check_chosen(self, texture: int, chosen: Array) -> None:
        count = len(self._banks[texture])
        if chosen.min() < _MODELS_OWN or chosen.max() >= count:
            raise ValueError(
                f"{self._owners[texture]} has {count} pictures, and chose numbers from "
                f"{chosen.min()} to {chosen.max()}."
            )


def _hidden(earlier: str, later: str, place: str) -> ValueError:
    return ValueError(
        f"{later} would hide what {earlier} shows on the {place}. Leave one out. Colours, such as "
        "those of color_hard, go before a Background in the list."
    )


def _texture_at(place: str, model: MjModel) -> int:
    if place == "screen":
        return _SCREEN
    if place == "sky":
        if (sky := fields.sky_texture(model)) is None:
            raise ValueError("This model has no skybox to show pictures on. Use place='screen'.")
        return sky
    if (texture := fields.number_of(model, "texture", place)) is None:
        names = [model.texture(number).name for number in range(model.ntex)]
        raise ValueError(
            errors.unknown_name("place", place, ["sky", "screen", *filter(None, names)])
        )
    return texture


def _checked_pictures(pictures: Array) -> Array:
    is_array = isinstance(pictures, np.ndarray) and pictures.flags.c_contiguous
    if not (is_array and pictures.dtype == np.uint8 and pictures.shape[3:] == (3,)):
        raise TypeError(
            "pictures must be a contiguous uint8 array of shape (count, height, width, 3)."
        )
    return pictures
