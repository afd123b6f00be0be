"""The parts of the model that differ from one env of a batch to the next."""

import copy
from typing import Any

import numpy as np

from dmc2gym.arrays import Array, Rows
from dmc2gym.host.libraries import mujoco


def model_field(model: Any, name: str) -> Array:
    """A writable model array by its name in `Batch.expand`, such as "opt.gravity"."""
    owner, _, attribute = name.rpartition(".")
    return getattr(model.opt if owner else model, attribute)


class ExpandedFields:
    """One shared model, of which `Batch.expand` gives each env its own copy of a few fields."""

    def __init__(self, batch: Any, names: tuple[str, ...]) -> None:
        self._batch = batch
        self._own = {name: batch.expand(name) for name in names}

    def values(self, name: str) -> Array | None:
        """A live array of each env's value, or None while they share the model's."""
        return self._own.get(name)

    def copy_to(self, model: Any, row: int) -> None:
        for name, values in self._own.items():
            model_field(model, name)[:] = values[row]

    def copy_from(self, model: Any, row: int, names: tuple[str, ...]) -> None:
        for name in names:
            self._own[name][row] = getattr(model, name)

    def assign(self, name: str, values: Array) -> None:
        self._own[name] = self._batch.expand(name)
        self._own[name][:] = values

    def set_const(self) -> None:
        self._batch.set_const()
        for name in mujoco.batch.MODEL_FIELDS:
            derived = self._batch.expanded(name)
            if derived is not None and not name.startswith("opt.") and name != "bvh_aabb":
                self._own.setdefault(name, derived)

    def move_to(self, batch: Any) -> None:
        for name in mujoco.batch.MODEL_FIELDS:
            if (values := self._batch.expanded(name)) is not None:
                batch.expand(name)[:] = values
        self._batch, self._own = batch, {name: batch.expand(name) for name in self._own}

    def set_disable_flags(self, rows: Rows, flags: int) -> None:
        self._batch.expand("opt.disableflags")[rows] = flags


class OwnModels:
    """A model for each env, where a reset writes an asset that `Batch.expand` can't divide."""

    def __init__(self, batch: Any, names: tuple[str, ...]) -> None:
        self._batch, self._names = batch, set(names)
        self._models = [copy.copy(batch.model) for _ in range(batch.nsim)]
        batch.set_models(self._models)

    def values(self, name: str) -> Array | None:
        if name not in self._names:
            return None
        return np.array([model_field(model, name) for model in self._models])

    def copy_to(self, model: Any, row: int) -> None:
        for name in self._names:
            model_field(model, name)[:] = model_field(self._models[row], name)

    def copy_from(self, model: Any, row: int, names: tuple[str, ...]) -> None:
        for name in names:
            getattr(self._models[row], name)[:] = getattr(model, name)

    def assign(self, name: str, values: Array) -> None:
        self._names.add(name)
        for model, value in zip(self._models, values, strict=True):
            model_field(model, name)[:] = value

    def set_const(self) -> None:
        scratch = mujoco.MjData(self._batch.model)
        for model in self._models:
            mujoco.mj_setConst(model, scratch)

    def move_to(self, batch: Any) -> None:
        self._batch = batch
        batch.set_models(self._models)

    def set_disable_flags(self, rows: Rows, flags: int) -> None:
        for row in np.arange(len(self._models))[rows]:
            self._models[row].opt.disableflags = flags
