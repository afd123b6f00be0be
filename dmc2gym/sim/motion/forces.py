"""Whether a batched form reads forces, which tell of a step and don't follow from a state."""

from collections.abc import Callable

import numpy as np

from dmc2gym.common.arrays import Array, Index
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim.model import model_fields
from dmc2gym.tasks.batched import Fields, Value

# The fields of `MjData` that a state and the controls decide. Any other counts as a force.
_FROM_THE_STATE = frozenset(
    {
        *("qpos", "qvel", "act", "ctrl", "xpos", "xquat", "xmat", "xipos", "ximat", "xanchor"),
        *("xaxis", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat", "subtree_com", "cvel"),
    }
)


def sensor_entries(model: MjModel) -> Array:
    """For each entry of `sensordata`, whether it measures a force or an acceleration."""
    return np.repeat(model_fields.force_sensors(model), model.sensor_dim)


def are_read_by(compute: Callable[[Fields], object], fields: Fields, model: MjModel) -> bool:
    """Find out by one call, which is enough since a batched form never branches on its values."""
    other_fields = []
    sensors = _WatchedSensors(fields, model.nsensordata)

    def look_up(name: str) -> Value:
        if name == "sensordata":
            return sensors
        if name in mujoco.batch.DATA_FIELDS and name not in _FROM_THE_STATE:
            other_fields.append(name)
        return getattr(fields, name)

    try:
        with np.errstate(all="ignore"):
            compute(Fields(look_up))
    except (TypeError, AttributeError):  # it does more with the sensors than to index them
        return True
    return bool(other_fields) or bool((sensors.was_read & sensor_entries(model)).any())


class _WatchedSensors:
    def __init__(self, fields: Fields, size: int) -> None:
        self.was_read = np.zeros(size, bool)
        self._fields = fields

    def __getitem__(self, index: Index) -> Value:
        self.was_read[index[0] if isinstance(index, tuple) else index] = True
        return self._fields.sensordata[index]
