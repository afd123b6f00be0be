"""Array types that the layers share, and batches of observations that may be dicts."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Observation: TypeAlias = Array | dict[str, Array]

# Some rows of a batch, as a NumPy index: a slice, sorted row numbers, or the plain 0 of a single
# env. Indexing with 0 drops the batch axis, so code written for a batch serves one env at the
# speed of scalars.
Rows: TypeAlias = int | slice | Array
ALL_ROWS = slice(None)
ONLY_ROW = 0

WHOLE = ""  # the key of an observation that is not a dict


def leaves(obs: Any) -> dict[str, Any]:
    """An observation, or its space, as a dict in every case."""
    return dict(obs) if isinstance(obs, Mapping) else {WHOLE: obs}


def from_leaves(parts: dict[str, Any]) -> Any:
    return parts.get(WHOLE, parts)


def take(obs: Observation, rows: Any) -> Observation:
    """Index a batch of observations."""
    return from_leaves({key: leaf[rows] for key, leaf in leaves(obs).items()})


def copy(obs: Observation) -> Observation:
    return {key: leaf.copy() for key, leaf in obs.items()} if type(obs) is dict else obs.copy()


def put(obs: Observation, rows: Any, values: Observation) -> None:
    """Assign to some rows of a batch of observations."""
    for leaf, new in zip(leaves(obs).values(), leaves(values).values(), strict=True):
        leaf[rows] = new


def stack(observations: Sequence[Any]) -> Any:
    """Make a batch of single observations."""
    if isinstance(observations[0], dict):
        return {key: np.stack([obs[key] for obs in observations]) for key in observations[0]}
    return np.stack(observations)


def length(obs: Observation) -> int:
    """The number of observations in a batch."""
    return len(next(iter(obs.values())) if isinstance(obs, dict) else obs)
