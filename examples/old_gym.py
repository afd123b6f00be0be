"""Code in the style of 2020: a frame stack made by hand on the old `gym`, and a four-tuple loop."""

import collections

import gym
import numpy as np

import dmc2gym


class FrameStack(gym.Wrapper):
    def __init__(self, env, depth):
        super().__init__(env)
        self._frames = collections.deque(maxlen=depth)
        channels, *size = env.observation_space.shape
        self.observation_space = gym.spaces.Box(0, 255, (channels * depth, *size), np.uint8)
        self._max_episode_steps = env._max_episode_steps

    def reset(self):
        self._frames.extend([self.env.reset()] * self._frames.maxlen)
        return np.concatenate(self._frames)

    def step(self, action):
        frame, reward, done, info = self.env.step(action)
        self._frames.append(frame)
        return np.concatenate(self._frames), reward, done, info


env = FrameStack(dmc2gym.make("cheetah", "run", seed=1, from_pixels=True, frame_skip=4), 3)
obs = env.reset()
done = False
steps = 0
while not done:
    obs, reward, done, info = env.step(env.action_space.sample())
    steps += 1
picture = env.render(mode="rgb_array", height=256, width=256, camera_id=0)
print(f"{steps} of {env._max_episode_steps} steps; saw {obs.shape}, drew {picture.shape}")
