"""A quicker `physics.named`, for the environments that a batch keeps to itself.

dm_control builds some 600 indexers for each environment, and turns a name into an index anew at
each use. These are built when they are first asked for, and remember each index.
"""

from typing import Any, TypeAlias

from dmc2gym.host.libraries import Physics, index
from dmc2gym.tasks.suite import review

Indexers: TypeAlias = Any  # dm_control's `physics.named.model` or `physics.named.data`


def is_safe() -> bool:
    """Whether dm_control's indexing is the code that this module was written against."""
    return review.changed_code() is None


def speed_up(physics: Physics) -> None:
    """Give `physics` the quicker indexers, until its model is reloaded."""
    named = physics.named
    if is_safe() and not isinstance(named.data, NamedArrays):
        physics._named = named._replace(
            model=NamedArrays(physics.model, named.model),
            data=NamedArrays(physics.data, named.data),
        )


class NamedArrays:
    """The arrays of `struct`, under the names that `template` has for another of its model."""

    def __init__(self, struct: object, template: Indexers) -> None:
        self._struct = struct
        self._template = template

    def __getattr__(self, name: str) -> index.FieldIndexer:
        if name.startswith("_"):
            raise AttributeError(name)
        indexer = _RememberingIndexer(self._struct, name, getattr(self._template, name).axes)
        setattr(self, name, indexer)  # from now on, Python finds it without calling this method
        return indexer

    def _asdict(self) -> dict[str, index.FieldIndexer]:
        return {name: getattr(self, name) for name in self._template._asdict()}


class _RememberingIndexer(index.FieldIndexer):  # type: ignore[misc]
    __slots__ = ("_indices",)

    def __init__(self, struct: object, name: str, axes: tuple[object, ...]) -> None:
        super().__init__(struct, name, axes)
        self._indices: dict[object, object] = {}

    def _convert_key(self, key: object) -> object:
        name = key if type(key) is str else _hashable(key)
        try:
            return self._indices[name]
        except KeyError:
            return self._indices.setdefault(name, super()._convert_key(key))
        except TypeError:  # it holds an array, which can't be hashed
            return super()._convert_key(key)


def _hashable(key: object) -> object:
    """A stand-in for a key with lists or slices, such as `["a", "b"], :2`."""
    if type(key) is list:
        return (list, *key)
    if type(key) is slice:
        return (slice, key.start, key.stop, key.step)
    if type(key) is tuple and len(key) == 2:
        return (_hashable(key[0]), _hashable(key[1]))
    return key
