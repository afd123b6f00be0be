"""fish: turn upright, or swim to a target."""

from typing import Any, ClassVar

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import MAT_ZZ, BatchedTask, Fields, Value, position_entries


class Upright(BatchedTask):
    reset_writes: ClassVar[tuple[str, ...]] = ("geom_rgba",)

    def __init__(self, task: Any, model: Any) -> None:
        self._joints = position_entries(model, *suite.fish._JOINTS)
        self._torso = model.body("torso").id

    def observe(self, s: Fields) -> list[Value]:
        return [s.qpos[self._joints], s.xmat[self._torso, MAT_ZZ:], s.qvel]

    def reward(self, s: Fields) -> Value:
        return maths.gaussian(abs(1 - s.xmat[self._torso, MAT_ZZ]), margin=1)


class Swim(Upright):
    reset_writes = ("geom_pos",)

    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        self._mouth, self._target = model.geom("mouth").id, model.geom("target").id

    def observe(self, s: Fields) -> list[Value]:
        joints, upright, velocity = super().observe(s)
        target = maths.in_frame(self._to_target(s), s.geom_xmat[self._mouth])
        return [joints, upright, target, velocity]

    def reward(self, s: Fields) -> Value:
        reach = s.geom_size[self._mouth, 0] + s.geom_size[self._target, 0]
        near = maths.gaussian(maths.length(self._to_target(s)) - reach, margin=2 * reach)
        upright = (1 + s.xmat[self._torso, MAT_ZZ]) / 2
        return (7 * near + upright) / 8

    def _to_target(self, s: Fields) -> Value:
        return s.geom_xpos[self._target] - s.geom_xpos[self._mouth]
