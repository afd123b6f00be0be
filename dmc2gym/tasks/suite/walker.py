"""walker: stand, walk or run on two legs in a plane."""

from typing import Any

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import MAT_ZZ, XZ, BatchedTask, Fields, Value, Z, first_entry


class PlanarWalker(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._goal_speed, self._goal_height = task._move_speed, suite.walker._STAND_HEIGHT
        self._torso = model.body("torso").id
        self._speed = first_entry(model, "torso_subtreelinvel")

    def observe(self, s: Fields) -> list[Value]:
        return [maths.flatten(s.xmat[1:, XZ]), s.xpos[self._torso, Z:], s.qvel]

    def reward(self, s: Fields) -> Value:
        tall = maths.gaussian(self._goal_height - s.xpos[self._torso, Z], self._goal_height / 2)
        upright = (1 + s.xmat[self._torso, MAT_ZZ]) / 2
        standing = (3 * tall + upright) / 4
        if self._goal_speed == 0:
            return standing
        lag = self._goal_speed - s.sensordata[self._speed]
        return standing * (1 + 5 * maths.linear(lag, self._goal_speed / 2, at_margin=0.5)) / 6
