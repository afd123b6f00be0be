"""acrobot: bring the tip of a double pendulum to the target above it."""

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import MAT_XZ, MAT_ZZ
from dmc2gym.tasks.form import Form


class Balance(Form):
    """The tasks swingup and swingup_sparse."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._sparse = task._sparse
        self._arms = np.array([model.body("upper_arm").id, model.body("lower_arm").id])
        self._target = model.site("target").id
        self._tip = model.site("tip").id

    def observe(self, fields: Fields) -> list[Value]:
        # Slicing and then picking is faster than doing both in one index.
        sines = fields.xmat[:, MAT_XZ][self._arms]
        cosines = fields.xmat[:, MAT_ZZ][self._arms]
        return [
            sines,  # orientations: of the arms' angles from the vertical
            cosines,  # orientations, continued
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """1 with the tip inside the target. Outside, it fades with distance, or is 0 if sparse."""
        distance = maths.length(fields.site_xpos[self._target] - fields.site_xpos[self._tip])
        target_radius = fields.site_size[self._target, 0]
        gap = distance - target_radius
        if self._sparse:
            return maths.indicator(gap <= 0)
        return maths.gaussian(gap, margin=1)
