"""Steering the own state of a task that is written once."""

import numpy as np
import pytest

import dmc2gym
from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording
from tests.envs.steered_tasks import force_off_the_fast_path
from tests.support import EXACT, assert_close, random_controls
from tests.tasks.written import Commanded, CommandedByHand

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")]


@pytest.fixture(autouse=True)
def _registered():
    dmc2gym.register_task("walker", "commanded", base="walker-walk", batched=Commanded)


@pytest.mark.parametrize("is_batched", [True, False])
def test_a_command_acts_as_one_given_by_hand(is_batched, monkeypatch):
    if not is_batched:
        force_off_the_fast_path(monkeypatch)
    envs = dmc2gym.make_vec("walker-commanded", num_envs=2, **EXACT)
    assert envs.is_batched == is_batched
    references = [CommandedByHand(seed) for seed in range(2)]
    obs, _ = envs.reset(seed=0, options={"speed": [0.5, 1.5]})
    for row, (env, speed) in enumerate(zip(references, [0.5, 1.5], strict=True)):
        assert_close(obs[row], [*env.reset()[0][:-1], speed])
        env.speed = speed

    for step, actions in enumerate(random_controls(references[0].env, 5, 2)):
        if step == 2:
            envs.set_attr("speed", [-1, 0])
            references[0].speed, references[1].speed = -1, 0
        obs, rewards, *_ = envs.step(actions)
        expected = [env.step(action) for env, action in zip(references, actions, strict=True)]
        assert_close(obs, [each[0] for each in expected])
        assert_close(rewards, [each[1] for each in expected])
        assert_close(envs.read("x"), [each[3]["x"] for each in expected])
    assert envs.get_attr("speed") == tuple(env.speed for env in references)


class Still:
    def act(self, obs):
        return np.zeros((len(obs), 6))

    def observe(self, transition):
        pass


def test_a_dataset_verifies_under_commands_and_draws(tmp_path):
    config = LoopConfig(
        "walker-commanded", total_steps=24, num_envs=2, options={"episode_length": 6}
    )
    with Recording(Loop(config, Still()), tmp_path / "data") as loop:
        while not loop.step():
            loop.envs.set_attr("speed", [0.25, loop.envs.get_attr("speed")[1]])
    dataset = Dataset(tmp_path / "data")
    assert dataset[0].observations[2, -1] == 0.25
    dataset.verify()
