"""A loop whose envs are steered: its agent, its checkpoints and its dataset all follow."""

import warnings

import numpy as np
import pytest

from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording
from dmc2gym.variations import Colors, Dynamics
from tests.envs import steered_tasks
from tests.support import assert_same

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")]


class Agent:
    def __init__(self):
        self.seen = []

    def act(self, obs):
        state = obs["state"] if isinstance(obs, dict) else obs
        return np.tanh(state.sum(axis=1, keepdims=True))

    def observe(self, transition):
        self.seen.append(transition[:4])


def steer(loop):
    """Something else after each step."""
    envs = loop.envs
    step = loop.state.agent_steps // 2
    if step == 2:
        envs.set_attr("weight", [3, 4])
    elif step == 3:
        states = envs.read("state")
        states[0] = [0.3, 0.2, 0.1, 0]  # the other env is given the state that it has
        envs.set_state(states)
        envs.set_attr("goal", 0.5)
    elif step == 6:  # between episodes
        envs.set_attr("goal", [0.1, 0.2])
        envs.set_state(np.eye(2, 4))
    elif step == 8:
        envs.set_attr("variations", [Dynamics(body_mass=(2, 3)), Colors()])


def run(loop, steps=100):
    for _ in range(steps):
        if loop.step():
            break
        steer(loop)


def config_for(path, **options):
    name, _ = steered_tasks.register(path)
    options = {"episode_length": 6, "frame_stack": 2, **options}
    return LoopConfig(name, total_steps=48, num_envs=2, options=options)


@pytest.mark.parametrize("path", steered_tasks.PATHS[:2])
def test_a_steered_run_resumes_and_its_dataset_verifies(path, tmp_path):
    config = config_for(path, obs_type="pixels+state", height=12, width=12, renderer="builtin")
    whole = Agent()
    with Recording(Loop(config, whole), tmp_path / "whole") as loop:
        run(loop)
    assert_same(whole.seen[6][0]["state"][:, 0], np.float32([1, 0]))
    dataset = Dataset(tmp_path / "whole")
    assert len(dataset) == 8
    dataset.verify()

    for steps in (3, 9, 13):
        with Recording(Loop(config, Agent()), tmp_path / f"cut{steps}") as loop:
            run(loop, steps)
            loop.save(tmp_path / "checkpoint.npz")
        resumed = Agent()
        with Recording(Loop(config, resumed), tmp_path / f"cut{steps}") as loop:
            loop.load(tmp_path / "checkpoint.npz")
            run(loop)
        assert_same(resumed.seen, whole.seen[steps:])
    Dataset(tmp_path / "cut3").verify()

    smaller = dataset.convert(tmp_path / "smaller", height=8, width=8)
    smaller.verify()
    for converted, original in zip(smaller, dataset, strict=True):
        assert np.allclose(converted.rewards, original.rewards)


def test_verifying_notices_a_value_that_was_not_noted(tmp_path):
    with Recording(Loop(config_for("fast"), Agent()), tmp_path / "unseen") as loop:
        loop.envs.set_attr("weight", 3)
        loop.step()
        loop.envs._engine.simulator.write({"task/weight": np.full(2, 4.0)}, slice(None), None)
        while not loop.step():
            pass
    with pytest.raises(ValueError, match="reward of step 1"):
        Dataset(tmp_path / "unseen").verify()


@pytest.mark.parametrize("variations", [None, Dynamics(body_mass=(1, 2))])
def test_a_reset_or_a_restore_begins_another_episode(variations, tmp_path):
    agent = Agent()
    config = config_for("fast", variations=variations)
    with (
        Recording(Loop(config, agent), tmp_path / "data") as loop,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        obs, _ = loop.envs.reset(options={"goal": [0.25, 0.5]})
        loop.step()
        assert_same(agent.seen[0][0], obs)
        early = loop.envs.snapshot()
        for _ in range(3):
            loop.step()
        loop.envs.restore(early, mask=[True, False])
        loop.step()
        assert loop.state.episode_lengths.tolist() == [1, 5]
        while not loop.step():
            pass
    dataset = Dataset(tmp_path / "data")
    dataset.verify()
    is_left_out = any("isn't recorded" in str(each.message) for each in caught)
    assert is_left_out == (variations is not None)
    assert sorted(map(len, dataset)) == ([6] * 5 if is_left_out else [5] + [6] * 6)
