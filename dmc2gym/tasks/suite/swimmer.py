"""swimmer: bring the nose of a planar snake to a target."""

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import XY
from dmc2gym.tasks.form import Form

_JOINT_ANGLES = slice(3, None)  # what follows the root's x, y and heading in `qpos`
_FIRST_LINK_ENTRY = 12  # from here on, `sensordata` has a velocimeter and a gyro for each link
_ENTRIES_PER_LINK = 6
_PLANAR_VELOCITY = (0, 1, 5)  # of a link's entries: along x, along y, and about z


class Swimmer(Form):
    """The tasks swimmer6 and swimmer15, named for their numbers of links."""

    reset_writes = ("geom_pos", "light_pos")  # of the target, and of the light above it

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._target = model.geom("target").id
        self._nose = model.geom("nose").id
        self._head = model.body("head").id
        link_starts = np.arange(_FIRST_LINK_ENTRY, model.nsensordata, _ENTRIES_PER_LINK)
        self._link_velocities = np.add.outer(link_starts, _PLANAR_VELOCITY).ravel()

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[_JOINT_ANGLES],  # joints
            self._to_target(fields),  # to_target
            fields.sensordata[self._link_velocities],  # body_velocities
        ]

    def reward(self, fields: Fields) -> Value:
        """1 with the nose inside the target, fading slowly with distance."""
        target_radius = fields.geom_size[self._target, 0]
        gap = maths.length(self._to_target(fields)) - target_radius
        return maths.long_tail(gap, margin=5 * target_radius)

    def _to_target(self, fields: Fields) -> Value:
        """From the nose, in the head's x and y."""
        offset = fields.geom_xpos[self._target] - fields.geom_xpos[self._nose]
        return maths.in_frame(offset, fields.xmat[self._head])[XY]
