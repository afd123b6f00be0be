"""RLtools' PPO on cartpole-balance. An argument sets the environment steps."""

import sys

import gymnasium
import numpy as np
from rltools import PPO

import dmc2gym

STEPS = int(sys.argv[1]) if sys.argv[1:] else 250_000
FRAME_SKIP = 4
NUM_ENVS = 8
STEPS_PER_ENV = 256


def make_env():
    return gymnasium.make("dmc2gym/cartpole-balance-v0", frame_skip=FRAME_SKIP)


def policy(observations):
    return np.array([state.action(obs) for obs in observations])


# The first run compiles this configuration, which needs a C++ compiler.
ppo = PPO(
    make_env,
    enable_evaluation=False,
    N_ENVIRONMENTS=NUM_ENVS,
    ON_POLICY_RUNNER_STEPS_PER_ENV=STEPS_PER_ENV,
    TOTAL_STEP_LIMIT=10**9,
)
state = ppo.State(0)
steps = 0
while steps < STEPS:
    state.step()
    steps += NUM_ENVS * STEPS_PER_ENV * FRAME_SKIP
    result = dmc2gym.evaluate(policy, "cartpole", "balance", frame_skip=FRAME_SKIP)
    print(f"{steps} steps: return {result.mean:.0f}")
