"""reacher: put the end of a two-link arm on a target."""

from typing import Any

from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value


class Reacher(BatchedTask):
    reset_writes = ("geom_pos", "geom_size")

    def __init__(self, task: Any, model: Any) -> None:
        self._target, self._finger = model.geom("target").id, model.geom("finger").id

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos, self._to_target(s), s.qvel]

    def reward(self, s: Fields) -> Value:
        reach = s.geom_size[self._target, 0] + s.geom_size[self._finger, 0]
        return maths.indicator(maths.length(self._to_target(s)) <= reach)

    def _to_target(self, s: Fields) -> Value:
        return s.geom_xpos[self._target, :2] - s.geom_xpos[self._finger, :2]
