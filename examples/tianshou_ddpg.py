"""Tianshou's DDPG on cartpole-balance. An argument sets the environment steps."""

import sys

import torch
from tianshou.algorithm import DDPG
from tianshou.algorithm.modelfree.ddpg import ContinuousDeterministicPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.exploration import GaussianNoise
from tianshou.utils.net.common import Net
from tianshou.utils.net.continuous import ContinuousActorDeterministic, ContinuousCritic
from tianshou.utils.torch_utils import policy_within_training_step

from dmc2gym.integrations import tianshou

STEPS = int(sys.argv[1]) if sys.argv[1:] else 120_000
FRAME_SKIP = 4
NUM_ENVS = 8

torch.manual_seed(0)
torch.set_num_threads(1)  # the networks are too small to gain from more
envs = tianshou.make_vec("cartpole", "balance", NUM_ENVS, frame_skip=FRAME_SKIP, seed=0)
test_envs = tianshou.make_vec("cartpole", "balance", 10, frame_skip=FRAME_SKIP, seed=1000)

actor_net = Net(state_shape=5, hidden_sizes=[64, 64])
critic_net = Net(state_shape=5, action_shape=1, hidden_sizes=[64, 64], concat=True)
policy = ContinuousDeterministicPolicy(
    actor=ContinuousActorDeterministic(preprocess_net=actor_net, action_shape=1),
    exploration_noise=GaussianNoise(sigma=0.3),
    action_space=envs.action_space[0],
)
ddpg = DDPG(
    policy=policy,
    policy_optim=AdamOptimizerFactory(lr=3e-4),
    critic=ContinuousCritic(preprocess_net=critic_net),
    critic_optim=AdamOptimizerFactory(lr=1e-3),
    tau=0.02,
    gamma=0.97,
    n_step_return_horizon=3,
)
buffer = VectorReplayBuffer(100_000, NUM_ENVS)
collector = Collector(ddpg, envs, buffer, exploration_noise=True)
tester = Collector(ddpg, test_envs)

collector.reset()
while collector.collect_step * FRAME_SKIP < STEPS:
    with policy_within_training_step(policy):
        for _ in range(50):
            collector.collect(n_step=5 * NUM_ENVS)
            for _ in range(10):
                ddpg.update(buffer, sample_size=128)
    returns = tester.collect(n_episode=10, reset_before_collect=True).returns
    print(f"{collector.collect_step * FRAME_SKIP} steps: return {returns.mean():.0f}")
