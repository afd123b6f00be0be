"""reacher: put the end of a two-link arm on a target."""

from dmc2gym.host.libraries import DmControlTask, MjModel
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import XY
from dmc2gym.tasks.form import Form


class Reacher(Form):
    """The tasks easy and hard, which differ in the size of the target."""

    reset_writes = ("geom_pos", "geom_size")  # of the target

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._target = model.geom("target").id
        self._finger = model.geom("finger").id

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos,  # position
            self._to_target(fields),  # to_target
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """1 while the finger touches the target, and else 0."""
        both_radii = fields.geom_size[self._target, 0] + fields.geom_size[self._finger, 0]
        return maths.indicator(maths.length(self._to_target(fields)) <= both_radii)

    def _to_target(self, fields: Fields) -> Value:
        """From the finger, along the ground."""
        return fields.geom_xpos[self._target, XY] - fields.geom_xpos[self._finger, XY]
