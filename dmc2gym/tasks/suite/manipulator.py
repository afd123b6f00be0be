"""manipulator: bring a ball or a peg to a target with a planar arm."""

from typing import Any

import numpy as np

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import (
    XZ,
    BatchedTask,
    Fields,
    Value,
    position_entries,
    sensor_entries,
    velocity_entries,
)


class Arm:
    """The arm that manipulator and stacker share."""

    def __init__(self, model: Any, joints: list[str], touch_entries: Value) -> None:
        self._angles = position_entries(model, *joints)
        self._velocities = velocity_entries(model, *joints)
        self._touch = touch_entries
        self.hand = model.body("hand").id

    def observe(self, s: Fields) -> list[Value]:
        angles = s.qpos[self._angles]
        sines_and_cosines = np.empty((2 * len(angles), *angles.shape[1:]))
        sines_and_cosines[0::2], sines_and_cosines[1::2] = np.sin(angles), np.cos(angles)
        return [sines_and_cosines, s.qvel[self._velocities], np.log1p(s.sensordata[self._touch])]


def planar_pose(s: Fields, body: int) -> list[Value]:
    """A body's x and z, then the w and y of its quaternion."""
    return [s.xpos[body, XZ], s.xquat[body, 0:3:2]]


def site_distance(s: Fields, first: int, second: int) -> Value:
    return maths.length(s.site_xpos[first] - s.site_xpos[second])


class Bring(BatchedTask):
    reset_writes = ("body_pos", "body_quat")

    def __init__(self, task: Any, model: Any) -> None:
        domain = suite.manipulator
        self._arm = Arm(model, domain._ARM_JOINTS, sensor_entries(model, *domain._TOUCH_SENSORS))
        self._fully_observable, self._close = task._fully_observable, domain._CLOSE
        self._object, self._target = model.body(task._object).id, model.body(task._target).id
        self._object_velocity = velocity_entries(model, *task._object_joints)

        def sites(*pairs: tuple[str, str]) -> list[tuple[int, int]]:
            return [(model.site(first).id, model.site(second).id) for first, second in pairs]

        if task._use_peg:
            self._to_bring = sites(("peg", "target_peg"), ("peg_tip", "target_peg_tip"))
            self._to_grasp = sites(("peg_grasp", "grasp"), ("peg_pinch", "pinch"))
        else:
            self._to_bring, self._to_grasp = sites(("ball", "target_ball")), []

    def observe(self, s: Fields) -> list[Value]:
        if not self._fully_observable:
            return self._arm.observe(s)
        return [
            *self._arm.observe(s),
            *planar_pose(s, self._arm.hand),
            *planar_pose(s, self._object),
            s.qvel[self._object_velocity],
            *planar_pose(s, self._target),
        ]

    def reward(self, s: Fields) -> Value:
        brought = self._closeness(s, self._to_bring)
        if not self._to_grasp:
            return brought
        return np.maximum(brought, self._closeness(s, self._to_grasp) / 3)

    def _closeness(self, s: Fields, pairs: list[tuple[int, int]]) -> Value:
        excesses = (site_distance(s, *pair) - self._close for pair in pairs)
        return sum(maths.gaussian(excess, 2 * self._close) for excess in excesses) / len(pairs)
