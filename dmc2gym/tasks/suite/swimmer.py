"""swimmer: bring the nose of a planar snake to a target."""

from typing import Any

import numpy as np

from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value

_JOINT_ANGLES = slice(3, None)  # what follows the root's planar pose
_FIRST_LINK_SENSOR = 12  # from here on, each link has a velocimeter and a gyro
_PLANAR_VELOCITY = (0, 1, 5)  # of those six entries: along x, along y, and about z


class Swimmer(BatchedTask):
    reset_writes = ("geom_pos", "light_pos")

    def __init__(self, task: Any, model: Any) -> None:
        self._target, self._nose = model.geom("target").id, model.geom("nose").id
        self._head = model.body("head").id
        links = np.arange(_FIRST_LINK_SENSOR, model.nsensordata, 6)
        self._velocities = np.add.outer(links, _PLANAR_VELOCITY).ravel()

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos[_JOINT_ANGLES], self._to_target(s), s.sensordata[self._velocities]]

    def reward(self, s: Fields) -> Value:
        radius = s.geom_size[self._target, 0]
        return maths.long_tail(maths.length(self._to_target(s)) - radius, margin=5 * radius)

    def _to_target(self, s: Fields) -> Value:
        offset = s.geom_xpos[self._target] - s.geom_xpos[self._nose]
        return maths.in_frame(offset, s.xmat[self._head])[:2]
