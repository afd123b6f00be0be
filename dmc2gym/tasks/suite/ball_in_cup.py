"""ball_in_cup: swing a ball on a string into the cup."""

from dmc2gym.host.libraries import DmControlTask, MjModel
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import X, Z
from dmc2gym.tasks.form import Form


class BallInCup(Form):
    """The task catch."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._target = model.site("target").id
        self._ball_body = model.body("ball").id
        self._ball_geom = model.geom("ball").id

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos,  # position
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """1 with the whole ball inside the target, a box within the cup, and else 0."""
        return maths.indicator(self._is_inside(fields, X) & self._is_inside(fields, Z))

    def _is_inside(self, fields: Fields, axis: int) -> Value:
        offset = fields.site_xpos[self._target, axis] - fields.xpos[self._ball_body, axis]
        half_width = fields.site_size[self._target, axis]
        ball_radius = fields.geom_size[self._ball_geom, 0]
        return abs(offset) < half_width - ball_radius
