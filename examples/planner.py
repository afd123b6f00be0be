"""Swing four cartpoles up by trying plans out on copies of them. No learning is involved.

One batch simulates the plans of all four envs at once.
"""

import numpy as np

import dmc2gym

ENVS = 4
PLANS = 48  # for each env
HORIZON = 12
OPTIONS = {"domain_name": "cartpole", "task_name": "swingup", "frame_skip": 10}

envs = dmc2gym.make_vec(**OPTIONS, num_envs=ENVS)
futures = dmc2gym.make_vec(**OPTIONS, num_envs=ENVS * PLANS, episode_length=None)
env_of_future = np.repeat(np.arange(ENVS), PLANS)
random = np.random.default_rng(0)

envs.reset(seed=0)
best = np.zeros((HORIZON, ENVS))
episode_returns = np.zeros(ENVS)
for _ in range(envs.spec.max_episode_steps):
    # Vary each env's best plan so far, some a little and some a lot. The first stays as it is.
    spread = np.linspace(0, 1, PLANS) ** 2
    plans = np.clip(best[..., None] + spread * random.normal(size=(HORIZON, ENVS, PLANS)), -1, 1)
    futures.restore(envs.snapshot()[env_of_future])
    returns = sum(futures.step(actions.reshape(-1, 1))[1] for actions in plans)
    best = plans[:, np.arange(ENVS), returns.reshape(ENVS, PLANS).argmax(axis=1)]

    episode_returns += envs.step(best[0, :, None])[1]
    best = np.vstack([best[1:], np.zeros(ENVS)])

cosines = np.cos(envs.read("qpos")[:, 1])
print(f"Returns: {episode_returns.round()}")
print(f"Cosines of the poles' angles from upright: {cosines.round(3)}")
