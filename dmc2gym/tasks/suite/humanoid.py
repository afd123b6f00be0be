"""humanoid: stand, walk or run."""

from typing import Any

import numpy as np

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import MAT_Z_ROW, MAT_ZZ, BatchedTask, Fields, Value, Z, sensor_entries

_JOINT_ANGLES = slice(7, None)  # what follows the root's free joint
_UPRIGHT_COSINE = 0.9


class Humanoid(BatchedTask):
    _domain = suite.humanoid
    _trunk_name = "torso"
    _extremity_names = ("left_hand", "left_foot", "right_hand", "right_foot")
    _upright_entry = MAT_ZZ

    def __init__(self, task: Any, model: Any) -> None:
        self._pure_state = getattr(task, "_pure_state", False)
        self._goal_speed, self._goal_height = task._move_speed, self._domain._STAND_HEIGHT
        self._trunk, self._head = model.body(self._trunk_name).id, model.body("head").id
        self._extremities = np.array([model.body(name).id for name in self._extremity_names])
        self._velocity = sensor_entries(model, f"{self._trunk_name}_subtreelinvel")

    def observe(self, s: Fields) -> list[Value]:
        if self._pure_state:
            return [s.qpos, s.qvel]
        frame = s.xmat[self._trunk]
        return [
            s.qpos[_JOINT_ANGLES],
            s.xpos[self._head, Z:],
            maths.each_in_frame(s.xpos[self._extremities] - s.xpos[self._trunk], frame),
            frame[MAT_Z_ROW],
            s.sensordata[self._velocity],
            s.qvel,
        ]

    def reward(self, s: Fields) -> Value:
        tall = maths.gaussian(self._goal_height - s.xpos[self._head, Z], self._goal_height / 4)
        tilt = _UPRIGHT_COSINE - s.xmat[self._trunk, self._upright_entry]
        standing = tall * maths.linear(tilt, 1 + _UPRIGHT_COSINE) * maths.small_control(s.ctrl)
        velocity = s.sensordata[self._velocity]
        forward, sideways = velocity[0], velocity[1]
        if self._goal_speed == 0:
            still = maths.gaussian(abs(forward), margin=2) + maths.gaussian(abs(sideways), margin=2)
            return standing * still / 2
        lag = self._goal_speed - np.sqrt(forward * forward + sideways * sideways)
        return standing * (1 + 5 * maths.linear(lag, self._goal_speed)) / 6
