"""Refusing a background that no observation would show."""

import itertools

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.options.config import Config
from dmc2gym.variations import mounts
from dmc2gym.variations.camera import Camera, widest_half_angle

_RAYS_ACROSS = 9  # of a frame, from edge to edge
_DRAWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)


def check_shows(
    config: Config, model: MjModel, varied: dict[str, Array], cameras: tuple[int, ...]
) -> None:
    """`varied` has the fields that the variations write, such as the floor's opacity."""
    scale = sum(each.scale for each in config.variations if isinstance(each, Camera))
    if not scale and any(name.startswith("cam_") for name in varied):
        return  # the user's own variation may aim the camera anywhere
    own_alpha = varied.get("geom_rgba", model.geom_rgba)[:, 3]
    alpha = own_alpha.copy()
    has_material = model.geom_matid >= 0
    alpha[has_material] = varied.get("mat_rgba", model.mat_rgba)[model.geom_matid[has_material], 3]
    is_see_through = (np.minimum(alpha, own_alpha) < 1) & (model.geom_bodyid == 0)

    data = MjData(model)
    mujoco.mj_fwdPosition(model, data)
    aspect = config.width / config.height
    for camera in cameras:
        if not _keeps_its_direction(model, camera):
            return
        half_angle = widest_half_angle(np.radians(model.cam_fovy[camera] / 2), scale)
        if half_angle >= np.pi / 2:
            return
        hits = _geoms_seen(model, data, camera, half_angle, aspect)
        if (hits < 0).any() or is_see_through[hits].any():
            return
    raise ValueError(
        f"In {config.name} the floor fills the picture of camera {config.camera_id!r}, and would "
        "hide the background. Remove it, as in Background(..., floor=False), or use another camera."
    )


def _keeps_its_direction(model: MjModel, camera: int) -> bool:
    if camera < 0:
        return False
    mode = model.cam_mode[camera]
    is_fixed = mode == mujoco.mjtCamLight.mjCAMLIGHT_FIXED.value and model.cam_bodyid[camera] == 0
    return is_fixed or mode in (mounts.TRACK, mounts.TRACKCOM)


def _geoms_seen(
    model: MjModel, data: MjData, camera: int, half_angle: float, aspect: float
) -> Array:
    """The geom that each of a grid of rays meets first, or -1 for the sky."""
    edges = np.linspace(-1, 1, _RAYS_ACROSS) * np.tan(half_angle)
    axes = data.cam_xmat[camera].reshape(3, 3)
    hits = np.zeros((_RAYS_ACROSS**2, 1), np.int32)
    for hit, (right, up) in zip(hits, itertools.product(aspect * edges, edges), strict=True):
        direction = axes @ (right, up, -1)  # a camera looks down its own z axis
        mujoco.mj_ray(model, data, data.cam_xpos[camera], direction, _DRAWN_GROUPS, 1, -1, hit)
    return hits.ravel()
