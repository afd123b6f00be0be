"""The arrays that gather rows from many episodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation, Rows
from dmc2gym.engine import memory

Fields = Sequence[Observation | None]  # such as a `Transition`


class Gathered:
    """Arrays of `count` rows, each allocated when the first episode that has its field comes.

    Attributes:
        fields: In the order of those that were put. One is None if no episode had it, and NaN in
            the rows of those that didn't.
    """

    def __init__(self, count: int) -> None:
        self.fields: list[Any] = []
        self._count = count

    def put(self, places: Rows, fields: Fields) -> None:
        is_first = not self.fields
        if is_first:
            self.fields = [None] * len(fields)
        for index, rows in enumerate(fields):
            if rows is None:
                continue
            if self.fields[index] is None:
                leaves = arrays.leaves(rows)
                room = {key: self._room(leaf, is_first) for key, leaf in leaves.items()}
                self.fields[index] = arrays.from_leaves(room)
            arrays.put(self.fields[index], places, rows)
        for gathered, rows in zip(self.fields, fields, strict=True):
            if rows is None and gathered is not None:
                gathered[places] = np.nan

    def _room(self, like: Array, is_first: bool) -> Array:
        shape = (self._count, *like.shape[1:])
        return np.empty(shape, like.dtype) if is_first else np.full(shape, np.nan)


def check_memory(count: int, like: Fields, advice: str) -> None:
    """Refuse to gather `count` rows like the first of `like`, if they don't fit."""
    given = [leaf for rows in like if rows is not None for leaf in arrays.leaves(rows).values()]
    row_bytes = sum(leaf[:1].nbytes for leaf in given)
    memory.require(count * row_bytes, f"Holding {count} transitions or windows", advice)
