"""Model fields that MuJoCo reads only as it derives its constants, for some elements."""

from collections.abc import Callable

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim.model import model_fields

_TRACKING = [
    mujoco.mjtCamLight.mjCAMLIGHT_TRACK.value,
    mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM.value,
]
_SAME = mujoco.mjtSameFrame
# An element that was compiled at its body's or its inertial frame takes that frame's pose.
_SAME_POSITION = [_SAME.mjSAMEFRAME_BODY.value, _SAME.mjSAMEFRAME_INERTIA.value]

_IGNORED_BY: dict[str, Callable[[MjModel], Array]] = {
    "cam_pos": lambda model: np.isin(model.cam_mode, _TRACKING),
    "cam_quat": lambda model: np.isin(model.cam_mode, _TRACKING),
    "light_pos": lambda model: np.isin(model.light_mode, _TRACKING),
    "light_dir": lambda model: np.isin(model.light_mode, _TRACKING),
    "body_ipos": lambda model: np.isin(model.body_sameframe, _SAME_POSITION),
    "geom_pos": lambda model: np.isin(model.geom_sameframe, _SAME_POSITION),
    "site_pos": lambda model: np.isin(model.site_sameframe, _SAME_POSITION),
    "body_iquat": lambda model: model.body_sameframe != 0,
    "geom_quat": lambda model: model.geom_sameframe != 0,
    "site_quat": lambda model: model.site_sameframe != 0,
}


def ignored_elements(model: MjModel, name: str, values: Array) -> list[int]:
    """Those that `values`, which has a row for each env, would change to no effect."""
    if name not in _IGNORED_BY:
        return []
    changed = (values != model_fields.read(model, name)).any(axis=(0, 2))
    return np.flatnonzero(changed & _IGNORED_BY[name](model)).tolist()
