"""pendulum: swing a weak pendulum up and hold it there."""

from typing import Any

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import MAT_XZ, MAT_ZZ, BatchedTask, Fields, Value, velocity_entries


class SwingUp(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._upright_cosine = suite.pendulum._COSINE_BOUND
        self._pole, self._hinge = model.body("pole").id, velocity_entries(model, "hinge")

    def observe(self, s: Fields) -> list[Value]:
        frame = s.xmat[self._pole]
        return [frame[MAT_ZZ, None], frame[MAT_XZ, None], s.qvel[self._hinge]]

    def reward(self, s: Fields) -> Value:
        cosine = s.xmat[self._pole, MAT_ZZ]
        return maths.indicator((self._upright_cosine <= cosine) & (cosine <= 1))
