"""Tasks that are written once, and the same ones by hand on plain dm_control."""

import numpy as np
from dm_control import suite
from dm_control.utils import rewards

import dmc2gym
from dmc2gym.batched import BatchedTask, length, tolerance
from dmc2gym.common import draws

PERIOD = 4  # control steps between two commands
LOWEST = 0.9  # metres


class Commanded(BatchedTask):
    def reset(self, physics, random):
        return {"speed": random.uniform(0, 8), "left": PERIOD}

    def update(self, fields, random):
        due = fields.left <= 1
        return {
            "speed": np.where(due, random.uniform(0, 8), fields.speed),
            "left": np.where(due, PERIOD, fields.left - 1),
        }

    def observe(self, fields):
        return [*super().observe(fields), fields.speed[None]]

    def reward(self, fields):
        error = fields.named.data.sensordata["torso_subtreelinvel"][0] - fields.speed
        return tolerance(error, (-0.2, 0.2), margin=2)

    def terminated(self, fields):
        return fields.named.data.xpos["torso", "z"] < LOWEST

    def info(self, fields):
        return {
            "x": fields.named.data.xpos["torso", "x"],
            "on_floor": fields.touching(["left_foot", "right_foot"], "floor"),
            "effort": fields.actuator_force,
        }


class CommandedByHand:
    """`Commanded` without any of the package, but for the hash that turns a key into a draw."""

    def __init__(self, seed):
        self.env = suite.load("walker", "walk", {"random": seed})
        self.physics = self.env.physics

    def reset(self):
        time_step = self.env.reset()
        self.speed = self.env.task.random.uniform(0, 8)
        self.key = self.env.task.random.randint(2**52, dtype=np.int64)
        self.steps = 0
        return self._observe(time_step), self._info()

    def step(self, action):
        time_step = self.env.step(action)
        error = self.physics.horizontal_velocity() - self.speed
        reward = rewards.tolerance(error, (-0.2, 0.2), margin=2)
        if self.steps % PERIOD == PERIOD - 1:
            key = np.array([self.key + self.steps], np.uint64)
            self.speed = 8 * draws.uniform(draws.branch(draws.branch(key, 0), 0)).item()
        self.steps += 1
        return self._observe(time_step), reward, self.physics.torso_height() < LOWEST, self._info()

    def _observe(self, time_step):
        return np.concatenate([*time_step.observation.values(), self.speed], axis=None)

    def _info(self):
        physics = self.physics
        ids = [(contact.geom1, contact.geom2) for contact in physics.data.contact]
        pairs = [{physics.model.id2name(geom, "geom") for geom in pair} for pair in ids]
        return {
            "x": physics.named.data.xpos["torso", "x"],
            "on_floor": {"left_foot", "floor"} in pairs or {"right_foot", "floor"} in pairs,
            "effort": physics.data.actuator_force.copy(),
        }


class Wandering(BatchedTask):
    """On a cheap body, with every kind of own state, of draw and of info."""

    def reset(self, physics, random):
        physics.data.qvel[:] = random.normal(size=2)
        cart = physics.named.data.xpos["cart", ["x", "z"]]
        return {"goal": cart + 0.1, "trail": np.zeros((2, 2)), "was_near": False, "die": 0}

    def update(self, fields, random):
        step = random.normal([0.0, 0.01], 0.01 * (1 + fields.die), size=2)
        return {
            "goal": fields.goal + step,
            "trail": np.stack([fields.goal, fields.trail[0]]),
            "was_near": fields.was_near | (self._distance(fields) < 0.12),
            "die": random.randint(1, 7),
        }

    def observe(self, fields):
        return {**super().observe(fields), "trail": fields.trail, "die": fields.die}

    def reward(self, fields):
        return super().reward(fields) * ~fields.was_near - self._distance(fields)

    def terminated(self, fields):
        return super().terminated(fields) | ((fields.die == 6) & (fields.time > 0.05))

    def info(self, fields):
        return {"goal": fields.goal, "was_near": fields.was_near, "version": 2}

    def _distance(self, fields):
        return length(fields.named.data.xpos["cart", ["x", "z"]] - fields.goal)


def register(form, base="cartpole-swingup"):
    """Return its name."""
    dmc2gym.register_task("own", form.__name__.lower(), base=base, batched=form, replace=True)
    return f"own-{form.__name__.lower()}"


def commanded():
    return register(Commanded, "walker-walk")
