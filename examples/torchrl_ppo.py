"""TorchRL's PPO on cartpole-balance. An argument sets the environment steps."""

import sys

import torch
from tensordict.nn import AddStateIndependentNormalScale, TensorDictModule
from torchrl.collectors import Collector
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from dmc2gym.integrations import torchrl

STEPS = int(sys.argv[1]) if sys.argv[1:] else 400_000
FRAME_SKIP = 4
NUM_ENVS = 16
EPISODE = 250

torch.manual_seed(0)
torch.set_num_threads(1)  # the networks are too small to gain from more
envs = torchrl.make_vec("cartpole", "balance", NUM_ENVS, frame_skip=FRAME_SKIP, seed=0)
network = torch.nn.Sequential(MLP(5, 1, num_cells=[64, 64]), AddStateIndependentNormalScale(1))
actor = ProbabilisticActor(
    TensorDictModule(network, in_keys=["observation"], out_keys=["loc", "scale"]),
    in_keys=["loc", "scale"],
    distribution_class=IndependentNormal,
    return_log_prob=True,
)
critic = ValueOperator(MLP(5, 1, num_cells=[64, 64]))
advantage = GAE(gamma=0.95, lmbda=0.9, value_network=critic)
ppo = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=True)
optimizer = torch.optim.Adam(ppo.parameters(), lr=2e-3)

steps = 0
frames = NUM_ENVS * EPISODE
collector = Collector(
    envs,
    actor,
    frames_per_batch=frames,
    total_frames=STEPS // FRAME_SKIP,
    auto_register_policy_transforms=False,
)
for batch in collector:
    with torch.no_grad():
        samples = advantage(batch).reshape(-1)
    for _ in range(8):
        for rows in torch.randperm(frames).split(500):
            losses = ppo(samples[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimizer.step()
    steps += frames * FRAME_SKIP
    print(f"{steps} steps: return {batch['next', 'reward'].sum() / NUM_ENVS:.0f}")
