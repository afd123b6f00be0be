"""What the manual says of TD-MPC2 holds on the versions that run this."""

import copy

import numpy as np
import pytest
from dm_control import suite as dm_suite
from dm_control.suite import cartpole

from dmc2gym import suite
from tests.agents import tdmpc2
from tests.support import psnr


@pytest.fixture(autouse=True)
def _with_the_agents_own_task(monkeypatch):
    monkeypatch.setattr(cartpole, "SUITE", copy.deepcopy(cartpole.SUITE))
    cartpole.SUITE.add("custom")(tdmpc2.centre)
    for module in (suite, dm_suite):  # so that the agent's assignments are undone
        for name in ("ALL_TASKS", "TASKS_BY_DOMAIN"):
            monkeypatch.setitem(vars(module), name, getattr(module, name))


def on_dm_control(episodes, task, has_pixels):
    """The same actions again."""
    env = tdmpc2.make_env(dm_suite, "cartpole", task, has_pixels)
    actions = iter(np.concatenate([episode["action"] for episode in episodes]))
    return [tdmpc2.play(env, lambda _: next(actions)) for _ in episodes]


def column(episodes, name):
    return np.array([episode[name] for episode in episodes])


@pytest.mark.filterwarnings("ignore:.*own Python methods")
@pytest.mark.parametrize("task", ["balance", "centre"])
def test_it_learns_from_states_that_are_dm_controls(task):
    episodes = tdmpc2.train(tdmpc2.make_env(suite, "cartpole", task, has_pixels=False), 4, 2)
    returns = column(episodes, "reward").sum(axis=1)
    assert returns[-1] > returns[:4].max()

    expected = on_dm_control(episodes, task, has_pixels=False)
    assert column(episodes, "obs").dtype == np.float32
    np.testing.assert_allclose(column(episodes, "obs"), column(expected, "obs"), 1e-7, 1e-9)
    np.testing.assert_allclose(column(episodes, "reward"), column(expected, "reward"), 0, 1e-9)


@pytest.mark.slow
@pytest.mark.gl
def test_it_plans_from_frames_that_are_close_to_dm_controls():
    env = tdmpc2.make_env(suite, "cartpole", "balance", has_pixels=True)
    episodes = tdmpc2.train(env, 1, 1)
    assert env.env.env.physics._contexts is None

    expected = on_dm_control(episodes, "balance", has_pixels=True)
    assert psnr(column(episodes, "obs"), column(expected, "obs")) > 42
    np.testing.assert_allclose(column(episodes, "reward"), column(expected, "reward"), 0, 1e-9)
