"""rsl_rl's PPO, in its own runner, on cartpole-balance. An argument sets the environment steps."""

import sys
import time

import torch
from rsl_rl.runners import OnPolicyRunner

import dmc2gym
from dmc2gym.integrations import rsl_rl

STEPS = int(sys.argv[1]) if sys.argv[1:] else 800_000
TASK = "cartpole-balance"
FRAME_SKIP = 4
NUM_ENVS = 64
ROLLOUT = 32  # agent steps of each env between updates
STEPS_PER_UPDATE = NUM_ENVS * ROLLOUT * FRAME_SKIP
UPDATES_PER_EVALUATION = 5
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

NETWORK = {"class_name": "MLPModel", "hidden_dims": [64, 64], "obs_normalization": True}
CONFIG = {
    "num_steps_per_env": ROLLOUT,
    "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
    "actor": NETWORK | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
    "critic": NETWORK,
    "algorithm": {
        "class_name": "PPO",
        "gamma": 0.95,
        "lam": 0.9,
        "entropy_coef": 0.0,
        "learning_rate": 2e-3,
        "schedule": "fixed",
        "num_learning_epochs": 8,
        "use_clipped_value_loss": False,  # the clip is 0.2, and values here reach 80
    },
}

torch.manual_seed(0)
torch.set_num_threads(1)  # the networks are too small to gain from more
env = rsl_rl.make_vec(TASK, num_envs=NUM_ENVS, frame_skip=FRAME_SKIP, seed=0, device=DEVICE)
runner = OnPolicyRunner(env, CONFIG, device=DEVICE)  # a `log_dir` adds TensorBoard and checkpoints

# To see where the time goes, count the seconds inside the env's steps.
seconds = {"env": 0.0, "training": 0.0}
untimed_step = env.step


def timed_step(actions):
    start = time.perf_counter()
    results = untimed_step(actions)
    seconds["env"] += time.perf_counter() - start
    return results


env.step = timed_step


@torch.no_grad()
def act(states):
    """The actor's mean action, from an array of states to an array of actions."""
    actor = runner.get_inference_policy(DEVICE)
    return actor({"policy": torch.as_tensor(states, device=DEVICE)}).cpu().numpy()


steps = 0
while steps < STEPS:
    start = time.perf_counter()
    runner.learn(UPDATES_PER_EVALUATION, init_at_random_ep_len=steps == 0)
    seconds["training"] += time.perf_counter() - start
    steps += UPDATES_PER_EVALUATION * STEPS_PER_UPDATE
    result = dmc2gym.evaluate(act, TASK, episodes=10, frame_skip=FRAME_SKIP)
    print(f"{steps} steps: return {result.mean:.0f}")

share = seconds["env"] / seconds["training"]
print(f"{seconds['training']:.1f} seconds: {share:.0%} in the envs, {1 - share:.0%} learning")
env.close()
