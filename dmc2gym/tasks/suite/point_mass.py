"""point_mass: push a mass to the origin."""

from dmc2gym.host.libraries import DmControlTask, MjModel
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form


class PointMass(Form):
    """The tasks easy and hard."""

    reset_writes = ("wrap_prm",)  # the hard task draws the direction in which each actuator pushes

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._target = model.geom("target").id
        self._mass = model.geom("pointmass").id

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos,  # position
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """For being inside the target, with little effort."""
        target_radius = fields.geom_size[self._target, 0]
        distance = maths.length(fields.geom_xpos[self._target] - fields.geom_xpos[self._mass])
        near = maths.gaussian(distance - target_radius, margin=target_radius)
        return near * maths.small_control(fields.ctrl)
