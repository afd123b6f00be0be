"""Giving each env of a batch its own masses, friction, damping, gravity or gains."""

import functools
from typing import Any

import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim import loading, model_fields


class VariableDynamics:
    """The part of their interface that vector envs and pools share."""

    _engine: BatchEngine

    @functools.cached_property
    def model(self) -> Any:
        """The task's `MjModel` as loaded, for names and default values. Edits to it do nothing."""
        return loading.load(self._engine.config, self._engine.config.seed).physics.model.ptr

    def set_dynamics(self, *, set_const: bool = False, **fields: Any) -> None:
        """Give each env its own value of some model fields, until they are set again.

        Each keyword names a floating-point array of `MjModel` or `MjOption`, such as `body_mass`,
        `geom_friction`, `dof_damping`, `actuator_gear` or `gravity`. Its value has that array's
        shape, after a leading axis with an entry for each env.

        An env then runs as dm_control does after the same assignment to `physics.model`. Like that
        assignment, this leaves the constants that MuJoCo derived from the old values alone, unless
        `set_const` is true, which runs `mj_setConst` as well.
        """
        self._engine.check_open()
        set_const, simulator = checks.flag("set_const", set_const), self._engine.simulator
        names = _settable_fields(simulator.model)
        arrays = {}
        for name, values in fields.items():
            if name not in names:
                raise ValueError(unknown_name("floating-point model field", name, names))
            shape = (simulator.num_envs, *model_fields.read(simulator.model, names[name]).shape)
            arrays[names[name]] = _check_values(name, values, shape)
        self._wait_until_idle()
        simulator.set_model_fields(arrays, set_const)

    def _wait_until_idle(self) -> None:
        """Return once nothing is being simulated in the background."""


def _settable_fields(model: Any) -> dict[str, str]:
    """From the names that users give to those of `Batch.expand`."""
    arrays = {name: model_fields.read(model, name) for name in sorted(mujoco.batch.MODEL_FIELDS)}
    return {
        name.removeprefix("opt."): name
        for name, array in arrays.items()
        if array.ndim and array.dtype.kind == "f" and name != "bvh_aabb"
    }


def _check_values(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from error
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}; give shape {shape}, one row an env.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity; give finite values.")
    return array
