"""PPO in PyTorch on the stepped loop: cartpole-balance, then the policy as an ONNX file.

Stop it at any time. Run again, it goes on from its last checkpoint, bit for bit. An argument sets
the environment steps.
"""

import io
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

import dmc2gym
from dmc2gym.experiment import Evaluating, Logging, Loop, LoopConfig, plot

FOLDER = Path("runs/ppo")
CHECKPOINT = FOLDER / "checkpoint.npz"
CONFIG = LoopConfig(
    "cartpole",
    "balance",
    total_steps=int(sys.argv[1]) if sys.argv[1:] else 500_000,
    num_envs=64,
    options={"frame_skip": 4},
)
HORIZON = 32
EPOCHS = 8
MINIBATCH = 512
DISCOUNT = 0.97
LAMBDA = 0.9
CLIP = 0.2
LEARNING_RATE = 2e-3


def network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


class PPO(nn.Module):
    def __init__(self, obs_size, action_size):
        super().__init__()
        self.actor = network(obs_size, action_size)
        self.critic = network(obs_size, 1)
        self.log_std = nn.Parameter(torch.full((action_size,), -0.5))
        self.optimizer = torch.optim.Adam(self.parameters(), LEARNING_RATE)
        self.transitions = []

    def distribution(self, obs):
        return torch.distributions.Normal(self.actor(obs), self.log_std.exp())

    @torch.no_grad()
    def act(self, obs):
        return self.distribution(torch.from_numpy(obs)).sample()

    @torch.no_grad()
    def act_greedily(self, obs):
        return self.actor(torch.from_numpy(obs))

    def observe(self, transition):
        self.transitions.append(transition[:6])
        if len(self.transitions) < HORIZON:
            return None
        fields = zip(*self.transitions, strict=True)
        self.transitions = []
        return self.learn(*(torch.from_numpy(np.stack(field)).float() for field in fields))

    def learn(self, obs, action, reward, next_obs, terminated, truncated):
        with torch.no_grad():
            old_log_prob = self.distribution(obs).log_prob(action).sum(-1)
            value = self.critic(obs)[..., 0]
            next_value = self.critic(next_obs)[..., 0]
            # A time-out keeps the value of its last observation, but ends the sum of advantages.
            advantage = reward / 10 + DISCOUNT * (1 - terminated) * next_value - value
            goes_on = (1 - terminated) * (1 - truncated)
            for step in reversed(range(HORIZON - 1)):
                advantage[step] += DISCOUNT * LAMBDA * goes_on[step] * advantage[step + 1]
            target = value + advantage
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)

        samples = [each.flatten(0, 1) for each in (obs, action, old_log_prob, advantage, target)]
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(samples[0])).split(MINIBATCH):
                obs, action, old_log_prob, advantage, target = (each[rows] for each in samples)
                ratio = (self.distribution(obs).log_prob(action).sum(-1) - old_log_prob).exp()
                gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                value_loss = (self.critic(obs)[:, 0] - target).square().mean()
                self.optimizer.zero_grad()
                (0.5 * value_loss - gain.mean()).backward()
                nn.utils.clip_grad_norm_(self.parameters(), 0.5)
                self.optimizer.step()
        return {"value_loss": value_loss, "learning_rate": self.optimizer.param_groups[0]["lr"]}

    def to_bytes(self):
        file = io.BytesIO()
        torch.save([self.state_dict(), self.optimizer.state_dict(), torch.get_rng_state()], file)
        return file.getvalue()

    def load_bytes(self, saved):
        weights, optimizer, generator = torch.load(io.BytesIO(saved))
        self.load_state_dict(weights)
        self.optimizer.load_state_dict(optimizer)
        torch.set_rng_state(generator)


torch.manual_seed(CONFIG.seed)
torch.set_num_threads(1)  # the networks are too small to gain from more
agent = PPO(obs_size=5, action_size=1)

loop = Loop(CONFIG, agent)
loop = Evaluating(loop, agent.act_greedily, every=50_000)
loop = Logging(loop, FOLDER, tensorboard=True, overwrite=True)
if CHECKPOINT.exists():
    agent.load_bytes(loop.load(CHECKPOINT))

with loop:
    while not loop.step():
        if loop.state.env_steps >= CONFIG.total_steps / 2:
            agent.optimizer.param_groups[0]["lr"] = LEARNING_RATE / 4
        if "value_loss" in loop.state.metrics:  # it has just learned, and holds no transitions
            loop.save(CHECKPOINT, agent.to_bytes())

policy = FOLDER / "policy.onnx"
torch.onnx.export(agent.actor.eval(), (torch.zeros(1, 5),), policy, verbose=False)
plot(FOLDER, FOLDER / "curve.png")
result = dmc2gym.evaluate(policy, "cartpole", "balance", seed=1, **CONFIG.options)
print(f"{policy}: {result}")
