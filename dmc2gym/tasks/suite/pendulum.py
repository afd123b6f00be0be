"""pendulum: swing a weak pendulum up and hold it there."""

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import MAT_XZ, MAT_ZZ, velocity_entries
from dmc2gym.tasks.form import Form


class SwingUp(Form):
    """The task swingup."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._upright_cosine = suite.pendulum._COSINE_BOUND
        self._pole = model.body("pole").id
        self._hinge_velocity = velocity_entries(model, "hinge")

    def observe(self, fields: Fields) -> list[Value]:
        pole_frame = fields.xmat[self._pole]
        return [
            pole_frame[MAT_ZZ, None],  # orientation: the cosine of the angle from the vertical
            pole_frame[MAT_XZ, None],  # orientation: its sine
            fields.qvel[self._hinge_velocity],  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """1 within a few degrees of upright, and else 0."""
        cosine = fields.xmat[self._pole, MAT_ZZ]
        # dm_control has the upper bound too, and a cosine can exceed it by a rounding error.
        return maths.indicator((self._upright_cosine <= cosine) & (cosine <= 1))
