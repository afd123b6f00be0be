"""cheetah: run forward on two legs in a plane."""

from dmc2gym.host.libraries import DmControlTask, MjModel, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import first_entry
from dmc2gym.tasks.form import Form


class Cheetah(Form):
    """The task run."""

    reset_steps = True  # the body settles on the ground before an episode starts

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._goal_speed = suite.cheetah._RUN_SPEED
        self._speed = first_entry(model, "torso_subtreelinvel")

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[1:],  # position: without the distance that it has run
            fields.qvel,  # velocity
        ]

    def reward(self, fields: Fields) -> Value:
        """In proportion to the forward speed, from 0 at rest to 1 at the goal speed."""
        missing_speed = self._goal_speed - fields.sensordata[self._speed]
        return maths.linear(missing_speed, margin=self._goal_speed)
