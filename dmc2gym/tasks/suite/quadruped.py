"""quadruped: walk, run, climb out of a bowl, or fetch a ball."""

import math
from typing import Any

import numpy as np

from dmc2gym.host.libraries import mujoco, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import (
    MAT_ZZ,
    BatchedTask,
    Fields,
    Value,
    hinges,
    position_entries,
    sensor_entries,
    velocity_entries,
)

_ESCAPE_TILT = math.radians(20)  # how far the torso may lean on the slopes, at no cost
_NOTHING_IN_RANGE = -1.0


class _Quadruped(BatchedTask):
    def __init__(self, task: Any, model: Any) -> None:
        self._torso = model.body("torso").id
        self._angles = position_entries(model, *hinges(model))
        self._angular_velocities = velocity_entries(model, *hinges(model))
        self._velocity = sensor_entries(model, "velocimeter")
        self._imu = _sensors_of_type(model, "GYRO", "ACCELEROMETER")
        self._toe_loads = _sensors_of_type(model, "FORCE", "TORQUE")

    def observe(self, s: Fields) -> list[Value]:
        return [
            s.qpos[self._angles],
            s.qvel[self._angular_velocities],
            s.act,
            s.sensordata[self._velocity],
            s.xmat[self._torso, MAT_ZZ:],
            s.sensordata[self._imu],
            np.arcsinh(s.sensordata[self._toe_loads]),
        ]

    def _upright(self, s: Fields, free_tilt: float = 0.0) -> Value:
        cosine = math.cos(free_tilt)
        return maths.linear(cosine - s.xmat[self._torso, MAT_ZZ], margin=1 + cosine)


class Move(_Quadruped):
    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        self._goal_speed = task._desired_speed

    def reward(self, s: Fields) -> Value:
        lag = self._goal_speed - s.sensordata[self._velocity][0]
        return self._upright(s) * maths.linear(lag, self._goal_speed, at_margin=0.5)


class Escape(_Quadruped):
    reset_writes = ("hfield_data",)
    reset_uploads_terrain = True

    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        self._rangefinders = _sensors_of_type(model, "RANGEFINDER")
        self._workspace, self._terrain = model.site("workspace").id, suite.quadruped._HEIGHTFIELD_ID
        self._floor_size = float(model.geom("floor").size[0])

    def observe(self, s: Fields) -> list[Value]:
        origin = -maths.in_frame(s.xpos[self._torso], s.xmat[self._torso])
        ranges = s.sensordata[self._rangefinders]
        squashed = np.where(ranges == _NOTHING_IN_RANGE, 1.0, np.tanh(ranges))
        return [*super().observe(s), origin, squashed]

    def reward(self, s: Fields) -> Value:
        radius = s.hfield_size[self._terrain, 0]
        remaining = radius - maths.length(s.site_xpos[self._workspace])
        return self._upright(s, _ESCAPE_TILT) * maths.linear(remaining, margin=radius)

    def model_without_textures(self) -> Any:
        xml = suite.quadruped.make_model(self._floor_size, terrain=True, rangefinders=True)
        spec = mujoco.MjSpec.from_string(xml.decode(), include=suite.common.ASSETS)
        for texture in spec.textures:
            texture.width = texture.height = 2
        return spec.compile()


class Fetch(_Quadruped):
    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        self._ball, self._ball_geom = model.body("ball").id, model.geom("ball").id
        self._target, self._workspace = model.site("target").id, model.site("workspace").id
        self._floor = model.geom("floor").id
        root, ball = (int(model.joint(name).dofadr[0]) for name in ("root", "ball_root"))
        self._root_velocity = slice(root, root + 3)
        self._ball_velocity, self._ball_spin = slice(ball, ball + 3), slice(ball + 3, ball + 6)

    def observe(self, s: Fields) -> list[Value]:
        vectors = [
            s.xpos[self._ball] - s.xpos[self._torso],
            s.qvel[self._ball_velocity] - s.qvel[self._root_velocity],
            s.qvel[self._ball_spin],
            s.site_xpos[self._target] - s.xpos[self._torso],
        ]
        return [*super().observe(s), maths.each_in_frame(np.array(vectors), s.xmat[self._torso])]

    def reward(self, s: Fields) -> Value:
        arena = s.geom_size[self._floor, 0] * math.sqrt(2)
        reach = s.site_size[self._workspace, 0] + s.geom_size[self._ball_geom, 0]
        reached = maths.linear(self._from_ball(s, self._workspace) - reach, arena)
        excess = self._from_ball(s, self._target) - s.site_size[self._target, 0]
        return self._upright(s) * reached * (1 + maths.linear(excess, arena)) / 2

    def _from_ball(self, s: Fields, site: int) -> Value:
        """Distance along the ground."""
        return maths.length(s.site_xpos[site, :2] - s.xpos[self._ball, :2])


def _sensors_of_type(model: Any, *types: str) -> Value:
    codes = [getattr(mujoco.mjtSensor, f"mjSENS_{name}").value for name in types]
    return sensor_entries(model, *np.flatnonzero(np.isin(model.sensor_type, codes)).tolist())
