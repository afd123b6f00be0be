"""What a renderer has built for each of the models that a simulator's rows show."""

import dataclasses
import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

from dmc2gym.host.libraries import MjModel

Value = TypeVar("Value")


@dataclasses.dataclass(frozen=True)
class _Entry(Generic[Value]):
    model: MjModel  # kept alive, so that no other model can be given its id
    value: Value


class ModelCache(Generic[Value]):
    """Holds `build(model)` for as long as some row shows that model.

    Rows that show the same `MjModel` object share one value. Once the last of them has asked for
    another model, the value and the old model are let go. So there are never more values than
    rows, and none that is in use is ever built twice.

    Args:
        build: Makes the value for a model.
    """

    def __init__(self, build: Callable[[MjModel], Value]) -> None:
        self._build = build
        # The rows own the entries. The weak index only lets a row find another row's.
        self._by_row: dict[int, _Entry[Value]] = {}
        self._by_model_id = weakref.WeakValueDictionary[int, _Entry[Value]]()

    def get(self, row: int, model: MjModel) -> Value:
        """The value for `model`, which `row` shows from now on."""
        entry = self._by_row.get(row)
        if entry is None or entry.model is not model:
            entry = self._find_or_build(model)
            self._by_row[row] = entry
        return entry.value

    def values(self) -> list[Value]:
        """The value of each model in use, once."""
        return [entry.value for entry in self._by_model_id.values()]

    def clear(self) -> None:
        """Let go of every value and model."""
        self._by_row.clear()

    def _find_or_build(self, model: MjModel) -> _Entry[Value]:
        entry = self._by_model_id.get(id(model))
        if entry is None:
            entry = _Entry(model, self._build(model))
            self._by_model_id[id(model)] = entry
        return entry
