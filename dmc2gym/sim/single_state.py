"""A live dm_control environment, to and from the arrays of a snapshot."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import mujoco, wrapper
from dmc2gym.sim import generators, loading, model_fields
from dmc2gym.sim.model_edits import ModelEdits
from dmc2gym.sim.workbench import STATE

_NOT_STATE = ("_visualize_reward",)


class SingleState:
    """`load_afresh` gives the model as it was loaded. Without `edits`, it is still so now."""

    def __init__(self, env: Any, load_afresh: Callable[[], Any], edits: ModelEdits | None) -> None:
        self._env, self._load_afresh = env, load_afresh
        self.edits = edits or ModelEdits(env.physics.model.ptr)

    def save(self, whole_model: bool, fields: tuple[str, ...]) -> dict[str, Array]:
        """The model's edits are saved, and besides them `fields`, or all of it but its assets."""
        physics, task = self._env.physics, self._env.task
        model, data = physics.model.ptr, physics.data.ptr
        # dm_control's next step would use positions and inertias from before any edit, which the
        # copy can't know. This brings them up to date here as `load` does there.
        _forward_keeping_sensors(model, data, data.sensordata.copy())
        saved = {"physics": physics.get_state(STATE), "sensors": data.sensordata}
        if model is self.edits.model:
            names = [*self.edits.edited(), *(self.edits.small_names if whole_model else fields)]
            saved |= {f"model/{name}": model_fields.read(model, name) for name in names}
        else:
            saved["compiled_model"] = np.frombuffer(physics.model.to_bytes(), np.uint8)
        for name, value in vars(task).items():
            is_numeric = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
            if (
                is_numeric or isinstance(value, numbers.Real | np.bool_)
            ) and name not in _NOT_STATE:
                saved[f"task/{name}"] = np.asarray(value)
        rows = {name: np.array(value)[None] for name, value in saved.items()}
        return rows | generators.save([loading.generator_of(self._env)])

    def load(self, arrays: dict[str, Array]) -> None:
        """Nothing changes unless all of it fits."""
        physics = self._env.physics
        wrapped = self._model_for(arrays)
        model = wrapped.ptr
        check_against(model, arrays)

        if physics.model.ptr is not model:
            physics._reload_from_model(wrapped)
        data = physics.data.ptr
        if model is self.edits.model:
            inputs, fields = (_first_row(snapshot.section(arrays, n)) for n in ("const", "model"))
            self.edits.replace_edits(inputs or fields, self._load_afresh)
            if inputs:
                mujoco.mj_setConst(model, data)
                for name, value in fields.items():
                    model_fields.write(model, name, value)
        mujoco.mj_setState(model, data, np.array(arrays["physics"][0], np.float64), STATE)
        data.warning.number[:] = 0
        _forward_keeping_sensors(model, data, arrays["sensors"][0])
        for name, value in _first_row(snapshot.section(arrays, "task")).items():
            setattr(self._env.task, name, value.copy() if value.ndim else value.item())
        generators.load([loading.generator_of(self._env)], arrays)

    def _model_for(self, arrays: dict[str, Array]) -> Any:
        if "compiled_model" not in arrays:
            return wrapper.MjModel(self.edits.model)
        try:
            return wrapper.MjModel.from_byte_string(arrays["compiled_model"][0].tobytes())
        except ValueError as error:
            raise ValueError(
                "This snapshot holds a reloaded model that this MuJoCo can't read. Use the MuJoCo "
                f"version that saved it ({error})."
            ) from error


def check_against(model: Any, arrays: dict[str, Array]) -> None:
    """Refuse a snapshot whose physics, generator or model fields don't fit `model`."""
    snapshot.require(arrays, "physics", (mujoco.mj_stateSize(model, STATE),))
    snapshot.require(arrays, "sensors", (model.nsensordata,))
    generators.check(arrays)
    for part in ("model", "const"):
        for name in snapshot.section(arrays, part):
            if name not in model_fields.names(model):
                raise ValueError(
                    f"This snapshot sets the model field {name!r}, which this MuJoCo lacks. Use "
                    "the MuJoCo version that saved it."
                )
            snapshot.require(arrays, f"{part}/{name}", model_fields.read(model, name).shape)


def _first_row(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: rows[0, ...] for name, rows in arrays.items()}


def _forward_keeping_sensors(model: Any, data: Any, sensors: Array) -> None:
    """Force sensors tell of the step that led here, so they can't be computed from the state."""
    mujoco.mj_forward(model, data)
    data.sensordata[:] = sensors
