"""fish: turn upright, or swim to a target."""

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import MAT_ZZ, position_entries
from dmc2gym.tasks.form import Form


class Upright(Form):
    """The task upright."""

    reset_writes: tuple[str, ...] = ("geom_rgba",)  # it hides the target

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._torso = model.body("torso").id
        self._joint_angles = position_entries(model, *suite.fish._JOINTS)

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[self._joint_angles],  # joint_angles
            fields.xmat[self._torso, MAT_ZZ, None],  # upright
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """1 when upright, fading to 0.1 when lying on its side."""
        tilt = abs(1 - fields.xmat[self._torso, MAT_ZZ])
        return maths.gaussian(tilt, margin=1)


class Swim(Upright):
    """The task swim."""

    reset_writes = ("geom_pos",)  # of the target

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        super().__init__(task, model)
        self._mouth = model.geom("mouth").id
        self._target = model.geom("target").id

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[self._joint_angles],  # joint_angles
            fields.xmat[self._torso, MAT_ZZ, None],  # upright
            maths.in_frame(self._to_target(fields), fields.geom_xmat[self._mouth]),  # target
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """Seven parts for touching the target with the mouth, and one for being upright."""
        both_radii = fields.geom_size[self._mouth, 0] + fields.geom_size[self._target, 0]
        gap = maths.length(self._to_target(fields)) - both_radii
        near = maths.gaussian(gap, margin=2 * both_radii)
        upright = (1 + fields.xmat[self._torso, MAT_ZZ]) / 2
        return (7 * near + upright) / 8

    def _to_target(self, fields: Fields) -> Value:
        """From the mouth, in the world's coordinates."""
        return fields.geom_xpos[self._target] - fields.geom_xpos[self._mouth]
