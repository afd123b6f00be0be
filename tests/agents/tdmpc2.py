"""A short training that asks of an env all that TD-MPC2's does, with a linear model of the world.

It adds a task to dm_control's registry as that agent does, has its wrappers in their order, and
plans by MPPI after some episodes of random actions.
"""

import collections
import functools

import gymnasium
import numpy as np
from dm_control.rl import control
from dm_control.suite import cartpole
from dm_control.suite.wrappers import action_scale

EPISODE_STEPS = 30  # the agent counts them itself, and never sees the task's own end
HORIZON = 8


class Centring(cartpole.Balance):
    def get_reward(self, physics):
        return np.exp(-(physics.cart_position() ** 2) - physics.named.data.qvel["slider"][0] ** 2)


def centre(time_limit=10, random=None, environment_kwargs=None):
    """A task of the agent's own."""
    physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
    task = Centring(swing_up=False, sparse=False, random=random)
    return control.Environment(physics, task, time_limit=time_limit, **(environment_kwargs or {}))


class States(gymnasium.Env):
    def __init__(self, env):
        self.env = action_scale.Wrapper(env, minimum=-1.0, maximum=1.0)
        spec = self.env.action_spec()
        self.action_space = gymnasium.spaces.Box(-1, 1, spec.shape, spec.dtype.type)

    def reset(self):
        return self._flat(self.env.reset())

    def step(self, action):
        time_steps = [self.env.step(action.astype(self.action_space.dtype)) for _ in range(2)]
        return self._flat(time_steps[-1]), sum(each.reward for each in time_steps)

    def render(self, side):
        return self.env.physics.render(side, side, 0)

    def _flat(self, time_step):
        parts = [value.flatten() for value in time_step.observation.values()]
        return np.concatenate(parts, dtype=np.float32)


class Pixels(gymnasium.Wrapper):
    def reset(self):
        self.env.reset()
        self.frames = collections.deque(maxlen=3)
        return self._stack(copies=3)

    def step(self, action):
        _, reward = self.env.step(action)
        return self._stack(copies=1), reward

    def _stack(self, copies):
        self.frames += [np.moveaxis(self.env.render(64), -1, 0)] * copies
        return np.concatenate(self.frames)


def make_env(suite, domain, task, has_pixels):
    # The agent rebuilds both lists on the module, to take in its own tasks.
    suite.ALL_TASKS = suite.ALL_TASKS + suite._get_tasks("custom")
    suite.TASKS_BY_DOMAIN = suite._get_tasks_by_domain(suite.ALL_TASKS)
    if (domain, task) not in suite.ALL_TASKS:
        raise ValueError(f"{domain}-{task} is not listed.")
    env = States(suite.load(domain, task, task_kwargs={"random": 1}, visualize_reward=False))
    return Pixels(env) if has_pixels else env


def encode(obs):
    """A state as it is. Of a stack, where each frame's red lies from left to right."""
    if obs.ndim == 1:
        return obs
    redness = np.maximum(obs[0::3].astype(float) - obs[2::3], 0).sum(axis=1)
    return redness @ np.linspace(-1, 1, obs.shape[-1]) / redness.sum(axis=1)


def ridge(inputs, targets):
    return np.linalg.solve(inputs.T @ inputs + 1e-4 * np.eye(inputs.shape[1]), inputs.T @ targets)


class WorldModel:
    """The next latent is linear, and the reward quadratic, in the latent and the action."""

    def __init__(self, episodes):
        latents = np.array([[encode(obs) for obs in each["obs"]] for each in episodes])
        actions = np.concatenate([each["action"] for each in episodes])
        linear, quadratic = self._terms(np.concatenate(latents[:, :-1]), actions)
        self.dynamics = ridge(linear, np.concatenate(latents[:, 1:]))
        self.reward = ridge(quadratic, np.concatenate([each["reward"] for each in episodes]))

    def plan(self, obs, action_size, random):
        mean = np.zeros((HORIZON, 1, action_size))
        for spread in (0.6, 0.3, 0.1):
            plans = np.clip(random.normal(mean, spread, (HORIZON, 64, action_size)), -1, 1)
            latents, returns = np.tile(encode(obs), (64, 1)), 0
            for actions in plans:
                linear, quadratic = self._terms(latents, actions)
                latents, returns = linear @ self.dynamics, returns + quadratic @ self.reward
            weights = np.exp(10 * (returns - returns.max()))
            mean = np.average(plans, axis=1, weights=weights, keepdims=True)
        return mean[0, 0]

    def _terms(self, latents, actions):
        linear = np.column_stack([latents, actions, np.ones(len(latents))])
        return linear, np.einsum("ni,nj->nij", linear, linear).reshape(len(linear), -1)


def play(env, policy):
    episode = {"obs": [env.reset()], "action": [], "reward": []}
    for _ in range(EPISODE_STEPS):
        action = policy(episode["obs"][-1]).astype(np.float32)
        obs, reward = env.step(action)
        episode["obs"].append(obs)
        episode["action"].append(action)
        episode["reward"].append(reward)
    return episode


def train(env, random_episodes, planned_episodes):
    """Returns all the episodes."""
    random = np.random.default_rng(0)
    (size,) = env.action_space.shape
    episodes = [play(env, lambda _: random.uniform(-1, 1, size)) for _ in range(random_episodes)]
    for _ in range(planned_episodes):
        model = WorldModel(episodes)
        episodes.append(play(env, functools.partial(model.plan, action_size=size, random=random)))
    return episodes
