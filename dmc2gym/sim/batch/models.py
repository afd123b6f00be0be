"""The parts of the model that differ from one env of a batch to the next."""

import copy
from collections.abc import Iterable, Mapping

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.common.contents import are_unchanged
from dmc2gym.host import features, field_names, native_mujoco
from dmc2gym.host.libraries import MjData, MjModel
from dmc2gym.sim.batch.own_arrays import Additions, OwnArrays
from dmc2gym.sim.model import model_fields, model_memory

# The start of `mjModel`, as bytes. It has sizes and flags, of which `mj_setConst` may change some.
HEADER = "header"


class EnvModels:
    """One model for all envs, of which each has its own copy of a few fields.

    Attributes:
        loaded: The model as it was loaded. Nothing writes to it, so threads can read it.
        scratch: Where Python works on one env at a time, after `show`.
        arrays: By field, with a row for each env.
        written: The names of those that resets or users have written. MuJoCo derived the others.
        const_inputs: The written fields, as they were when `mj_setConst` last ran.
    """

    def __init__(
        self, scratch: MjModel, num_envs: int, written: Iterable[str], additions: Additions
    ) -> None:
        self.loaded = copy.copy(scratch)
        self.scratch = scratch
        self.arrays = OwnArrays(additions)
        self.written: list[str] = []
        self.const_inputs: dict[str, Array] = {}
        self._num_envs = num_envs
        self._const_watch: _ConstWatch | None = None
        self.make_own(written)

    def make_own(self, names: Iterable[str]) -> None:
        """Give each env its own copy of some fields that are about to be written."""
        for name in names:
            self._hold(name)
            if name not in self.written:
                self.written.append(name)

    def values(self, name: str) -> Array:
        """With a row for each env. They are live, and read-only while the envs share them."""
        if name in self.arrays:
            return self.arrays[name]
        shared = own_part(self.loaded, name)
        return np.broadcast_to(shared, (self._num_envs, *shared.shape))

    def whole(self, name: str, rows: Rows) -> Array:
        """A copy of a field in some envs, with any part of it that they share."""
        own = self.values(name)[rows]
        if name != "bvh_aabb":
            return own.copy()
        whole = np.repeat(self.loaded.bvh_aabb[None], len(own), axis=0)
        whole[:, : own.shape[1]] = own
        return whole

    def own_fields(self) -> dict[str, Array]:
        """Copies of those that were written."""
        return {name: self.arrays[name].copy() for name in self.written}

    def show(self, row: int) -> None:
        """Make `scratch` the model of one env."""
        for name, values in self.arrays.items():
            _write(self.scratch, name, values[row])

    def keep(self, row: int, names: Iterable[str]) -> None:
        """Take some of one env's fields from `scratch`."""
        for name in names:
            self.arrays[name][row] = own_part(self.scratch, name)

    def write(self, fields: Mapping[str, Array], rows: Rows) -> None:
        self.make_own(fields)
        for name, values in fields.items():
            own = self.arrays[name]
            own[rows] = values[:, : own.shape[1]] if name == "bvh_aabb" else values

    def set_const(self, rows: Rows) -> None:
        """Have MuJoCo derive its constants from each env's fields."""
        if self._const_watch is None:
            self._const_watch = _ConstWatch(self.scratch, self.loaded)
        for row in np.arange(self._num_envs)[rows].tolist():
            self._derive(row, self._const_watch)
        for name in self.written:
            inputs = self.const_inputs.setdefault(name, self.arrays[name].copy())
            inputs[rows] = self.arrays[name][rows]

    def start_again(self, written: Iterable[str]) -> None:
        """Give every env the model as it was loaded."""
        for name, values in self.arrays.items():
            values[:] = own_part(self.loaded, name)
        self.written = list(written)
        self.const_inputs = {}

    def _hold(self, name: str) -> None:
        if name not in self.arrays:
            self.arrays[name] = np.array(self.values(name), order="C")

    def _derive(self, row: int, watch: "_ConstWatch") -> None:
        self.show(row)
        try:
            features.set_const(self.scratch, watch.data)
            self.keep(row, self.arrays)
        finally:
            # Whatever else it has written must not stay in `scratch`, for the next env to find.
            for name in self.arrays:
                _write(self.scratch, name, own_part(self.loaded, name))
            derived = watch.find_changes()
            for name in derived:
                self._hold(name)
        self.keep(row, derived)


class _ConstWatch:
    """Finds the fields that `mj_setConst` writes, which depend on the release and on the values."""

    def __init__(self, scratch: MjModel, loaded: MjModel) -> None:
        self.data = MjData(loaded)  # which it overwrites
        self._scratch = scratch
        self._loaded = loaded
        self._spans = model_memory.small_spans(scratch, keep_writeable=("bvh_aabb",))
        self._as_loaded = [bytes(span) for span in model_memory.small_spans(loaded)]

    def find_changes(self) -> list[str]:
        if are_unchanged(self._spans, self._as_loaded):
            return []
        names = [HEADER, *filter(field_names.can_differ_by_env, field_names.of_model())]
        return [
            name
            for name in names
            if own_part(self._scratch, name).tobytes() != own_part(self._loaded, name).tobytes()
        ]


def own_part(model: MjModel, name: str) -> Array:
    """As much of a field as an env can have for itself, in the type that MuJoCo's C has."""
    if name == HEADER:
        return native_mujoco.memory_at(
            model._address, native_mujoco.offset_in_model("opt.timestep")
        )
    value = model_fields.read(model, name)
    if name == "bvh_aabb":  # the bodies' boxes come first, and then megabytes for the meshes
        return value[: model.body_bvhnum.sum()]
    return value.astype(np.intc) if not value.ndim and value.dtype.kind == "i" else value


def _write(model: MjModel, name: str, value: Array) -> None:
    if name == HEADER:
        own_part(model, name)[:] = value
    else:
        model_fields.write(model, name, value)
