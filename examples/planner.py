"""Swing the cartpole up by trying plans out on copies of the env. No learning is involved."""

import numpy as np

import dmc2gym

PLANS = 48
HORIZON = 12
NOISE = 0.5
OPTIONS = {"domain_name": "cartpole", "task_name": "swingup", "frame_skip": 10}

env = dmc2gym.make(**OPTIONS, seed=0)
futures = dmc2gym.make_vec(**OPTIONS, num_envs=PLANS, episode_length=None)
random = np.random.default_rng(0)

env.reset()
best = np.zeros((HORIZON, 1))
episode_return = 0.0
done = False
while not done:
    # Vary the best plan so far, some a little and some a lot. The first stays as it is.
    spread = np.linspace(0, 1, PLANS)[:, None] ** 2 * 2 * NOISE
    plans = np.clip(best[:, None] + spread * random.normal(size=(HORIZON, PLANS, 1)), -1, 1)
    futures.restore(env.snapshot())
    returns = sum(futures.step(actions)[1] for actions in plans)
    best = plans[:, returns.argmax()]

    obs, reward, done, _ = env.step(best[0])
    episode_return += reward
    best = np.append(best[1:], [[0.0]], axis=0)

print(f"Return: {episode_return:.0f}")
print(f"Cosine of the pole's angle from upright: {obs[1]:.3f}")
