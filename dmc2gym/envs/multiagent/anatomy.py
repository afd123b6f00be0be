"""What a model's kinematic tree says about its actuators: limbs, and neighbouring joints."""

import collections
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import mujoco

_WORLD = 0


def actuator_names(model: Any) -> list[str]:
    return [model.actuator(index).name or f"actuator_{index}" for index in range(model.nu)]


def limbs(model: Any) -> dict[str, list[int]]:
    """The actuators on each unbranched stretch of the tree, by the name of its first body.

    Only branches that lead to actuators count. An actuator that pulls on several branches belongs
    to the body where they meet.
    """
    anchors = [_meeting_body(model, joints_of(model, index)) for index in range(model.nu)]
    children = collections.defaultdict(set)
    for anchor in anchors:
        for body in _path_to(model, anchor):
            children[model.body_parentid[body]].add(body)

    stretches = collections.defaultdict(list)
    for actuator, body in enumerate(anchors):
        while (parent := model.body_parentid[body]) != _WORLD and len(children[parent]) == 1:
            body = parent
        stretches[body].append(actuator)
    firsts = {body: min(anchors[each] for each in group) for body, group in stretches.items()}
    return {
        model.body(firsts[body]).name or f"body_{firsts[body]}": group
        for body, group in stretches.items()
    }


def joints_of(model: Any, actuator: int) -> list[int]:
    """The joints that an actuator drives, directly or through a fixed tendon."""
    kind, target = model.actuator_trntype[actuator], int(model.actuator_trnid[actuator, 0])
    if kind in (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value):
        return [target]
    if kind == mujoco.mjtTrn.mjTRN_TENDON.value:
        wraps = model.tendon_adr[target] + np.arange(model.tendon_num[target])
        if (model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT.value).all():
            return model.wrap_objid[wraps].tolist()
    raise ValueError(
        f"The actuator {actuator_names(model)[actuator]!r} drives neither a joint nor a fixed "
        "tendon, so it has no place in the tree. Give agents as a mapping, without local_depth."
    )


def local_entries(model: Any, actuators: list[int], depth: int) -> Array:
    """Where an agent's view lies in `concatenate([qpos, qvel])`: positions, then velocities."""
    joints = {joint for actuator in actuators for joint in joints_of(model, actuator)}
    if depth:
        bodies = {model.jnt_bodyid[joint] for joint in joints}
        # A body without joints moves as one with the body that it is welded to.
        links = [
            {body, parent}
            for body in set(model.jnt_bodyid)
            if (parent := model.body_weldid[model.body_parentid[body]]) != _WORLD
        ]
        for _ in range(min(depth, len(links))):
            bodies = bodies.union(*(link for link in links if link & bodies))
        joints = {joint for joint in range(model.njnt) if model.jnt_bodyid[joint] in bodies}

    driven = {joint for actuator in range(model.nu) for joint in joints_of(model, actuator)}
    position_ends = [*model.jnt_qposadr[1:], model.nq]
    positions = [
        entry
        for joint in sorted(joints)
        for entry in range(model.jnt_qposadr[joint], position_ends[joint])[
            0 if joint in driven else _travel_entries(model, joint) :
        ]
    ]
    velocities = np.flatnonzero(np.isin(model.dof_jntid, list(joints)))
    return np.concatenate([positions, model.nq + velocities]).astype(int)


def _travel_entries(model: Any, joint: int) -> int:
    """How many of a joint's first positions say how far the whole body has come over the ground.

    They grow without bound, and the suite's locomotion tasks hide them.
    """
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE.value:
        return 2
    return int(
        model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE.value
        and model.body_parentid[model.jnt_bodyid[joint]] == _WORLD
        and not model.jnt_limited[joint]
        and model.jnt_axis[joint, 2] == 0
    )


def _path_to(model: Any, body: int) -> list[int]:
    return [] if body == _WORLD else [*_path_to(model, model.body_parentid[body]), int(body)]


def _meeting_body(model: Any, joints: list[int]) -> int:
    paths = [set(_path_to(model, model.jnt_bodyid[joint])) for joint in joints]
    return max(set.intersection(*paths), default=_WORLD)  # a child is numbered after its parent
