import numpy as np
import pytest
from tianshou.algorithm.algorithm_base import Policy
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import BaseVectorEnv

from dmc2gym.integrations import tianshou
from tests.frameworks.support import printed_returns, run_example, single_episode
from tests.support import assert_same

TASK = ("reacher", "easy")


class RandomPolicy(Policy):
    def forward(self, batch, state=None):
        return Batch(act=np.array([self.action_space.sample() for _ in range(len(batch))]))


def collect(envs, episodes):
    policy = RandomPolicy(action_space=envs.action_space[0], action_bound_method=None)
    collector = Collector(policy, envs, VectorReplayBuffer(300, len(envs)))
    return collector.collect(n_episode=episodes, reset_before_collect=True), collector.buffer


def test_the_collector_stores_each_envs_true_episode():
    envs = tianshou.make_vec(*TASK, 3, episode_length=10)
    assert isinstance(envs, BaseVectorEnv)
    envs.seed(5)
    statistics, buffer = collect(envs, episodes=4)  # so that one env goes on alone
    assert statistics.lens.tolist() == [10] * 4
    for env_id, own in enumerate(buffer.buffers):
        obs, rewards = single_episode(TASK, 5 + env_id, own.act[:10])
        assert_same(own.obs[:10], obs[:-1])
        assert_same(own.obs_next[:10], obs[1:])
        assert_same(own.rew[:10], rewards)
        assert own.truncated[:10].tolist() == [False] * 9 + [True]
    assert not buffer.terminated.any()
    envs.close()
    with pytest.raises(ValueError, match="closed"):
        envs.reset()


def test_dict_observations():
    envs = tianshou.make_vec(*TASK, 2, episode_length=3, obs_type="pixels+state", height=8, width=8)
    stored = collect(envs, episodes=2)[1].sample(0)[0]
    assert stored.obs.pixels.shape == (6, 3, 8, 8) and stored.obs.pixels.any()
    assert stored.obs_next.state.shape == (6, 6)


def test_the_example_trains(capsys):
    names = run_example("tianshou_ddpg.py", 8000)
    assert names["buffer"].truncated.sum() == 8 and not names["buffer"].terminated.any()
    moments = names["ddpg"].policy_optim.state_dict()["state"]
    assert all(each["step"] == 500 and each["exp_avg"].any() for each in moments.values())
    assert printed_returns(capsys)[0] > 50


def test_unknown_options_are_refused():
    with pytest.raises(ValueError, match="Unknown value of the task"):
        tianshou.make_vec("pendulum-swingup").reset(options={"speed": 1})
