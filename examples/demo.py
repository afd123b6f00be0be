"""Play one episode with random actions, and record it."""

import dmc2gym

env = dmc2gym.wrappers.RecordVideo(dmc2gym.make("walker", "walk", frame_skip=2), "video")
env.reset()
episode_return, done = 0.0, False
while not done:
    _, reward, done, _ = env.step(env.action_space.sample())
    episode_return += reward
env.close()

print(f"Return: {episode_return:.1f}")
print(f"Video: {env.paths[0]}")
