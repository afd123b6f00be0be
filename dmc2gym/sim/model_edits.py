"""What has been written into a model since it was loaded."""

import itertools
import operator
import zlib
from collections.abc import Callable

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim import model_fields

_SAMPLES = 256


class ModelEdits:
    """Keeps a copy of each small field of a freshly loaded model, and a checksum of each large."""

    def __init__(self, model: MjModel, like: "ModelEdits | None" = None) -> None:
        """If `like` follows the same model object, its fields need not be looked up again."""
        self._checksums: dict[str, int] = {}
        self._samples: dict[str, bytes] = {}
        if like is not None and like.model is model:
            vars(self).update(vars(like))
        else:
            self.follow(model)
        self._large_edits: set[str] = set()  # those known of
        self._loaded = dict(zip(self.small_names, self._read_small(), strict=True))

    def __getstate__(self) -> dict[str, object]:
        """A copy has only the record of the loaded model, until it is given a model to follow."""
        kept = ("_loaded", "_checksums", "_samples", "_large_edits")
        return {name: vars(self)[name] for name in kept}

    def follow(self, model: MjModel) -> None:
        self.model: MjModel = model
        self._arrays: dict[str, Array] = {}
        self._scalars: dict[str, tuple[object, str]] = {}
        self._large: dict[str, Array] = {}
        for name in model_fields.names(model):
            place = model_fields.locate(model, name)
            value = getattr(*place)
            if not isinstance(value, np.ndarray):
                self._scalars[name] = place
            elif 0 < value.nbytes <= model_fields.LARGE:
                self._arrays[name] = value
            elif value.size and value.flags.writeable:  # a read-only one can't be edited
                self._follow_large(name, value)
        self.small_names = [*self._arrays, *self._scalars]

    def edited(self) -> list[str]:
        """The names of all fields that are not as they were loaded."""
        self._large_edits = {
            name
            for name, array in self._large.items()
            if zlib.crc32(array.data) != self._checksums[name]
        }
        return self._edited_small() + sorted(self._large_edits)

    def is_as_loaded(self, name: str, rows: Array) -> bool:
        """Whether each of `rows` is the value that a small field was loaded with."""
        if name not in self._loaded:
            return False
        loaded = self._loaded_value(name)
        return rows.shape[1:] == loaded.shape and bool((rows == loaded).all())

    def replace_edits(self, fields: dict[str, Array], load_afresh: Callable[[], MjModel]) -> None:
        """Make the model as it was loaded, but for `fields`.

        Reading the large arrays whole would cost many steps, so a sample stands for them.
        """
        for name in self._edited_small():
            model_fields.write(self.model, name, self._loaded_value(name))
        seen_in_sample = {
            name for name, array in self._large.items() if _sample(array) != self._samples[name]
        }
        to_undo = (seen_in_sample | self._large_edits) - fields.keys()
        if to_undo:
            fresh = load_afresh()
            for name in to_undo:
                model_fields.write(self.model, name, model_fields.read(fresh, name))
        model_fields.write_all(self.model, fields)
        self._large_edits = fields.keys() & self._large.keys()

    def _follow_large(self, name: str, array: Array) -> None:
        self._large[name] = array
        if name not in self._checksums:
            self._checksums[name] = zlib.crc32(array.data)
            self._samples[name] = _sample(array)

    def _loaded_value(self, name: str) -> Array:
        loaded = self._loaded[name]
        if not isinstance(loaded, bytes):
            return np.asarray(loaded)
        current = self._arrays[name]
        return np.frombuffer(loaded, current.dtype).reshape(current.shape)

    def _read_small(self) -> list[object]:
        """Arrays as bytes, which compare quickest, and then scalars."""
        arrays = map(np.ndarray.tobytes, self._arrays.values())
        scalars = itertools.starmap(getattr, self._scalars.values())
        return [*arrays, *scalars]

    def _edited_small(self) -> list[str]:
        differences = map(operator.ne, self._loaded.values(), self._read_small())
        return list(itertools.compress(self._loaded, differences))


def _sample(array: Array) -> bytes:
    flat = array.reshape(-1)
    stride = flat.size // _SAMPLES | 1  # odd, so as not to keep to one colour or coordinate
    return flat[::stride].tobytes()
