"""PPO teaches a walker to follow a commanded speed, from a range that widens as it learns.

An argument sets the control steps. After the default 2 million, one run held 0, 1 and 2 m/s to
within 0.2 m/s, and five of its eight walkers fell at 3 m/s.
"""

import sys

import numpy as np
import torch
from torch import nn

import dmc2gym
from dmc2gym.batched import BatchedTask, tolerance

TOTAL_STEPS = int(sys.argv[1]) if sys.argv[1:] else 2_000_000
ENVS, FRAME_SKIP, EPISODE_LENGTH = 128, 2, 400
TOP_SPEED = 3.0  # m/s
HORIZON, EPOCHS, MINIBATCH = 32, 5, 512
DISCOUNT, LAMBDA, CLIP, LEARNING_RATE = 0.97, 0.9, 0.2, 1e-3


class Commanded(BatchedTask):
    def reset(self, physics, random):
        physics.data.qpos[:] = random.uniform(-0.05, 0.05, physics.model.nq)  # on its feet
        return {"speed": 0.0}

    def observe(self, fields):
        return [*super().observe(fields), fields.speed[None]]

    def reward(self, fields):
        error = fields.named.data.sensordata["torso_subtreelinvel"][0] - fields.speed
        return 0.2 + 0.8 * tolerance(error, (-0.1, 0.1), margin=1.5, sigmoid="long_tail")

    def terminated(self, fields):
        return fields.named.data.xpos["torso", "z"] < 0.9


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


def features(obs):
    """The joints' velocities are far larger than all else."""
    scale = np.r_[np.ones(15), np.full(3, 0.5), np.full(6, 0.1), 0.5]
    return torch.from_numpy(obs * scale).float()


def policy(obs):
    return torch.distributions.Normal(actor(obs), log_std.exp())


def learn(obs, action, reward, next_obs, terminated, ended):
    with torch.no_grad():
        old_log_prob = policy(obs).log_prob(action).sum(-1)
        value, next_value = critic(obs)[..., 0], critic(next_obs)[..., 0]
        advantage = reward / 20 + DISCOUNT * (1 - terminated) * next_value - value
        for step in reversed(range(HORIZON - 1)):
            advantage[step] += DISCOUNT * LAMBDA * (1 - ended[step]) * advantage[step + 1]
        target = value + advantage
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)

    samples = [each.flatten(0, 1) for each in (obs, action, old_log_prob, advantage, target)]
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(samples[0])).split(MINIBATCH):
            obs, action, old_log_prob, advantage, target = (each[rows] for each in samples)
            ratio = (policy(obs).log_prob(action).sum(-1) - old_log_prob).exp()
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            value_loss = (critic(obs)[:, 0] - target).square().mean()
            optimizer.zero_grad()
            (0.5 * value_loss - gain.mean()).backward()
            nn.utils.clip_grad_norm_(parameters, 0.5)
            optimizer.step()


dmc2gym.register_task("walker", "commanded", base="walker-walk", batched=Commanded)
options = {"frame_skip": FRAME_SKIP, "episode_length": EPISODE_LENGTH, "autoreset_mode": "disabled"}
envs = dmc2gym.make_vec("walker-commanded", num_envs=ENVS, **options)
random = np.random.default_rng(0)
torch.manual_seed(0)
torch.set_num_threads(1)  # the networks are too small to gain from more
actor, critic, log_std = network(25, 6), network(25, 1), nn.Parameter(torch.full((6,), -0.7))
parameters = [*actor.parameters(), *critic.parameters(), log_std]
optimizer = torch.optim.Adam(parameters, LEARNING_RATE)

fastest = 0.5  # the commands are drawn from 0 to this
obs, _ = envs.reset(seed=0, options={"speed": random.uniform(0, fastest, ENVS)})
num_updates = TOTAL_STEPS // (ENVS * FRAME_SKIP * HORIZON)
for update in range(num_updates):
    transitions = []
    for _ in range(HORIZON):
        with torch.no_grad():
            action = policy(features(obs)).sample()
        next_obs, reward, terminated, truncated, _ = envs.step(action.numpy())
        ended = terminated | truncated
        outcome = map(torch.from_numpy, (reward, terminated, ended))
        transitions.append((features(obs), action, next(outcome), features(next_obs), *outcome))
        obs = next_obs
        if ended.any():
            speeds = random.uniform(0, fastest, ENVS)
            obs, _ = envs.reset(options={"reset_mask": ended, "speed": speeds})
        if (is_due := random.random(ENVS) < 0.01).any():  # a new command in mid-episode
            speeds = random.uniform(0, fastest, ENVS)
            envs.set_attr("speed", np.where(is_due, speeds, envs.read("speed")))

    fields = [torch.stack(field).float() for field in zip(*transitions, strict=True)]
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 - 2 * update / num_updates)
    learn(*fields)
    mean_reward, falls = fields[2].mean() / FRAME_SKIP, fields[4].mean()
    if mean_reward > 0.7 and falls < 0.01:
        fastest = min(fastest + 0.05, TOP_SPEED)
    if update % 20 == 0:
        print(f"Update {update}: reward {mean_reward:.2f}, commands up to {fastest:.2f} m/s")

# Hold each of four commands for an episode, and see how fast the walkers go in its second half.
commands = np.linspace(0, TOP_SPEED, 4)
trials = dmc2gym.make_vec("walker-commanded", num_envs=32, frame_skip=FRAME_SKIP)
obs, _ = trials.reset(seed=1000, options={"speed": np.repeat(commands, 8)})
has_fallen = np.zeros(32, bool)
velocities = []
for _ in range(EPISODE_LENGTH // FRAME_SKIP):
    obs, _, terminated, _, _ = trials.step(actor(features(obs)).detach().numpy())
    has_fallen |= terminated
    velocities.append(trials.read("subtree_linvel")[:, 1, 0])  # of the whole body, along x
reached = np.mean(velocities[len(velocities) // 2 :], axis=0).reshape(4, 8).mean(axis=1)
for command, speed, falls in zip(commands, reached, has_fallen.reshape(4, 8), strict=True):
    print(f"Commanded {command:.0f} m/s: went at {speed:.2f} m/s, and {falls.sum()} of 8 fell")
