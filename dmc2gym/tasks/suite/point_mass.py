"""point_mass: push a mass to the origin."""

from typing import Any

from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value


class PointMass(BatchedTask):
    reset_writes = ("wrap_prm",)  # the hard task's tendon gains

    def __init__(self, task: Any, model: Any) -> None:
        self._target, self._mass = model.geom("target").id, model.geom("pointmass").id

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos, s.qvel]

    def reward(self, s: Fields) -> Value:
        radius = s.geom_size[self._target, 0]
        distance = maths.length(s.geom_xpos[self._target] - s.geom_xpos[self._mass])
        return maths.gaussian(distance - radius, margin=radius) * maths.small_control(s.ctrl)
