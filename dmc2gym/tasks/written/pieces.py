"""What a form's methods return, brought into the shapes that the simulators need.

`batch_shape` is `()` for a single env, and `(num_envs,)` for a batch.
"""

import math
from collections.abc import Iterable, Mapping
from typing import SupportsIndex

import numpy as np

from dmc2gym.tasks.batched import Fields, Value

Shape = tuple[int, ...]


class Pieces(list[Value]):
    """An observation that serves as a list of flat pieces, and as a dict of shaped ones.

    So a form may write `[*super().observe(fields), x]` or `{**super().observe(fields), "x": x}`.
    """

    def __init__(self, by_key: Mapping[str, Value], batch_shape: Shape) -> None:
        super().__init__(flat(piece, batch_shape) for piece in by_key.values())
        self._by_key = dict(by_key)
        self._as_made = list(self)

    def keys(self) -> Iterable[str]:
        return self._by_key.keys()

    def items(self) -> Iterable[tuple[str, Value]]:
        return self._by_key.items()

    def __getitem__(self, key: SupportsIndex | slice | str) -> Value:
        return self._by_key[key] if isinstance(key, str) else super().__getitem__(key)

    def __or__(self, more: Mapping[str, Value]) -> dict[str, Value]:
        return self._by_key | dict(more)

    def name_like(self, pieces: Iterable[Value]) -> dict[str, Value]:
        """Keys for a list of pieces. Those that are ours keep their keys and shapes."""
        keys = {id(piece): key for key, piece in zip(self._by_key, self._as_made, strict=True)}
        named = {}
        for number, piece in enumerate(pieces):
            if key := keys.pop(id(piece), None):
                named[key] = self._by_key[key]
            else:
                named[f"piece_{number}"] = piece
        return named


def batch_shape_of(fields: Fields) -> Shape:
    return fields.qpos.shape[1:]


def shape_of(value: Value) -> Shape:
    """`np.shape`, also of the symbols that a form is traced on."""
    return value.shape if hasattr(value, "shape") else np.shape(value)


def flat(value: Value, batch_shape: Shape) -> Value:
    """A scalar, a vector or a matrix of each env, as a piece of shape `(n,)`."""
    value = value if hasattr(value, "shape") else np.asarray(value)
    if value.ndim < len(batch_shape):  # a constant
        value = np.broadcast_to(value, batch_shape)
    own_axes = value.ndim - len(batch_shape)
    if own_axes == 0:
        return value[None]
    if own_axes == 1:
        return value
    return value.reshape(math.prod(value.shape[:own_axes]), *value.shape[own_axes:])


def split(pieces: list[Value], shapes: Mapping[str, Shape], batch_shape: Shape) -> Pieces:
    """The same numbers, under the keys of a dm_control observation."""
    joined = np.concatenate(pieces)
    by_key = {}
    start = 0
    for key, shape in shapes.items():
        part = joined[start : start + math.prod(shape)]
        by_key[key] = part.reshape(*shape, *batch_shape) if shape else part[0]
        start += math.prod(shape)
    return Pieces(by_key, batch_shape)


def fitted(label: str, value: Value, shape: Shape, batch_shape: Shape) -> Value:
    """`flat` for a value that must have `shape` in each env. A constant is given to them all."""
    found = shape_of(value)
    if batch_shape and found == shape:
        value = np.broadcast_to(np.asarray(value)[..., None], shape + batch_shape)
    elif found != shape + batch_shape:
        raise ValueError(
            f"{label} has the shape {found}, and must have {shape + batch_shape}, since it had "
            f"{shape} in the first env."
        )
    return flat(value, batch_shape)


def as_list(observation: Value, batch_shape: Shape) -> list[Value]:
    """What `observe` returned, of which a dict is flattened."""
    return Pieces(observation, batch_shape) if isinstance(observation, Mapping) else observation


def check_list(method: str, observation: Iterable[Value], batch_shape: Shape) -> None:
    for number, piece in enumerate(observation):
        shape = shape_of(piece)
        if not shape or shape[1:] != batch_shape:
            raise ValueError(
                f"piece {number} of {method} has the shape {shape}. It must have one axis, and in "
                "a batch the envs' axis after that. Index a scalar with None, and give a matrix to "
                "dmc2gym.batched.flatten."
            )
