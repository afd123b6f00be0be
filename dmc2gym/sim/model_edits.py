"""What has been written into a model since it was loaded."""

import itertools
import operator
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.sim import model_fields

_LARGE = 256 * 1024  # bytes; textures and meshes, of which no copy is kept
_SAMPLES = 256


class ModelEdits:
    def __init__(self, model: Any) -> None:
        self.follow(model)
        self._loaded = dict(zip(self.small_names, self._read_small(), strict=True))
        self._checksums = {name: zlib.crc32(array.data) for name, array in self._large.items()}
        self._samples = {name: _sample(array) for name, array in self._large.items()}
        self._known_edits: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        """A copy has only the record of the loaded model, until it is given a model to follow."""
        return {
            name: vars(self)[name] for name in ("_loaded", "_checksums", "_samples", "_known_edits")
        }

    def follow(self, model: Any) -> None:
        self.model = model
        self._arrays: dict[str, Array] = {}
        self._scalars: dict[str, tuple[Any, str]] = {}
        self._large: dict[str, Array] = {}
        for name in model_fields.names(model):
            place = model_fields.locate(model, name)
            value = getattr(*place)
            if not isinstance(value, np.ndarray):
                self._scalars[name] = place
            elif value.size:
                (self._large if value.nbytes > _LARGE else self._arrays)[name] = value
        self.small_names = [*self._arrays, *self._scalars]

    def edited(self) -> list[str]:
        large = self._large.items()
        self._known_edits = {
            n for n, array in large if zlib.crc32(array.data) != self._checksums[n]
        }
        return self._edited_small() + sorted(self._known_edits)

    def replace_edits(self, fields: dict[str, Array], load_afresh: Callable[[], Any]) -> None:
        """Make the model as it was loaded, but for `fields`.

        Reading the large arrays whole would cost many steps, so a sample stands for them.
        """
        for name in self._edited_small():
            loaded, current = self._loaded[name], model_fields.read(self.model, name)
            if isinstance(loaded, bytes):
                loaded = np.frombuffer(loaded, current.dtype).reshape(current.shape)
            model_fields.write(self.model, name, loaded)
        sampled = {
            name for name, array in self._large.items() if _sample(array) != self._samples[name]
        }
        if to_undo := (sampled | self._known_edits) - fields.keys():
            fresh = load_afresh()
            fields = fields | {name: model_fields.read(fresh, name) for name in to_undo}
        for name, value in fields.items():
            model_fields.write(self.model, name, value)
        self._known_edits = (fields.keys() & self._large.keys()) - to_undo

    def _read_small(self) -> list[Any]:
        arrays = list(map(np.ndarray.tobytes, self._arrays.values()))
        return arrays + list(itertools.starmap(getattr, self._scalars.values()))

    def _edited_small(self) -> list[str]:
        differences = map(operator.ne, self._loaded.values(), self._read_small())
        return list(itertools.compress(self._loaded, differences))


def _sample(array: Array) -> bytes:
    flat = array.reshape(-1)
    return flat[:: flat.size // _SAMPLES | 1].tobytes()
