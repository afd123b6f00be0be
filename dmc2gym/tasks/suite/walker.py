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
        orientations = maths.flatten(fields.xmat[_BODIES, _COSINE_THEN_SINE])
        height = self._torso_height(fields)[None]
        velocity = fields.qvel
        return [orientations, height, velocity]

    def reward(self, fields: Fields) -> Value:
        """For a high and upright torso. With a goal speed, five sixths of that depend on speed."""
        missing_height = self._goal_height - self._torso_height(fields)
        tall = maths.gaussian(missing_height, margin=self._goal_height / 2)
        upright = (1 + self._torso_upright(fields)) / 2
        standing = (3 * tall + upright) / 4

        goal_speed = fields._move_speed
        only_stands = goal_speed == 0
        missing_speed = goal_speed - self._horizontal_velocity(fields)
        margin = np.where(only_stands, 1.0, goal_speed / 2)
        fast = maths.linear(missing_speed, margin, at_margin=0.5)
        return np.where(only_stands, standing, standing * (1 + 5 * fast) / 6)

    def _torso_height(self, fields: Fields) -> Value:
        return fields.xpos[self._torso, Z]

    def _torso_upright(self, fields: Fields) -> Value:
        """From 1 when upright, to -1 when upside down."""
        return fields.xmat[self._torso, MAT_ZZ]

    def _horizontal_velocity(self, fields: Fields) -> Value:
        """Of the centre of mass."""
        return fields.sensordata[self._speed]
