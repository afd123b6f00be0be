"""acrobot: bring the tip of a double pendulum to the target above it."""

from typing import Any

import numpy as np

from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import MAT_XZ, MAT_ZZ, BatchedTask, Fields, Value


class Balance(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._sparse = task._sparse
        self._arms = np.array([model.body(name).id for name in ("upper_arm", "lower_arm")])
        self._target, self._tip = model.site("target").id, model.site("tip").id

    def observe(self, s: Fields) -> list[Value]:
        return [s.xmat[:, MAT_XZ][self._arms], s.xmat[:, MAT_ZZ][self._arms], s.qvel]

    def reward(self, s: Fields) -> Value:
        distance = maths.length(s.site_xpos[self._target] - s.site_xpos[self._tip])
        excess = distance - s.site_size[self._target, 0]
        return maths.indicator(excess <= 0) if self._sparse else maths.gaussian(excess, margin=1)
