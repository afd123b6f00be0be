"""cheetah: run forward."""

from typing import Any

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import BatchedTask, Fields, Value, first_entry


class Cheetah(BatchedTask):
    reset_steps = True

    def __init__(self, task: Any, model: Any) -> None:
        self._goal_speed = suite.cheetah._RUN_SPEED
        self._speed = first_entry(model, "torso_subtreelinvel")

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos[1:], s.qvel]

    def reward(self, s: Fields) -> Value:
        return maths.linear(self._goal_speed - s.sensordata[self._speed], self._goal_speed)
