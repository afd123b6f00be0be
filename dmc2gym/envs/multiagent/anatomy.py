"""What a model's kinematic tree says about its actuators: limbs, and neighbouring joints.

Bodies, joints and actuators are all given by their ids in the model.
"""

import collections

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco

_WORLD = 0  # the body at the root of the tree
_JOINT_TRANSMISSIONS = (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value)


def actuator_names(model: MjModel) -> list[str]:
    """The actuators' names in the order of an action, with one made up for any that has none."""
    return [model.actuator(index).name or f"actuator_{index}" for index in range(model.nu)]


def limbs(model: MjModel) -> dict[str, list[int]]:
    """Group the actuators by limb, which is an unbranched stretch of the tree.

    Only branches that lead to actuators count. An actuator that pulls on several branches belongs
    to the body where they meet.

    Returns:
        Each limb's actuators, under the name of its first driven body.
    """
    driven_bodies = [
        _common_ancestor(model, joints_of(model, actuator)) for actuator in range(model.nu)
    ]

    children = collections.defaultdict(set)  # of each body, those that lead to an actuator
    for driven_body in driven_bodies:
        for body in _path_from_world(model, driven_body):
            children[model.body_parentid[body]].add(body)

    def start_of_limb(body: int) -> int:
        parent = model.body_parentid[body]
        if parent == _WORLD or len(children[parent]) > 1:
            return body
        return start_of_limb(parent)

    actuators_by_start = collections.defaultdict(list)
    for actuator, driven_body in enumerate(driven_bodies):
        actuators_by_start[start_of_limb(driven_body)].append(actuator)

    actuators_by_name = {}
    for actuators in actuators_by_start.values():
        first_body = min(driven_bodies[actuator] for actuator in actuators)
        name = model.body(first_body).name or f"body_{first_body}"
        actuators_by_name[name] = actuators
    return actuators_by_name


def joints_of(model: MjModel, actuator: int) -> list[int]:
    """The joints that an actuator drives, directly or through a fixed tendon."""
    transmission = model.actuator_trntype[actuator]
    target = int(model.actuator_trnid[actuator, 0])  # a joint or a tendon, among others
    if transmission in _JOINT_TRANSMISSIONS:
        return [target]
    if transmission == mujoco.mjtTrn.mjTRN_TENDON.value:
        wraps = model.tendon_adr[target] + np.arange(model.tendon_num[target])
        is_fixed_tendon = (model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT.value).all()
        if is_fixed_tendon:
            return model.wrap_objid[wraps].tolist()
    raise ValueError(
        f"The actuator {actuator_names(model)[actuator]!r} drives neither a joint nor a fixed "
        "tendon, so it has no place in the tree. Give agents as a mapping, without local_depth."
    )


def local_entries(model: MjModel, actuators: list[int], depth: int) -> Array:
    """Find what an agent sees of the state when its view is local.

    Args:
        model: The compiled model.
        actuators: The agent's own.
        depth: 0 for only the joints that they drive. Otherwise all the joints of the bodies that
            lie at most this many links from those.

    Returns:
        Indices into `concatenate([qpos, qvel])`: the joints' positions, then their velocities.
    """
    visible_joints = {joint for actuator in actuators for joint in joints_of(model, actuator)}
    if depth:
        visible_joints = _joints_within(model, visible_joints, depth)

    driven_joints = {joint for actuator in range(model.nu) for joint in joints_of(model, actuator)}
    position_ends = [*model.jnt_qposadr[1:], model.nq]
    positions: list[int] = []
    for joint in sorted(visible_joints):
        hidden = 0 if joint in driven_joints else _count_travel_entries(model, joint)
        positions += range(model.jnt_qposadr[joint] + hidden, position_ends[joint])

    velocities = np.flatnonzero(np.isin(model.dof_jntid, list(visible_joints)))
    return np.concatenate([positions, model.nq + velocities]).astype(int)


def _joints_within(model: MjModel, joints: set[int], depth: int) -> set[int]:
    """The joints of all the bodies that lie at most `depth` links from those of `joints`."""
    links = []  # each is a pair of neighbouring bodies that both have joints
    for body in set(model.jnt_bodyid):
        # A body without joints moves as one with the body that it is welded to.
        parent = model.body_weldid[model.body_parentid[body]]
        if parent != _WORLD:
            links.append({body, parent})

    bodies = {model.jnt_bodyid[joint] for joint in joints}
    for _ in range(min(depth, len(links))):  # no path is longer, however large `depth` is
        touching_links = [link for link in links if link & bodies]
        bodies = bodies.union(*touching_links)
    return {joint for joint in range(model.njnt) if model.jnt_bodyid[joint] in bodies}


def _count_travel_entries(model: MjModel, joint: int) -> int:
    """How many of a joint's first positions say how far the whole body has come over the ground.

    They grow without bound, and the suite's locomotion tasks hide them.
    """
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE.value:
        return 2  # x and y
    is_slide = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE.value
    moves_whole_body = model.body_parentid[model.jnt_bodyid[joint]] == _WORLD
    is_unlimited = not model.jnt_limited[joint]
    is_horizontal = model.jnt_axis[joint, 2] == 0
    return 1 if is_slide and moves_whole_body and is_unlimited and is_horizontal else 0


def _path_from_world(model: MjModel, body: int) -> list[int]:
    """The bodies down to `body` itself, without the world."""
    if body == _WORLD:
        return []
    return [*_path_from_world(model, model.body_parentid[body]), int(body)]


def _common_ancestor(model: MjModel, joints: list[int]) -> int:
    """The deepest body that has all of `joints` on it or below it."""
    paths = [set(_path_from_world(model, model.jnt_bodyid[joint])) for joint in joints]
    shared_bodies = set.intersection(*paths)
    return max(shared_bodies, default=_WORLD)  # a child is numbered after its parent
