"""A form's infos reach the frameworks that are built on PyTorch."""

import numpy as np
import pytest
from torchrl.envs import check_env_specs

import dmc2gym
from dmc2gym.integrations import sb3, tianshou, torch, torchrl
from tests.tasks.written import Wandering, register

ACTIONS = np.full((2, 1), 0.5, np.float32)


@pytest.fixture
def name():
    return register(Wandering)


@pytest.fixture
def goals(name):
    """Those of the reset, of the episodes' only step, and of the next reset."""
    envs = dmc2gym.make_vec(name, num_envs=2, episode_length=1)
    infos = [envs.reset(seed=0)[-1], envs.step(ACTIONS)[-1], envs.step(ACTIONS)[-1]]
    return [each["goal"] for each in infos]


def assert_goals(found, goals):
    np.testing.assert_allclose([np.asarray(each) for each in found], goals, rtol=1e-6)


def test_torch(name, goals):
    envs = torch.make_vec(name, num_envs=2, episode_length=1)
    first = envs.reset(seed=0)[-1]
    info = envs.step(ACTIONS)[-1]
    assert_goals([first["goal"], info["final_info"]["goal"], info["goal"]], goals)


def test_sb3(name, goals):
    envs = sb3.make_vec(name, num_envs=2, episode_length=1)
    envs.seed(0)
    envs.reset()
    first = [each["goal"] for each in envs.reset_infos]
    last = [each["goal"] for each in envs.step(ACTIONS)[-1]]
    assert_goals([first, last, [each["goal"] for each in envs.reset_infos]], goals)


def test_tianshou(name, goals):
    envs = tianshou.make_vec(name, num_envs=2, episode_length=1)
    envs.seed(0)
    infos = [envs.reset()[-1], envs.step(ACTIONS[::-1], [1, 0])[-1][::-1], envs.reset()[-1]]
    assert_goals([[each["goal"] for each in of_envs] for of_envs in infos], goals)


def test_torchrl(name, goals):
    envs = torchrl.make_vec(name, num_envs=2, episode_length=1)
    check_env_specs(envs)
    envs.set_seed(0)
    first = envs.reset()
    first["action"] = envs.action_spec.zero() + 0.5
    steps = [first, envs.step(first)["next"], envs.reset()]
    assert_goals([each["info", "goal"] for each in steps], goals)
