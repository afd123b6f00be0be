"""quadruped: walk, run, climb out of a bowl, or fetch a ball."""

import math

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, mujoco, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import (
    MAT_ZZ,
    XY,
    Entries,
    X,
    hinges,
    position_entries,
    sensor_entries,
    velocity_entries,
)
from dmc2gym.tasks.form import Form

_ESCAPE_UPRIGHT_COSINE = math.cos(math.radians(20))  # on slopes, it may lean this far at no cost
_NOTHING_IN_RANGE = -1.0  # what a rangefinder reads when its ray hits nothing


class _Quadruped(Form):
    """What all the tasks observe, and their reward for staying upright."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._torso = model.body("torso").id
        self._joint_angles = position_entries(model, *hinges(model))
        self._joint_velocities = velocity_entries(model, *hinges(model))
        self._velocity = sensor_entries(model, "velocimeter")
        self._imu = _sensors_of_type(model, "GYRO", "ACCELEROMETER")
        self._toe_loads = _sensors_of_type(model, "FORCE", "TORQUE")

    def observe(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[self._joint_angles],  # egocentric_state
            fields.qvel[self._joint_velocities],  # egocentric_state, continued
            fields.act,  # egocentric_state, continued
            fields.sensordata[self._velocity],  # torso_velocity
            fields.xmat[self._torso, MAT_ZZ, None],  # torso_upright
            fields.sensordata[self._imu],  # imu
            np.arcsinh(fields.sensordata[self._toe_loads]),  # force_torque
        ]

    def _upright(self, fields: Fields, upright_cosine: float = 1.0) -> Value:
        """1 while the cosine of the torso's tilt is at least `upright_cosine`; 0 upside down."""
        tilt = upright_cosine - fields.xmat[self._torso, MAT_ZZ]
        return maths.linear(tilt, margin=1 + upright_cosine)


class Move(_Quadruped):
    """The tasks walk and run."""

    never_negative = ("_desired_speed",)

    def reward(self, fields: Fields) -> Value:
        """For going forward, upright, at the goal speed. Standing still earns half."""
        goal_speed = fields._desired_speed
        missing_speed = goal_speed - fields.sensordata[self._velocity][X]
        margin = np.where(goal_speed == 0, 1.0, goal_speed)
        falling_off = maths.linear(missing_speed, margin, at_margin=0.5)
        fast = np.where(goal_speed == 0, maths.indicator(missing_speed <= 0), falling_off)
        return self._upright(fields) * fast


class Escape(_Quadruped):
    """The task escape."""

    reset_writes = ("hfield_data",)  # each episode has its own terrain
    reset_uploads_terrain = True

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        super().__init__(task, model)
        self._terrain = suite.quadruped._HEIGHTFIELD_ID
        self._workspace = model.site("workspace").id  # just in front of the torso
        self._rangefinders = _sensors_of_type(model, "RANGEFINDER")

    def observe(self, fields: Fields) -> list[Value]:
        ranges = fields.sensordata[self._rangefinders]
        return [
            *super().observe(fields),
            -maths.in_frame(fields.xpos[self._torso], fields.xmat[self._torso]),  # origin
            np.where(ranges == _NOTHING_IN_RANGE, 1.0, np.tanh(ranges)),  # rangefinder
        ]

    def reward(self, fields: Fields) -> Value:
        """For being upright and far out: from 0 at the terrain's centre to 1 at its edge."""
        terrain_radius = fields.hfield_size[self._terrain, 0]
        distance_left = terrain_radius - maths.length(fields.site_xpos[self._workspace])
        escaped = maths.linear(distance_left, margin=terrain_radius)
        return self._upright(fields, _ESCAPE_UPRIGHT_COSINE) * escaped


class Fetch(_Quadruped):
    """The task fetch."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        super().__init__(task, model)
        self._ball_body = model.body("ball").id
        self._ball_geom = model.geom("ball").id
        self._target = model.site("target").id
        self._workspace = model.site("workspace").id  # just in front of the torso
        self._floor = model.geom("floor").id
        # In `qvel`, a free joint has three linear entries and then three angular ones.
        torso_start = int(model.joint("root").dofadr[0])
        ball_start = int(model.joint("ball_root").dofadr[0])
        self._torso_velocity = slice(torso_start, torso_start + 3)
        self._ball_velocity = slice(ball_start, ball_start + 3)
        self._ball_spin = slice(ball_start + 3, ball_start + 6)

    def observe(self, fields: Fields) -> list[Value]:
        torso = fields.xpos[self._torso]
        vectors = [
            fields.xpos[self._ball_body] - torso,  # ball_state: its position
            fields.qvel[self._ball_velocity] - fields.qvel[self._torso_velocity],  # its velocity
            fields.qvel[self._ball_spin],  # its spin
            fields.site_xpos[self._target] - torso,  # target_position
        ]
        in_torso_frame = maths.each_in_frame(np.array(vectors), fields.xmat[self._torso])
        return [*super().observe(fields), in_torso_frame]

    def reward(self, fields: Fields) -> Value:
        """For being upright at the ball, which earns half. The rest is for a ball on the target."""
        arena_radius = fields.geom_size[self._floor, 0] * math.sqrt(2)  # from centre to corner

        both_radii = fields.site_size[self._workspace, 0] + fields.geom_size[self._ball_geom, 0]
        gap_to_ball = self._distance_to_ball(fields, self._workspace) - both_radii
        reached = maths.linear(gap_to_ball, margin=arena_radius)

        target_radius = fields.site_size[self._target, 0]
        gap_to_target = self._distance_to_ball(fields, self._target) - target_radius
        fetched = maths.linear(gap_to_target, margin=arena_radius)
        return self._upright(fields) * reached * (1 + fetched) / 2

    def _distance_to_ball(self, fields: Fields, site: int) -> Value:
        """Along the ground."""
        return maths.length(fields.site_xpos[site, XY] - fields.xpos[self._ball_body, XY])


def _sensors_of_type(model: MjModel, *types: str) -> Entries:
    """Where the sensors of these `mjtSensor` types lie in `sensordata`, in the model's order."""
    codes = [getattr(mujoco.mjtSensor, f"mjSENS_{name}").value for name in types]
    sensors = np.flatnonzero(np.isin(model.sensor_type, codes))
    return sensor_entries(model, *sensors.tolist())
