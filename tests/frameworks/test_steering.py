"""Each adapter's own way to set an attribute steers the batch underneath."""

import numpy as np
import pytest
import torch

from dmc2gym.integrations import sb3, tianshou
from dmc2gym.integrations.torch import make_vec
from dmc2gym.variations import Dynamics
from tests.envs.steered_tasks import register
from tests.frameworks.support import run_example
from tests.support import assert_same


def test_stable_baselines3():
    envs = sb3.make_vec(register("fast")[0], num_envs=3)
    envs.set_options({"goal": 0.5})
    assert envs.reset()[:, -1].tolist() == [0.5] * 3
    envs.set_attr("gains", [1, 0])
    envs.set_attr("weight", 0, indices=[2, 0])
    assert envs.get_attr("weight") == [0, 2, 0] and envs.get_attr("weight", 1) == [2]
    assert (envs.step(np.zeros((3, 1)))[1] == 0).tolist() == [True, False, True]
    envs.set_attr("variations", Dynamics(body_mass=2.0), indices=1)
    envs.reset()
    assert envs.batch.read("body_mass")[:, 1].tolist() == [1, 2, 1]
    assert envs.has_attr("goal") and not envs.has_attr("gaol")
    with pytest.raises(AttributeError, match="Did you mean 'goal'"):
        envs.set_attr("gaol", 1)


def test_tianshou():
    envs = tianshou.make_vec(register("fast")[0], num_envs=3)
    envs.reset()
    obs, _ = envs.reset([2, 0], options={"goal": 0.5})
    assert obs[:, -1].tolist() == [0.5, 0.5] and envs.get_env_attr("goal", 1) != [0.5]
    envs.set_env_attr("gains", [0, 0], id=1)
    assert (envs.step(np.zeros((3, 1)))[1] == 0).tolist() == [False, True, False]


def test_pytorch():
    with make_vec(register("fast")[0], num_envs=2) as envs:
        first, _ = envs.reset(seed=0, options={"goal": torch.tensor([0.25, 0.5])})
        start = envs.snapshot()
        envs.set_attr("goal", torch.ones(2))
        assert envs.get_attr("goal") == (1, 1)
        obs = envs.set_state(torch.eye(2, 4), mask=torch.tensor([True, False]))
        assert obs[:, 0].tolist() == [1, first[1, 0]]
        assert_same(envs.read("xpos").numpy(), envs.batch.read("xpos"))
        obs = envs.restore(start[torch.tensor([1, 1])], mask=torch.tensor([True, False]))
        assert torch.equal(obs[0], first[1]) and envs.read("goal").tolist() == [0.5, 1]


def test_the_commanded_walker_trains_under_its_first_commands(capsys):
    names = run_example("commanded_walker.py", 20_000)
    speeds = names["envs"].read("speed")
    assert names["envs"].is_batched and 0 < speeds.min() < speeds.max() <= names["fastest"]
    assert (names["log_std"] != -0.7).all()
    assert capsys.readouterr().out.count("Commanded") == 4
