"""Array types that the layers share, and batches of observations that may be dicts."""

import numbers
from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Observation: TypeAlias = Array | dict[str, Array]
# The same, as users get it. They know from their options which of the two it is, and a plain union
# would make them say so at each use.
UserObservation: TypeAlias = Array | Any

# Some envs of a batch: a slice, or their numbers, which must rise if they are to be simulated.
# Whatever is indexed with it, or returned for it, has a leading axis with an entry for each.
Rows: TypeAlias = slice | Array
ALL_ROWS = slice(None)

Seeds: TypeAlias = int | Sequence[int | None] | Array | None  # of a batch, as users give them

Index: TypeAlias = int | Rows | tuple[int | Rows | EllipsisType, ...]  # as NumPy takes it
Leaf = TypeVar("Leaf")

WHOLE = ""  # the key of an observation that is not a dict


def is_numeric(value: object) -> bool:
    """Whether it is a real number, a truth value, or a NumPy array of those."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    return isinstance(value, numbers.Real | np.bool_)


def leaves(obs: object) -> dict[str, Any]:
    """An observation, or its space, as a dict in every case."""
    return dict(obs) if isinstance(obs, Mapping) else {WHOLE: obs}


def from_leaves(parts: dict[str, Leaf]) -> Leaf | dict[str, Leaf]:
    """The inverse of `leaves`."""
    return parts.get(WHOLE, parts)


def take(obs: Observation, index: Index) -> Observation:
    """Index a batch of observations."""
    if isinstance(obs, dict):
        return {key: leaf[index] for key, leaf in obs.items()}
    return obs[index]


def copy(obs: Observation) -> Observation:
    if isinstance(obs, dict):
        return {key: leaf.copy() for key, leaf in obs.items()}
    return obs.copy()


def put(obs: Observation, index: Index, values: Observation) -> None:
    """Assign to some rows of a batch of observations."""
    for leaf, new in zip(leaves(obs).values(), leaves(values).values(), strict=True):
        leaf[index] = new


def stack(observations: Sequence[Observation]) -> Observation:
    """Make a batch of single observations."""
    parts = [leaves(obs) for obs in observations]
    return from_leaves({key: np.stack([each[key] for each in parts]) for key in parts[0]})


def length(obs: Observation) -> int:
    """The number of observations in a batch."""
    return len(next(iter(obs.values())) if isinstance(obs, dict) else obs)


def padded(sequences: Sequence[Array]) -> Array:
    """Stack arrays that differ in length, with zeros after the shorter ones."""
    first = sequences[0]
    stacked = np.zeros((len(sequences), max(map(len, sequences)), *first.shape[1:]), first.dtype)
    for row, sequence in zip(stacked, sequences, strict=True):
        row[: len(sequence)] = sequence
    return stacked
