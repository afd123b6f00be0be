"""Stable-Baselines3's PPO on cartpole-balance. An argument sets the environment steps."""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from dmc2gym.integrations import sb3

STEPS = int(sys.argv[1]) if sys.argv[1:] else 320_000
FRAME_SKIP = 4

torch.set_num_threads(1)  # the networks are too small to gain from more
envs = sb3.make_vec("cartpole", "balance", num_envs=16, frame_skip=FRAME_SKIP)
test_envs = sb3.make_vec("cartpole", "balance", num_envs=10, frame_skip=FRAME_SKIP, seed=1000)
model = PPO("MlpPolicy", envs, n_steps=128, batch_size=256, gamma=0.98, learning_rate=1e-3, seed=0)

while model.num_timesteps * FRAME_SKIP < STEPS:
    model.learn(4096, reset_num_timesteps=False)
    mean, _ = evaluate_policy(model, test_envs)
    print(f"{model.num_timesteps * FRAME_SKIP} steps: return {mean:.0f}")
