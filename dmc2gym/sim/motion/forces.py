"""Whether a batched form reads forces, which tell of a step and don't follow from a state."""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjData, MjModel
from dmc2gym.sim.forms import reads
from dmc2gym.sim.model import model_fields
from dmc2gym.tasks import touches
from dmc2gym.tasks.batched import Fields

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


def are_read_by(method: reads.Method, fields: Fields, model: MjModel) -> bool:
    """Whether a method of a form reads any, from a field or from a sensor."""
    read = reads.record([method], fields)
    if any(map(touches.is_touch, read.names)):  # a jump finds no contacts
        return True
    if any(hasattr(MjData, name) for name in read.names - _FROM_THE_STATE - {"sensordata"}):
        return True
    return bool((read.sensors & sensor_entries(model)).any())
