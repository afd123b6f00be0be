"""What MuJoCo has derived in a live `MjData`, which its state alone doesn't tell.

dm_control computes the first half of a physics step ahead. An edit to the model or the state
doesn't reach that half until `physics.forward()`, and the forces are those of the step that led
here. A snapshot holds both as they are, so that taking one changes nothing.
"""

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import MjData, Physics, mujoco
from dmc2gym.sim.live.live_stepping import RK4
from dmc2gym.sim.model import whole_data
from dmc2gym.sim.saved_state import WHOLE_DATA

# A task may read these before it steps, or its sensors as it does.
_SAVED = (
    *("xpos", "xquat", "xmat", "xipos", "ximat", "subtree_com", "geom_xpos", "geom_xmat"),
    *("site_xpos", "site_xmat", "actuator_length", "actuator_velocity", "actuator_force", "qacc"),
    *("qfrc_actuator", "qfrc_constraint", "cacc", "cfrc_int", "cfrc_ext"),
)
# The second half of a step builds on these. Some change their size with the contacts.
_FIRST_HALF = (
    *("qLD", "cdof", "cvel", "actuator_moment", "qfrc_bias", "qfrc_passive", "qfrc_gravcomp"),
    *("efc_J", "efc_D", "efc_aref", "efc_frictionloss"),
)


def save(physics: Physics, scratch: MjData) -> dict[str, Array]:
    """`scratch` is any other data of this model, and is overwritten."""
    data = physics.data.ptr
    saved = {f"data/{name}": getattr(data, name)[None].copy() for name in _SAVED}
    whole = b""
    if not _follows_from_state(physics, scratch):
        whole = whole_data.to_bytes(data)
    return saved | snapshot.from_bytes(WHOLE_DATA, whole)


def check(physics: Physics, arrays: dict[str, Array]) -> None:
    """Refuse a snapshot whose part doesn't fit."""
    for name in snapshot.section(arrays, "data").keys() & _SAVED:
        snapshot.require(arrays, f"data/{name}", getattr(physics.data.ptr, name).shape)
    _whole_data(physics, arrays)


def load(physics: Physics, arrays: dict[str, Array]) -> None:
    """Call this once the model and the state are the snapshot's."""
    data = physics.data.ptr
    if (whole := _whole_data(physics, arrays)) is not None:
        features.copy_data(data, physics.model.ptr, whole)
    for name in snapshot.section(arrays, "data").keys() & _SAVED:
        getattr(data, name)[:] = arrays[f"data/{name}"][0]


def _follows_from_state(physics: Physics, scratch: MjData) -> bool:
    model, data = physics.model.ptr, physics.data.ptr
    if features.has_bookkeeping(model):
        return False
    if model.opt.integrator == RK4 or not physics.legacy_step:
        return True  # these take whole steps
    features.copy_data(scratch, model, data)
    mujoco.mj_step1(model, scratch)
    return all(
        np.array_equal(getattr(data, name), getattr(scratch, name)) for name in _FIRST_HALF
    ) and np.array_equal(data.contact.friction, scratch.contact.friction)


def _whole_data(physics: Physics, arrays: dict[str, Array]) -> MjData | None:
    (saved,) = snapshot.to_bytes(arrays, WHOLE_DATA) or [b""]
    return whole_data.from_bytes(physics.model.ptr, saved) if saved else None
