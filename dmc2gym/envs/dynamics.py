"""Checking what is given to `set_dynamics`."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.engine.mixed.rows import unpadded
from dmc2gym.host import field_names
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim.model import model_fields

# Fields that MuJoCo reads only for the elements that another field switches on.
_SWITCHES = {
    "actuator_actrange": "actuator_actlimited",
    "actuator_ctrlrange": "actuator_ctrllimited",
    "actuator_delay": "actuator_history",
    "actuator_forcerange": "actuator_forcelimited",
    "jnt_actfrcrange": "jnt_actfrclimited",
    "jnt_range": "jnt_limited",
    "sensor_delay": "sensor_history",
    "sensor_interval": "sensor_history",
    "tendon_range": "tendon_limited",
}
_NEVER_READ = ("sensor_noise",)


def checked_fields(
    models: Sequence[MjModel], num_envs: int, fields: Mapping[str, ArrayLike]
) -> dict[str, Array]:
    """By their full names, such as "opt.gravity". `models` has each task's, as it was loaded."""
    full_names = _settable_fields(models[0])
    arrays = {}
    for name, values in fields.items():
        if name not in full_names:
            raise ValueError(unknown_name("floating-point model field", name, full_names))
        loaded = [model_fields.read(model, full_names[name]) for model in models]
        largest = np.max([each.shape for each in loaded], axis=0).tolist()
        padded = checks.rows_of_numbers(name, values, (num_envs, *largest))
        for task_id, (model, default) in enumerate(zip(models, loaded, strict=True)):
            own = unpadded(padded[task_id :: len(models)], default.shape)
            _check_takes_effect(model, name, own != default)
        arrays[full_names[name]] = padded
    return arrays


def _settable_fields(model: MjModel) -> dict[str, str]:
    names = sorted(filter(field_names.is_dynamics, field_names.of_model()))
    arrays = {name: model_fields.read(model, name) for name in names}
    return {
        name.removeprefix("opt."): name
        for name, array in arrays.items()
        if array.ndim and array.dtype.kind == "f"
    }


def _check_takes_effect(model: MjModel, name: str, is_changed: Array) -> None:
    if name in _NEVER_READ:
        raise ValueError(f"MuJoCo keeps {name} for its users, and never acts on it. Leave it out.")
    if name not in _SWITCHES or not is_changed.size:
        return
    switch = model_fields.read(model, _SWITCHES[name])
    is_off = switch.reshape(len(switch), -1)[:, 0] == 0
    in_any_env = is_changed.reshape(len(is_changed), len(switch), -1).any(axis=(0, 2))
    if elements := np.flatnonzero(in_any_env & is_off).tolist():
        raise ValueError(
            f"The new {name} of elements {elements} would do nothing, since this model's "
            f"{_SWITCHES[name]} is 0 for them. Leave those as they are."
        )
