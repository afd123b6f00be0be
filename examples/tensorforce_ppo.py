"""Tensorforce's PPO on cartpole-balance, over a batch. An argument sets the environment steps."""

import sys

import tensorflow as tf

# Tensorforce needs the optimizers that Keras has since renamed, and looks them up on import.
for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD"):
    setattr(tf.keras.optimizers, name, getattr(tf.keras.optimizers.legacy, name))

from tensorforce import Agent  # noqa: E402

from dmc2gym.integrations.tensorforce import Environment  # noqa: E402

STEPS = int(sys.argv[1]) if sys.argv[1:] else 400_000
FRAME_SKIP = 4
NUM_ENVS = 8

env = Environment("cartpole", "balance", frame_skip=FRAME_SKIP, seed=0)
agent = Agent.create(
    "ppo",
    environment=env,
    parallel_interactions=NUM_ENVS,
    batch_size=NUM_ENVS,
    multi_step=40,
    discount=0.95,
    advantage_processing="batch_normalization",
    baseline="auto",
    baseline_optimizer={"optimizer": "adam", "learning_rate": 5e-3, "multi_step": 60},
    config={"seed": 0},
)

steps = 0
while steps < STEPS:
    (running, states) = env.reset(num_parallel=NUM_ENVS)
    total = 0.0
    while len(running):
        stepped = running
        running, states, terminal, reward = env.execute(agent.act(states, parallel=stepped))
        agent.observe(terminal=terminal, reward=reward, parallel=stepped)
        total += reward.sum()
        steps += len(stepped) * FRAME_SKIP
    print(f"{steps} steps: return {total / NUM_ENVS:.0f}")
