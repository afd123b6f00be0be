"""A task with a goal, on each of the simulators, and the same in plain dm_control."""

import warnings

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import cartpole

import dmc2gym
from dmc2gym.batched import BatchedTask
from dmc2gym.sim.forms import fast_path
from tests.support import EXACT

PATHS = ["fast", *(pytest.param(path, marks=pytest.mark.slow) for path in ("serial", "workers"))]


class Goal(cartpole.Balance):
    weight = 2.0

    def __init__(self, random):
        super().__init__(True, False, random)
        self.goal = 0.0

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = self.random.uniform(-1, 1)
        self.gains = self.random.uniform(size=2)

    def get_observation(self, physics):
        return super().get_observation(physics) | {"goal": np.array([self.goal])}

    def get_reward(self, physics):
        qpos = physics.data.qpos
        return self.gains[1] * qpos[1] - self.weight * self.gains[0] * abs(qpos[0] - self.goal)


class BatchedGoal(BatchedTask):
    def observe(self, fields):
        return [*super().observe(fields), fields.goal[None]]

    def reward(self, fields):
        qpos, gains = fields.qpos, fields.gains
        return gains[1] * qpos[1] - fields.weight * gains[0] * abs(qpos[0] - fields.goal)


def load(random=None):
    physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
    return control.Environment(physics, Goal(random))


def register(path):
    """Return the task's name, and the options that put it on that path."""
    form = BatchedGoal if path == "fast" else None
    dmc2gym.register_task("cartpole", "goal", load, batched=form, replace=True)
    return "cartpole-goal", {"num_workers": 2} if path == "workers" else {}


def make(path, num_envs=3, maker=dmc2gym.make_vec, **options):
    name, of_path = register(path)
    with warnings.catch_warnings():
        warnings.simplefilter("error" if path == "fast" else "ignore", dmc2gym.SlowPathWarning)
        envs = maker(name, num_envs=num_envs, **EXACT | of_path | options)
    assert envs.is_batched == (path == "fast")
    return envs


def force_off_the_fast_path(monkeypatch):
    monkeypatch.setattr(fast_path, "batched_form", lambda task, env: fast_path.Refusal("of a test"))


def play(envs, steps=4):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *envs.action_space.shape))
    return [envs.step(each)[:4] for each in actions]
