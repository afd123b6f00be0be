"""The fields of `MjData`, by where they lie."""

import numbers

import numpy as np

from dmc2gym.host.libraries import MjData

# The state, and what each step and reset of a live env leaves up to date.
KEPT_CURRENT = {
    *("time", "qpos", "qvel", "act", "ctrl", "qacc_warmstart", "qfrc_applied", "xfrc_applied"),
    *("mocap_pos", "mocap_quat", "userdata", "sensordata", "xpos", "xquat", "xmat", "xipos"),
    *("ximat", "xanchor", "xaxis", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat", "cam_xpos"),
    *("cam_xmat", "light_xpos", "light_xdir", "subtree_com", "cvel"),
}
# An empty array doesn't tell where it would lie. These are empty only if the model lacks the part.
_OF_MODEL_PARTS = ("act", "cam_", "ctrl", "light_", "mocap_", "sensordata", "site_", "ten_", "user")


def lies_in_buffer(data: MjData, name: str) -> bool:
    """Whether it is an array that every `MjData` of the model has at the same place."""
    array = getattr(data, name, None)
    if not isinstance(array, np.ndarray) or not array.size:
        return isinstance(array, np.ndarray) and name.startswith(_OF_MODEL_PARTS)
    return 0 <= array.ctypes.data - data.qpos.ctypes.data < data.nbuffer


def has_fixed_shape(data: MjData, name: str) -> bool:
    """Unlike the contacts and the constraints, which each step allocates anew."""
    is_number = isinstance(getattr(data, name), numbers.Real)
    return is_number or name == "energy" or lies_in_buffer(data, name)
