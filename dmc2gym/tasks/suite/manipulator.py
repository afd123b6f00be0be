"""manipulator: bring a ball or a peg to a target with a planar arm."""

from typing import TypeAlias

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import XZ, Entries, position_entries, sensor_entries, velocity_entries
from dmc2gym.tasks.form import Form

_SitePair: TypeAlias = tuple[int, int]  # two sites that should meet

_QUATERNION_WY = slice(0, 3, 2)  # the only entries that a turn in the xz plane changes


class Bring(Form):
    """The tasks bring_ball, bring_peg, insert_ball and insert_peg."""

    reset_writes = ("body_pos", "body_quat")  # of the target, and of what to insert into

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._fully_observable = task._fully_observable
        self._close_distance = suite.manipulator._CLOSE
        touch = sensor_entries(model, *suite.manipulator._TOUCH_SENSORS)
        self._arm = Arm(model, suite.manipulator._ARM_JOINTS, touch)
        self._object = model.body(task._object).id
        self._target = model.body(task._target).id
        self._object_velocity = velocity_entries(model, *task._object_joints)

        def pair(first: str, second: str) -> _SitePair:
            return model.site(first).id, model.site(second).id

        if task._use_peg:
            self._pairs_to_bring = [pair("peg", "target_peg"), pair("peg_tip", "target_peg_tip")]
            self._pairs_to_grasp = [pair("peg_grasp", "grasp"), pair("peg_pinch", "pinch")]
        else:
            self._pairs_to_bring = [pair("ball", "target_ball")]
            self._pairs_to_grasp = []

    def observe(self, fields: Fields) -> list[Value]:
        arm = self._arm.observe(fields)  # arm_pos, arm_vel, touch
        if not self._fully_observable:
            return arm
        return [
            *arm,
            *planar_pose(fields, self._arm.hand),  # hand_pos
            *planar_pose(fields, self._object),  # object_pos
            fields.qvel[self._object_velocity],  # object_vel
            *planar_pose(fields, self._target),  # target_pos
        ]

    def reward(self, fields: Fields) -> Value:
        """For the object lying on the target. Until then, grasping a peg earns up to a third."""
        brought = self._closeness(fields, self._pairs_to_bring)
        if not self._pairs_to_grasp:
            return brought
        grasped = self._closeness(fields, self._pairs_to_grasp)
        return np.maximum(brought, grasped / 3)

    def _closeness(self, fields: Fields, pairs: list[_SitePair]) -> Value:
        """The mean over `pairs` of a reward that is 1 where the two sites are close."""
        total: Value = 0
        for first, second in pairs:
            gap = site_distance(fields, first, second) - self._close_distance
            total = total + maths.gaussian(gap, margin=2 * self._close_distance)
        return total / len(pairs)


class Arm:
    """The arm that manipulator and stacker share.

    Attributes:
        hand: The id of the hand's body.
    """

    def __init__(self, model: MjModel, joints: list[str], touch_entries: Entries) -> None:
        self.hand = model.body("hand").id
        self._joint_angles = position_entries(model, *joints)
        self._joint_velocities = velocity_entries(model, *joints)
        self._touch = touch_entries

    def observe(self, fields: Fields) -> list[Value]:
        angles = fields.qpos[self._joint_angles]
        sines_and_cosines = maths.flatten(np.stack([np.sin(angles), np.cos(angles)], axis=1))
        return [
            sines_and_cosines,  # arm_pos
            fields.qvel[self._joint_velocities],  # arm_vel
            np.log1p(fields.sensordata[self._touch]),  # touch
        ]


def planar_pose(fields: Fields, body: int) -> list[Value]:
    """Two pieces of an observation: a body's x and z, then the w and y of its quaternion."""
    return [fields.xpos[body, XZ], fields.xquat[body, _QUATERNION_WY]]


def site_distance(fields: Fields, first: int, second: int) -> Value:
    """The distance between the centres of two sites."""
    return maths.length(fields.site_xpos[first] - fields.site_xpos[second])
