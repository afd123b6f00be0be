"""Tensorforce's PPO on cartpole-balance. An argument sets the environment steps."""

import sys

import tensorflow as tf

# Tensorforce needs the optimizers that Keras has since renamed, and looks them up on import.
for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "RMSprop", "SGD"):
    setattr(tf.keras.optimizers, name, getattr(tf.keras.optimizers.legacy, name))

from tensorforce import Agent  # noqa: E402

from dmc2gym.integrations.tensorforce import Environment  # noqa: E402

STEPS = int(sys.argv[1]) if sys.argv[1:] else 200_000
FRAME_SKIP = 4

env = Environment("cartpole", "balance", frame_skip=FRAME_SKIP, seed=0)
agent = Agent.create(
    "ppo",
    environment=env,
    batch_size=2,
    learning_rate=5e-4,
    discount=0.95,
    baseline="auto",
    baseline_optimizer={"optimizer": "adam", "learning_rate": 3e-3, "multi_step": 20},
    predict_terminal_values=True,
    config={"seed": 0},
)

steps = 0
while steps < STEPS:
    state, terminal, episode_return = env.reset(), 0, 0.0
    while not terminal:
        state, terminal, reward = env.execute(agent.act(state))
        agent.observe(terminal=terminal, reward=reward)
        episode_return += reward
        steps += FRAME_SKIP
    print(f"{steps} steps: return {episode_return:.0f}")
