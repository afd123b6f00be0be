"""A short training that asks of an env all that DrQ-v2's does, with a linear critic for a learner.

It has that agent's wrappers in their order, a buffer that holds each value to its spec, and forked
workers that seed themselves as its data loader's do.
"""

import collections
import multiprocessing
import random

import numpy as np
from dm_control.suite.wrappers import action_scale, pixels
from dm_env import specs

DISCOUNT = 0.9
LOOKAHEAD = 3  # steps in a return
SHIFT = 4  # pixels
CANDIDATES = np.linspace(-1, 1, 5)


class Wrapper:
    def __init__(self, env):
        self.env = env

    def __getattr__(self, name):
        return getattr(self.env, name)


class Float32Actions(Wrapper):
    def action_spec(self):
        return self.env.action_spec().replace(dtype=np.float32)

    def step(self, action):
        return self.env.step(action.astype(self.env.action_spec().dtype))


class RepeatTwice(Wrapper):
    def step(self, action):
        first, second = self.env.step(action), self.env.step(action)
        return second._replace(
            reward=first.reward + first.discount * second.reward,
            discount=first.discount * second.discount,
        )


class StackOfThree(Wrapper):
    def observation_spec(self):
        height, width, channels = self.env.observation_spec()["pixels"].shape
        return specs.Array((3 * channels, height, width), np.uint8)

    def reset(self):
        self.frames = collections.deque(maxlen=3)
        return self._stacked(self.env.reset(), copies=3)

    def step(self, action):
        return self._stacked(self.env.step(action), copies=1)

    def _stacked(self, time_step, copies):
        self.frames += [np.moveaxis(time_step.observation["pixels"], -1, 0)] * copies
        return time_step._replace(observation=np.concatenate(self.frames))


def wrap_actions(env, bound):
    """The agent's `bound` is 1.0."""
    return action_scale.Wrapper(RepeatTwice(Float32Actions(env)), minimum=-bound, maximum=bound)


def wrap(env, bound):
    size = {"height": 84, "width": 84, "camera_id": 0}
    return StackOfThree(pixels.Wrapper(wrap_actions(env, bound), render_kwargs=size))


def store(episode, env, time_step, action):
    """Append a step to `episode`, a list for each field."""
    fields = {
        "observation": (time_step.observation, env.observation_spec()),
        "action": (action, env.action_spec()),
        "reward": (time_step.reward or 0.0, specs.Array((1,), np.float32)),
        "discount": (time_step.discount or 1.0, specs.Array((1,), np.float32)),
    }
    for name, (value, spec) in fields.items():
        if np.isscalar(value):
            value = np.full(spec.shape, value, spec.dtype)
        if (value.shape, value.dtype) != (spec.shape, spec.dtype):
            raise TypeError(f"The {name} is {value.dtype}{value.shape}, but its spec is {spec}.")
        episode[name].append(value)


def seed_worker(number, convert):
    """The agent gives the seed as it is, a NumPy integer."""
    seed = np.random.get_state()[1][0] + number
    np.random.seed(seed)
    random.seed(convert(seed))


def sample(number, convert, folder, size=64):
    """What a worker does: transitions of several steps, from the episodes on disk."""
    seed_worker(number, convert)
    episodes = [dict(np.load(path)) for path in sorted(folder.glob("*.npz"))]
    transitions = []
    for episode in random.choices(episodes, k=size):
        start = np.random.randint(len(episode["action"]) - LOOKAHEAD)
        steps = slice(start + 1, start + 1 + LOOKAHEAD)
        weights = np.cumprod([1, *(DISCOUNT * episode["discount"][steps, 0])])
        before, after = episode["observation"][[start, start + LOOKAHEAD]]
        reward = weights[:-1] @ episode["reward"][steps, 0]
        action = episode["action"][start + 1]
        transitions.append((encode(shift(before)), action, reward, weights[-1], encode(after)))
    return transitions


def in_a_fork(function, *arguments):
    """Of this process, whose env has stepped and drawn."""
    with multiprocessing.get_context("fork").Pool(1) as worker:
        return worker.apply(function, arguments)


def shift(stack):
    return np.roll(stack, np.random.randint(-SHIFT, SHIFT + 1, 2), axis=(1, 2))


def encode(stack):
    """The mean of each of 7 by 7 cells, in each frame."""
    return stack.reshape(3, 3, 7, 12, 7, 12).mean(axis=(1, 3, 5)).ravel() / 255


class Critic:
    """Of an action with one entry."""

    def __init__(self):
        self.weights = np.zeros((2, 3 * 7 * 7))

    def values(self, features, actions):
        level, slope = self.weights @ features
        return level + slope * actions

    def act(self, stack):
        best = CANDIDATES[self.values(encode(stack), CANDIDATES).argmax()]
        return np.clip(best + np.random.normal(0, 0.5, 1), -1, 1).astype(np.float32)

    def update(self, features, action, reward, discount, next_features):
        """Returns the size of the error that it learned from."""
        target = reward + discount * self.values(next_features, CANDIDATES).max()
        error = target - self.values(features, action.item())
        gradient = np.outer([1, action.item()], features)
        self.weights += 0.1 * error * gradient / np.sum(gradient**2)
        return abs(error)


def train(env, folder, convert_seed, episodes=4):
    """Returns the episodes, and the critic's mean error after each."""
    np.random.seed(0)
    critic, played, errors = Critic(), [], []
    for number in range(episodes):
        episode = collections.defaultdict(list)
        time_step = env.reset()
        store(episode, env, time_step, env.action_spec().generate_value() * 0)
        while not time_step.last():
            action = critic.act(time_step.observation)
            time_step = env.step(action)
            store(episode, env, time_step, action)
        np.savez(folder / f"{number}.npz", **episode)
        played.append(episode)

        batches = [in_a_fork(sample, worker, convert_seed, folder) for worker in range(2)]
        errors.append(np.mean([critic.update(*each) for batch in batches for each in batch]))
    return played, errors
