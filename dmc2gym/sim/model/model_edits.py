"""What has been written into a model since it was loaded."""

import itertools
import operator

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.contents import SharedCopy, has_bytes, shared_copy
from dmc2gym.host import field_names
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim.model import model_fields


class ModelEdits:
    """Keeps the values of a freshly loaded model's fields."""

    def __init__(self, model: MjModel, like: "ModelEdits | None" = None) -> None:
        """If `like` follows the same model object, its fields need not be looked up again."""
        self._originals: dict[str, SharedCopy] = {}
        if like is not None and like.model is model:
            vars(self).update(vars(like))
        else:
            self.follow(model)
        self._loaded = dict(zip(self.small_names, self._read_small(), strict=True))

    def __getstate__(self) -> dict[str, object]:
        """A copy has only the record of the loaded model, until it is given a model to follow."""
        edited = self._originals.keys() & self.edited()  # the copy's model has the other originals
        return {
            "_loaded": self._loaded,
            "_originals": {key: self._originals[key] for key in edited},
        }

    def follow(self, model: MjModel) -> None:
        self.model: MjModel = model
        self._arrays: dict[str, Array] = {}
        self._scalars: dict[str, tuple[object, str]] = {}
        self._large: dict[str, Array] = {}
        for name in field_names.of_model():
            place = model_fields.locate(model, name)
            value = getattr(*place)
            if not isinstance(value, np.ndarray):
                self._scalars[name] = place
            elif 0 < value.nbytes <= model_fields.LARGE:
                self._arrays[name] = value
            elif value.size and value.flags.writeable:  # a read-only one can't be edited
                self._large[name] = value
        self.small_names = [*self._arrays, *self._scalars]

    def watch_large(self) -> None:
        """From now on, notice edits to the large arrays too. Comparing them takes a millisecond."""
        for name in self._large.keys() - self._originals.keys():
            self._originals[name] = shared_copy(self._large[name])

    def large_checksums(self) -> dict[str, int]:
        """Of the watched arrays, as they were loaded."""
        return {name: original.checksum for name, original in self._originals.items()}

    def edited(self) -> list[str]:
        """The names of all fields that are not as they were loaded."""
        differences = map(operator.ne, self._loaded.values(), self._read_small())
        small = itertools.compress(self._loaded, differences)
        large = (
            name
            for name, original in self._originals.items()
            if not has_bytes(self._large[name], original.content)
        )
        return [*small, *large]

    def is_as_loaded(self, name: str, rows: Array) -> bool:
        """Whether each of `rows` is the value that a small field was loaded with."""
        if name not in self._loaded:
            return False
        loaded = self._loaded_value(name)
        return rows.shape[1:] == loaded.shape and bool((rows == loaded).all())

    def replace_edits(self, fields: dict[str, Array]) -> None:
        """Make the model as it was loaded, but for `fields`."""
        if not self._large.keys().isdisjoint(fields):
            self.watch_large()
        for name in self.edited():
            model_fields.write(self.model, name, self._loaded_value(name))
        model_fields.write_all(self.model, fields)

    def _loaded_value(self, name: str) -> Array:
        if name in self._scalars:
            return np.asarray(self._loaded[name])
        content = self._originals[name].content if name in self._large else self._loaded[name]
        current = model_fields.read(self.model, name)
        assert isinstance(content, bytes)
        return np.frombuffer(content, current.dtype).reshape(current.shape)

    def _read_small(self) -> list[object]:
        """Arrays as bytes, which compare quickest, and then scalars."""
        arrays = map(np.ndarray.tobytes, self._arrays.values())
        scalars = itertools.starmap(getattr, self._scalars.values())
        return [*arrays, *scalars]
