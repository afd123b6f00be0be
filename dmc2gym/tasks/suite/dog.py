"""dog: stand, walk, trot, run, or fetch a ball."""

from typing import Any, ClassVar

import numpy as np

from dmc2gym.host.libraries import mujoco, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import (
    MAT_Z_ROW,
    MAT_ZZ,
    BatchedTask,
    Fields,
    Value,
    Z,
    hinges,
    position_entries,
    sensor_entries,
    velocity_entries,
)

_BITE_MARGIN = 2  # metres


class Stand(BatchedTask):
    reset_attributes: ClassVar = {"_stand_height": (2,), "_body_weight": ()}

    def __init__(self, task: Any, model: Any) -> None:
        self._observe_factors = task._observe_reward_factors
        self._upright_cosine = suite.dog._MIN_UPRIGHT_COSINE
        self._spine = np.array([model.body(name).id for name in ("skull", "torso", "pelvis")])
        self._torso, self._trunk = model.body("torso").id, self._spine[1:]
        self._angles = position_entries(model, *hinges(model))
        self._angular_velocities = velocity_entries(model, *hinges(model))
        self._velocity = sensor_entries(model, "torso_linvel")
        self._inertial = sensor_entries(model, "accelerometer", "velocimeter", "gyro")
        self._foot_forces = sensor_entries(model, "foot_L", "foot_R", "hand_L", "hand_R")
        self._touch = sensor_entries(model, "palm_L", "palm_R", "sole_L", "sole_R")

    def observe(self, s: Fields) -> list[Value]:
        pieces = self._senses(s)
        return pieces + self._factors(s) if self._observe_factors else pieces

    def reward(self, s: Fields) -> Value:
        return maths.product(np.concatenate(self._factors(s)))

    def _senses(self, s: Fields) -> list[Value]:
        return [
            s.qpos[self._angles],
            s.qvel[self._angular_velocities],
            s.xpos[self._trunk, Z],
            maths.flatten(s.xmat[self._spine, MAT_Z_ROW]),
            self._own_velocity(s),
            s.sensordata[self._inertial],
            s.sensordata[self._foot_forces],
            s.sensordata[self._touch],
            s.act,
        ]

    def _factors(self, s: Fields) -> list[Value]:
        """The factors of the reward, in pieces as `observe` gives them."""
        tall = maths.gaussian(s._stand_height - s.xpos[self._trunk, Z], s._stand_height)
        tilt = self._upright_cosine - s.xmat[self._spine, MAT_ZZ]
        unsupported = s._body_weight - maths.total(s.sensordata[self._touch])
        weight = np.maximum(s._body_weight, mujoco.mjMINVAL)  # it is zero without gravity
        on_feet = maths.linear(unsupported, weight, at_margin=0.9)
        return [tall, maths.linear(tilt, 1 + self._upright_cosine), on_feet[None]]

    def _own_velocity(self, s: Fields) -> Value:
        return maths.in_frame(s.sensordata[self._velocity], s.xmat[self._torso])


class Move(Stand):
    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        self._goal_speed = task._move_speed

    def _factors(self, s: Fields) -> list[Value]:
        speed = self._own_velocity(s)[0]
        excess = np.maximum(self._goal_speed - speed, speed - 2 * self._goal_speed)
        moving = (1 + 4 * maths.linear(excess, max(1.0, self._goal_speed))) / 5
        return [*super()._factors(s), moving[None]]


class Fetch(Stand):
    def __init__(self, task: Any, model: Any) -> None:
        super().__init__(task, model)
        head, ball = model.site("head"), model.geom("ball")
        self._head, self._head_body = head.id, int(head.bodyid[0])
        self._ball, self._ball_body = ball.id, int(ball.bodyid[0])
        self._target, self._floor = model.geom("target").id, model.geom("floor").id
        self._jaws = model.site("upper_bite").id, model.site("lower_bite").id
        self._tree_roots = model.body_rootid.tolist()

    def _senses(self, s: Fields) -> list[Value]:
        head, ball = s.site_xpos[self._head], s.geom_xpos[self._ball]
        vectors = [
            ball - head,
            self._velocity_at(s, ball, self._ball_body)
            - self._velocity_at(s, head, self._head_body),
            s.geom_xpos[self._target] - head,
        ]
        return [
            *super()._senses(s),
            maths.each_in_frame(np.array(vectors), s.site_xmat[self._head]),
        ]

    def _factors(self, s: Fields) -> list[Value]:
        ball, radius = s.geom_xpos[self._ball], s.geom_size[self._target, 0]
        to_mouth = sum(maths.length(ball - s.site_xpos[jaw]) for jaw in self._jaws) / 2
        to_target = maths.length(ball - s.geom_xpos[self._target])
        bitten = maths.reciprocal(to_mouth - s.site_size[self._jaws[0], 0], _BITE_MARGIN)
        # A ball that is nearly home need not be held.
        reached = np.where(to_target < 2 * radius, 1.0, (1 + 6 * bitten) / 7)
        fetched = (1 + maths.reciprocal(to_target - radius, s.geom_size[self._floor, 0])) / 2
        return [*super()._factors(s), reached[None], fetched[None]]

    def _velocity_at(self, s: Fields, point: Value, body: int) -> Value:
        """MuJoCo keeps a body's twist at the centre of mass of its whole tree."""
        arm = point - s.subtree_com[self._tree_roots[body]]
        return s.cvel[body, 3:] + maths.cross(s.cvel[body, :3], arm)
