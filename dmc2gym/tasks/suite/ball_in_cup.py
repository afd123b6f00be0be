"""ball_in_cup: swing a ball on a string into the cup."""

from typing import Any

from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value, X, Z


class BallInCup(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._target = model.site("target").id
        self._ball_body, self._ball_geom = model.body("ball").id, model.geom("ball").id

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos, s.qvel]

    def reward(self, s: Fields) -> Value:
        return maths.indicator(self._inside(s, X) & self._inside(s, Z))

    def _inside(self, s: Fields, axis: int) -> Value:
        offset = s.site_xpos[self._target, axis] - s.xpos[self._ball_body, axis]
        return abs(offset) < s.site_size[self._target, axis] - s.geom_size[self._ball_geom, 0]
