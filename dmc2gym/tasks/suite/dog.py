"""dog: stand, walk, trot, run, or fetch a ball.

Each reward is a product of factors, which a task can also add to its observation. So a subclass
extends `_observe_state` and `_reward_factors`, and leaves `observe` and `reward` alone.
"""

from types import MappingProxyType

import numpy as np

from dmc2gym.host.libraries import DmControlTask, MjModel, mujoco, suite
from dmc2gym.tasks import maths
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.entries import (
    MAT_Z_ROW,
    MAT_ZZ,
    X,
    Z,
    hinges,
    position_entries,
    sensor_entries,
    velocity_entries,
)
from dmc2gym.tasks.form import Form

_BITE_MARGIN = 2  # metres from the mouth to the ball


class Stand(Form):
    """The task stand, and the base of the others."""

    # The heights that the torso and the pelvis should keep, and the weight in newtons.
    reset_attributes = MappingProxyType({"_stand_height": (2,), "_body_weight": ()})

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        self._observe_reward_factors = task._observe_reward_factors
        self._upright_cosine = suite.dog._MIN_UPRIGHT_COSINE
        self._torso = model.body("torso").id
        self._torso_and_pelvis = np.array([self._torso, model.body("pelvis").id])
        self._spine = np.array([model.body(name).id for name in ("skull", "torso", "pelvis")])
        self._joint_angles = position_entries(model, *hinges(model))
        self._joint_velocities = velocity_entries(model, *hinges(model))
        self._velocity = sensor_entries(model, "torso_linvel")
        self._inertial = sensor_entries(model, "accelerometer", "velocimeter", "gyro")
        self._foot_forces = sensor_entries(model, "foot_L", "foot_R", "hand_L", "hand_R")
        self._touch = sensor_entries(model, "palm_L", "palm_R", "sole_L", "sole_R")

    def observe(self, fields: Fields) -> list[Value]:
        pieces = self._observe_state(fields)
        if self._observe_reward_factors:
            pieces += self._reward_factors(fields)  # reward_factors
        return pieces

    def reward(self, fields: Fields) -> Value:
        return maths.product(np.concatenate(self._reward_factors(fields)))

    def _observe_state(self, fields: Fields) -> list[Value]:
        return [
            fields.qpos[self._joint_angles],  # joint_angles
            fields.qvel[self._joint_velocities],  # joint_velocites, as dm_control spells it
            fields.xpos[self._torso_and_pelvis, Z],  # torso_pelvis_height
            maths.flatten(fields.xmat[self._spine, MAT_Z_ROW]),  # z_projection
            self._velocity_in_torso_frame(fields),  # torso_com_velocity
            fields.sensordata[self._inertial],  # inertial_sensors
            fields.sensordata[self._foot_forces],  # foot_forces
            fields.sensordata[self._touch],  # touch_sensors
            fields.act,  # actuator_state
        ]

    def _reward_factors(self, fields: Fields) -> list[Value]:
        """For a high torso and pelvis, a level spine, and feet that carry the body's weight."""
        missing_heights = fields._stand_height - fields.xpos[self._torso_and_pelvis, Z]
        tall = maths.gaussian(missing_heights, margin=fields._stand_height)

        tilts = self._upright_cosine - fields.xmat[self._spine, MAT_ZZ]
        upright = maths.linear(tilts, margin=1 + self._upright_cosine)

        unsupported_weight = fields._body_weight - maths.total(fields.sensordata[self._touch])
        weight = np.maximum(fields._body_weight, mujoco.mjMINVAL)  # it is zero without gravity
        on_feet = maths.linear(unsupported_weight, margin=weight, at_margin=0.9)
        return [tall, upright, on_feet[None]]

    def _velocity_in_torso_frame(self, fields: Fields) -> Value:
        return maths.in_frame(fields.sensordata[self._velocity], fields.xmat[self._torso])


class Move(Stand):
    """The tasks walk, trot and run."""

    never_negative = ("_move_speed",)

    def _reward_factors(self, fields: Fields) -> list[Value]:
        """Also for going forward at between the goal speed and twice that."""
        speed = self._velocity_in_torso_frame(fields)[X]
        goal_speed = fields._move_speed
        too_slow = goal_speed - speed
        too_fast = speed - 2 * goal_speed
        at_speed = maths.linear(np.maximum(too_slow, too_fast), margin=np.maximum(1.0, goal_speed))
        moving = (1 + 4 * at_speed) / 5
        return [*super()._reward_factors(fields), moving[None]]


class Fetch(Stand):
    """The task fetch."""

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        super().__init__(task, model)
        self._head = model.site("head").id
        self._head_body = int(model.site_bodyid[self._head])
        self._ball = model.geom("ball").id
        self._ball_body = int(model.geom_bodyid[self._ball])
        self._target = model.geom("target").id
        self._floor = model.geom("floor").id
        self._upper_jaw = model.site("upper_bite").id
        self._lower_jaw = model.site("lower_bite").id
        self._tree_roots = model.body_rootid.tolist()

    def _observe_state(self, fields: Fields) -> list[Value]:
        head = fields.site_xpos[self._head]
        ball = fields.geom_xpos[self._ball]
        head_velocity = self._velocity_at(fields, head, self._head_body)
        ball_velocity = self._velocity_at(fields, ball, self._ball_body)
        vectors = [
            ball - head,  # ball_state: its position
            ball_velocity - head_velocity,  # ball_state: its velocity
            fields.geom_xpos[self._target] - head,  # target_position
        ]
        in_head_frame = maths.each_in_frame(np.array(vectors), fields.site_xmat[self._head])
        return [*super()._observe_state(fields), in_head_frame]

    def _reward_factors(self, fields: Fields) -> list[Value]:
        """Also for having the mouth at the ball, and the ball at the target."""
        ball = fields.geom_xpos[self._ball]
        to_target = maths.length(ball - fields.geom_xpos[self._target])
        target_radius = fields.geom_size[self._target, 0]

        to_upper_jaw = maths.length(ball - fields.site_xpos[self._upper_jaw])
        to_lower_jaw = maths.length(ball - fields.site_xpos[self._lower_jaw])
        to_mouth = (to_upper_jaw + to_lower_jaw) / 2
        bite_radius = fields.site_size[self._upper_jaw, 0]
        in_mouth = maths.reciprocal(to_mouth - bite_radius, margin=_BITE_MARGIN)
        # The dog may let go of a ball that is nearly at the target.
        reached = np.where(to_target < 2 * target_radius, 1.0, (1 + 6 * in_mouth) / 7)

        floor_size = fields.geom_size[self._floor, 0]
        at_target = maths.reciprocal(to_target - target_radius, margin=floor_size)
        fetched = (1 + at_target) / 2
        return [*super()._reward_factors(fields), reached[None], fetched[None]]

    def _velocity_at(self, fields: Fields, point: Value, body: int) -> Value:
        """The velocity of a point that moves with `body`, in the world's coordinates."""
        # MuJoCo keeps a body's velocity as seen at the centre of mass of its whole tree.
        angular = fields.cvel[body, :3]
        linear = fields.cvel[body, 3:]
        lever = point - fields.subtree_com[self._tree_roots[body]]
        return linear + maths.cross(angular, lever)
