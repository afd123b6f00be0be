"""The parts of the model that differ from one env of a batch to the next."""

import copy

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.model.model_edits import ModelEdits
from dmc2gym.tasks.form import Form


class ExpandedFields:
    """One shared model, of which `Batch.expand` gives each env its own copy of a few fields."""

    def __init__(self, batch: mujoco.batch.Batch, names: tuple[str, ...]) -> None:
        self._batch = batch
        self._own = {name: batch.expand(name) for name in names}
        self._derived: dict[str, Array] = {}  # what `mj_setConst` computed from those

    @property
    def names(self) -> list[str]:
        """Of the fields that resets or users write."""
        return list(self._own)

    def can_hold(self, name: str) -> bool:
        return name in mujoco.batch.MODEL_FIELDS

    def values(self, name: str) -> Array | None:
        """Each env's value, or None while they share the model's."""
        return self._own.get(name, self._derived.get(name))

    def bind(self, name: str) -> Array | None:
        """`values`, in an array that follows every later write."""
        return self.values(name)

    def copy_to(self, model: MjModel, row: int) -> None:
        """Write one env's values into `model`."""
        for name, values in (self._derived | self._own).items():
            model_fields.write(model, name, values[row])

    def copy_from(self, model: MjModel, row: int, names: tuple[str, ...]) -> None:
        """Take some of one env's values from `model`."""
        for name in names:
            self._own[name][row] = model_fields.read(model, name)

    def assign(self, name: str, values: Array, rows: Rows = ALL_ROWS) -> None:
        own = self._batch.expand(name)
        if name == "bvh_aabb":  # a batch holds only the bodies' boxes, which come first
            values = values[:, : own.shape[1]]
        own[rows] = values
        self._own[name] = own

    def set_const(self, rows: Rows = ALL_ROWS) -> None:
        self._batch.set_const(np.arange(self._batch.nsim, dtype=np.int32)[rows])
        for name in mujoco.batch.MODEL_FIELDS - self._own.keys() - {"opt.disableflags"}:
            if (values := self._batch.expanded(name)) is not None:
                self._derived[name] = values

    def disable_flags(self, rows: Rows) -> Array:
        return self._batch.expand("opt.disableflags")[rows].copy()

    def set_disable_flags(self, rows: Rows, flags: Array) -> None:
        self._batch.expand("opt.disableflags")[rows] = flags


class OwnModels:
    """A model for each env, where a reset writes an asset that `Batch.expand` can't divide."""

    def __init__(self, batch: mujoco.batch.Batch, names: tuple[str, ...]) -> None:
        self._batch = batch
        self.names = list(names)
        self._derived: set[str] = set()  # the fields that `mj_setConst` has changed
        self._bound: dict[str, Array] = {}
        self._models = np.array([copy.copy(batch.model) for _ in range(batch.nsim)], object)
        batch.set_models(self._models)

    def can_hold(self, name: str) -> bool:
        return name in mujoco.batch.MODEL_FIELDS or name in self.names

    def values(self, name: str) -> Array | None:
        if name not in self.names and name not in self._derived:
            return None
        return np.array([model_fields.read(model, name) for model in self._models])

    def bind(self, name: str) -> Array | None:
        if name not in self._bound and (values := self.values(name)) is not None:
            self._bound[name] = values
        return self._bound.get(name)

    def copy_to(self, model: MjModel, row: int) -> None:
        for name in (*self.names, *self._derived):
            model_fields.write(model, name, model_fields.read(self._models[row], name))

    def copy_from(self, model: MjModel, row: int, names: tuple[str, ...]) -> None:
        for name in names:
            model_fields.write(self._models[row], name, model_fields.read(model, name))
        self._update_bound(slice(row, row + 1))

    def assign(self, name: str, values: Array, rows: Rows = ALL_ROWS) -> None:
        if name not in self.names:
            self.names.append(name)
        for model, value in zip(self._models[rows], values, strict=True):
            model_fields.write(model, name, value)
        self._update_bound(rows)

    def set_const(self, rows: Rows = ALL_ROWS) -> None:
        scratch = mujoco.MjData(self._batch.model)
        for model in self._models[rows]:
            edits = ModelEdits(model)
            mujoco.mj_setConst(model, scratch)
            self._derived.update(name for name in edits.edited() if self.can_hold(name))
        self._update_bound(rows)

    def disable_flags(self, rows: Rows) -> Array:
        return np.array([model.opt.disableflags for model in self._models[rows]])

    def set_disable_flags(self, rows: Rows, flags: Array) -> None:
        for model, value in zip(self._models[rows], flags.tolist(), strict=True):
            model.opt.disableflags = value

    def _update_bound(self, rows: Rows) -> None:
        for name, values in self._bound.items():
            values[rows] = [model_fields.read(model, name) for model in self._models[rows]]


def small_model_fits(form: Form, model: MjModel) -> bool:
    """Whether the small model that `form` builds for `OwnModels` has the physics of `model`."""
    small_model = form.model_without_textures()
    if small_model is None:
        return True
    return all(
        np.array_equal(model_fields.read(small_model, name), model_fields.read(model, name))
        for name in model_fields.names(model)
        if not name.startswith("tex_")
    )
