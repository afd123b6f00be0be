"""stacker: put any box on the target with a planar arm, and let go of it."""

import functools
from typing import Any

import numpy as np

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import XZ, BatchedTask, Fields, Value, velocity_entries
from dmc2gym.tasks.suite.manipulator import Arm, planar_pose, site_distance

_HAND_CLEARANCE = 0.1  # metres from the target


class Stack(BatchedTask):
    reset_writes = ("body_pos",)

    def __init__(self, task: Any, model: Any) -> None:
        self._arm = Arm(model, suite.stacker._ARM_JOINTS, touch_entries=slice(None))
        self._fully_observable, self._close = task._fully_observable, suite.stacker._CLOSE
        self._boxes = [model.body(name).id for name in task._box_names]
        self._box_sites = [model.site(name).id for name in task._box_names]
        self._box_velocities = velocity_entries(model, *task._box_joint_names)
        self._target_body, self._target_geom = model.body("target").id, model.geom("target").id
        self._target_site, self._grasp_site = model.site("target").id, model.site("grasp").id

    def observe(self, s: Fields) -> list[Value]:
        pieces = self._arm.observe(s)
        if not self._fully_observable:
            return pieces
        for body in (self._arm.hand, *self._boxes):
            pieces += planar_pose(s, body)
        return [*pieces, s.qvel[self._box_velocities], s.xpos[self._target_body, XZ]]

    def reward(self, s: Fields) -> Value:
        distances = (site_distance(s, box, self._target_site) for box in self._box_sites)
        nearest = functools.reduce(np.minimum, distances)
        placed = maths.gaussian(nearest, margin=2 * s.geom_size[self._target_geom, 0])
        crowding = _HAND_CLEARANCE - site_distance(s, self._grasp_site, self._target_site)
        return placed * maths.gaussian(crowding, self._close)
