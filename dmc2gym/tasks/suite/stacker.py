"""stacker: put any box on the target with a planar arm, and let go of it."""

import functools

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import XZ, velocity_entries
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.suite.manipulator import Arm, planar_pose, site_distance

_HAND_CLEARANCE = 0.1  # metres that the hand must keep from the target
_ALL_SENSORS = slice(None)  # this model has touch sensors only


class Stack(Form):
    """The tasks stack_2 and stack_4, named for their numbers of boxes."""

    reset_writes = ("body_pos",)  # of the target

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._fully_observable = task._fully_observable
        self._close_distance = suite.stacker._CLOSE
        self._arm = Arm(model, suite.stacker._ARM_JOINTS, touch_entries=_ALL_SENSORS)
        self._box_bodies = [model.body(name).id for name in task._box_names]
        self._box_sites = [model.site(name).id for name in task._box_names]
        self._box_velocities = velocity_entries(model, *task._box_joint_names)
        self._target_body = model.body("target").id
        self._target_geom = model.geom("target").id
        self._target_site = model.site("target").id
        self._grasp_site = model.site("grasp").id

    def observe(self, fields: Fields) -> list[Value]:
        pieces = self._arm.observe(fields)  # arm_pos, arm_vel, touch
        if not self._fully_observable:
            return pieces
        pieces += planar_pose(fields, self._arm.hand)  # hand_pos
        for box in self._box_bodies:
            pieces += planar_pose(fields, box)  # box_pos
        return [
            *pieces,
            fields.qvel[self._box_velocities],  # box_vel
            fields.xpos[self._target_body, XZ],  # target_pos
        ]

    def reward(self, fields: Fields) -> Value:
        """For a box on the target, with the hand away from it."""
        box_distances = [site_distance(fields, box, self._target_site) for box in self._box_sites]
        nearest_distance = functools.reduce(np.minimum, box_distances)
        box_width = 2 * fields.geom_size[self._target_geom, 0]
        placed = maths.gaussian(nearest_distance, margin=box_width)

        hand_distance = site_distance(fields, self._grasp_site, self._target_site)
        let_go = maths.gaussian(_HAND_CLEARANCE - hand_distance, margin=self._close_distance)
        return placed * let_go
