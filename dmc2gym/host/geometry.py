"""What MuJoCo's compiler derives from the sizes and places of geoms.

A late `mj_setConst` derives it anew. After an early one, a geom that has grown would miss
collisions, and one that has moved might be left where it was. See `features.set_const`.
"""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco

_GEOM = mujoco.mjtGeom
_IDENTITY = np.array([1.0, 0, 0, 0])
_TOLERANCE = 1e-6  # within it, what the compiler has derived stays as it is, to the last bit
# The values of a `sameframe` field. The last two say so of the orientation alone.
_NONE, _AS_BODY, _AS_INERTIA, _TURNED_AS_BODY, _TURNED_AS_INERTIA = range(5)


def drop_stale_shortcuts(model: MjModel) -> None:
    """MuJoCo copies a frame that it takes for its body's, and ignores that frame's own pose."""
    bodies = np.arange(model.nbody)
    is_stale = _has_moved(model, model.body_sameframe, model.body_ipos, model.body_iquat, bodies)
    for body in np.flatnonzero(is_stale & (model.body_simple > 0)):
        raise mujoco.FatalError(
            f"body {body} is compiled as simple, so its inertia must stay in the body's frame"
        )
    model.body_sameframe[is_stale] = _NONE
    for kind in ("geom", "site"):
        names = ("sameframe", "pos", "quat", "bodyid")
        flags, *pose = (getattr(model, f"{kind}_{name}") for name in names)
        flags[_has_moved(model, flags, *pose)] = _NONE


def refit_bounds(model: MjModel) -> None:
    """The spheres and boxes by which MuJoCo rules collisions out."""
    half_sizes, radii = _primitives_bounds(model)
    is_stale = _differs(model.geom_aabb[:, 3:], half_sizes)
    model.geom_aabb[is_stale, 3:] = half_sizes[is_stale]
    model.geom_rbound[is_stale] = radii[is_stale]
    model.body_margin[:] = np.maximum(model.body_margin, _largest_margins(model))

    # The bodies' trees come first. Each leaf is a geom's box, in its body's inertial frame.
    leaves = np.flatnonzero(model.bvh_nodeid[: model.body_bvhnum.sum()] >= 0)
    geoms = model.bvh_nodeid[leaves]
    boxes = _boxes_in_inertial_frames(model, geoms)
    is_stale = _differs(model.bvh_aabb[leaves], boxes)
    if is_stale.any():
        model.bvh_aabb[leaves[is_stale]] = boxes[is_stale]
        for body in np.unique(model.geom_bodyid[geoms[is_stale]]):
            _refit_branches(model, body)


def _has_moved(model: MjModel, flags: Array, pos: Array, quat: Array, bodies: Array) -> Array:
    of_inertia = ((flags == _AS_INERTIA) | (flags == _TURNED_AS_INERTIA))[:, None]
    frame_pos = np.where(of_inertia, model.body_ipos[bodies], 0)
    frame_quat = np.where(of_inertia, model.body_iquat[bodies], _IDENTITY)
    is_turned = _differs(quat, frame_quat) & _differs(-quat, frame_quat)
    return (flags != _NONE) & (is_turned | (_differs(pos, frame_pos) & (flags < _TURNED_AS_BODY)))


def _primitives_bounds(model: MjModel) -> tuple[Array, Array]:
    """Each geom's half sizes and radius. Those that have no size of their own keep theirs."""
    half_sizes, radii = model.geom_aabb[:, 3:].copy(), model.geom_rbound.copy()
    size = model.geom_size
    radius, length = size[:, 0], size[:, 1]
    by_kind = {
        _GEOM.mjGEOM_SPHERE: (size[:, [0, 0, 0]], radius),
        _GEOM.mjGEOM_CAPSULE: (np.stack([radius, radius, radius + length], 1), radius + length),
        _GEOM.mjGEOM_CYLINDER: (size[:, [0, 0, 1]], np.hypot(radius, length)),
        _GEOM.mjGEOM_ELLIPSOID: (size, size.max(axis=1)),
        _GEOM.mjGEOM_BOX: (size, np.linalg.norm(size, axis=1)),
    }
    for kind, (kinds_half_sizes, kinds_radii) in by_kind.items():
        is_kind = model.geom_type == kind.value
        half_sizes[is_kind] = kinds_half_sizes[is_kind]
        radii[is_kind] = kinds_radii[is_kind]
    return half_sizes, radii


def _largest_margins(model: MjModel) -> Array:
    margins = np.zeros(model.nbody)
    np.maximum.at(margins, model.geom_bodyid, model.geom_margin)
    return margins


def _boxes_in_inertial_frames(model: MjModel, geoms: Array) -> Array:
    """(geoms, 6): the centre and the half sizes of a box around each geom's own."""
    bodies = model.geom_bodyid[geoms]
    to_inertial = _rotations(model.body_iquat[bodies]).transpose(0, 2, 1)
    rotation = to_inertial @ _rotations(model.geom_quat[geoms])
    offset = model.geom_pos[geoms] - model.body_ipos[bodies]
    own = model.geom_aabb[geoms, :, None]
    centres = to_inertial @ offset[..., None] + rotation @ own[:, :3]
    return np.concatenate([centres, np.abs(rotation) @ own[:, 3:]], axis=1)[..., 0]


def _refit_branches(model: MjModel, body: int) -> None:
    start = model.body_bvhadr[body]
    nodes = slice(start, start + model.body_bvhnum[body])
    boxes, children = model.bvh_aabb[nodes], model.bvh_child[nodes]
    for node in np.flatnonzero(children[:, 0] >= 0)[::-1]:  # children come after their parents
        centres, half_sizes = np.hsplit(boxes[children[node]], 2)
        low, high = (centres - half_sizes).min(axis=0), (centres + half_sizes).max(axis=0)
        boxes[node] = [*(high + low) / 2, *(high - low) / 2]


def _rotations(quats: Array) -> Array:
    matrices = np.empty((len(quats), 9))
    for matrix, quat in zip(matrices, quats, strict=True):
        mujoco.mju_quat2Mat(matrix, quat)
    return matrices.reshape(-1, 3, 3)


def _differs(first: Array, second: Array) -> Array:
    """For each row."""
    return (np.abs(first - second) > _TOLERANCE * (1 + np.abs(second))).any(axis=1)
