"""hopper: stand or hop on one leg in a plane."""

from typing import Any

import numpy as np

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value, Z, first_entry, sensor_entries

_MAX_HEIGHT = 2  # metres from foot to torso


class Hopper(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._hopping = task._hopping
        self._goal_height, self._goal_speed = suite.hopper._STAND_HEIGHT, suite.hopper._HOP_SPEED
        self._torso, self._foot = model.body("torso").id, model.body("foot").id
        self._speed = first_entry(model, "torso_subtreelinvel")
        self._touch = sensor_entries(model, "touch_toe", "touch_heel")

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos[1:], s.qvel, np.log1p(s.sensordata[self._touch])]

    def reward(self, s: Fields) -> Value:
        height = s.xipos[self._torso, Z] - s.xipos[self._foot, Z]
        standing = maths.indicator((self._goal_height <= height) & (height <= _MAX_HEIGHT))
        if not self._hopping:
            return standing * maths.small_control(s.ctrl)
        lag = self._goal_speed - s.sensordata[self._speed]
        return standing * maths.linear(lag, self._goal_speed / 2, at_margin=0.5)
