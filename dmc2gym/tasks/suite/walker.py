"""walker: stand, walk or run on two legs in a plane."""

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import MAT_ZZ, Z, first_entry
from dmc2gym.tasks.form import Form

_BODIES = slice(1, None)  # all but the world
_COSINE_THEN_SINE = slice(0, 3, 2)  # the entries xx and xz of a rotation matrix


class PlanarWalker(Form):
    """The tasks stand, walk and run."""

    never_negative = ("_move_speed",)

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._goal_height = suite.walker._STAND_HEIGHT
        self._torso = model.body("torso").id
        self._speed = first_entry(model, "torso_subtreelinvel")

    def observe(self, fields: Fields) -> list[Value]:
        return [
            maths.flatten(fields.xmat[_BODIES, _COSINE_THEN_SINE]),  # orientations
            fields.xpos[self._torso, Z, None],  # height
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """For a high and upright torso. With a goal speed, five sixths of that depend on speed."""
        missing_height = self._goal_height - fields.xpos[self._torso, Z]
        tall = maths.gaussian(missing_height, margin=self._goal_height / 2)
        upright = (1 + fields.xmat[self._torso, MAT_ZZ]) / 2
        standing = (3 * tall + upright) / 4

        goal_speed = fields._move_speed
        missing_speed = goal_speed - fields.sensordata[self._speed]
        margin = np.where(goal_speed == 0, 1.0, goal_speed / 2)
        fast = maths.linear(missing_speed, margin, at_margin=0.5)
        return np.where(goal_speed == 0, standing, standing * (1 + 5 * fast) / 6)
