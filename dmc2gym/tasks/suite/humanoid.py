"""humanoid: stand, walk or run."""

from types import ModuleType
from typing import ClassVar

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import MAT_Z_ROW, MAT_ZZ, X, Y, Z, sensor_entries
from dmc2gym.tasks.form import Form

_JOINT_ANGLES = slice(7, None)  # what follows the root's free joint in `qpos`
_UPRIGHT_COSINE = 0.9  # the torso may lean by about 26 degrees at no cost


class Humanoid(Form):
    """The tasks stand, walk, run and run_pure_state."""

    # humanoid_CMU overrides these four.
    _domain: ClassVar[ModuleType] = suite.humanoid
    _torso_name: ClassVar[str] = "torso"
    _extremity_names: ClassVar = ("left_hand", "left_foot", "right_hand", "right_foot")
    _upright_entry: ClassVar[int] = MAT_ZZ

    never_negative = ("_move_speed",)

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._pure_state = getattr(task, "_pure_state", False)  # humanoid_CMU has no such option
        self._goal_height = self._domain._STAND_HEIGHT
        self._torso = model.body(self._torso_name).id
        self._head = model.body("head").id
        self._extremities = np.array([model.body(name).id for name in self._extremity_names])
        self._velocity = sensor_entries(model, f"{self._torso_name}_subtreelinvel")

    def observe(self, fields: Fields) -> list[Value]:
        if self._pure_state:
            return [
                fields.qpos,  # position
                fields.qvel,  # velocity
            ]
        torso_frame = fields.xmat[self._torso]
        to_extremities = fields.xpos[self._extremities] - fields.xpos[self._torso]
        return [
            fields.qpos[_JOINT_ANGLES],  # joint_angles
            fields.xpos[self._head, Z, None],  # head_height
            maths.each_in_frame(to_extremities, torso_frame),  # extremities
            torso_frame[MAT_Z_ROW],  # torso_vertical
            fields.sensordata[self._velocity],  # com_velocity
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """For standing tall with little effort, while keeping still or moving in any direction."""
        missing_height = self._goal_height - fields.xpos[self._head, Z]
        tall = maths.gaussian(missing_height, margin=self._goal_height / 4)
        tilt = _UPRIGHT_COSINE - fields.xmat[self._torso, self._upright_entry]
        upright = maths.linear(tilt, margin=1 + _UPRIGHT_COSINE)
        standing = tall * upright * maths.small_control(fields.ctrl)

        velocity = fields.sensordata[self._velocity]
        along_x = velocity[X]
        along_y = velocity[Y]
        still_along_x = maths.gaussian(abs(along_x), margin=2)
        still_along_y = maths.gaussian(abs(along_y), margin=2)
        for_standing_still = standing * (still_along_x + still_along_y) / 2

        goal_speed = fields._move_speed
        speed = np.sqrt(along_x * along_x + along_y * along_y)
        fast = maths.linear(goal_speed - speed, margin=np.where(goal_speed == 0, 1.0, goal_speed))
        return np.where(goal_speed == 0, for_standing_still, standing * (1 + 5 * fast) / 6)
