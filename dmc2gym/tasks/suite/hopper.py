"""hopper: stand or hop on one leg in a plane."""

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import Z, first_entry, sensor_entries
from dmc2gym.tasks.form import Form

_MAX_HEIGHT = 2  # metres from the foot to the torso


class Hopper(Form):
    """The tasks stand and hop."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._hopping = task._hopping
        self._goal_height = suite.hopper._STAND_HEIGHT
        self._goal_speed = suite.hopper._HOP_SPEED
        self._torso = model.body("torso").id
        self._foot = model.body("foot").id
        self._speed = first_entry(model, "torso_subtreelinvel")
        self._touch = sensor_entries(model, "touch_toe", "touch_heel")

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[1:],  # position: without the distance that it has come
            fields.qvel,  # velocity
            np.log1p(fields.sensordata[self._touch]),  # touch
        ]

    def reward(self, fields: Fields) -> Value:
        """0 unless the torso is well above the foot. Then for little effort, or for speed."""
        height = fields.xipos[self._torso, Z] - fields.xipos[self._foot, Z]
        standing = maths.indicator((self._goal_height <= height) & (height <= _MAX_HEIGHT))
        if not self._hopping:
            return standing * maths.small_control(fields.ctrl)

        missing_speed = self._goal_speed - fields.sensordata[self._speed]
        fast = maths.linear(missing_speed, margin=self._goal_speed / 2, at_margin=0.5)
        return standing * fast
