"""RLlib's PPO on cartpole-balance, with a batch in each remote runner.

An argument sets the environment steps.
"""

import sys

from ray.rllib.algorithms.ppo import PPOConfig

STEPS = int(sys.argv[1]) if sys.argv[1:] else 400_000
FRAME_SKIP = 4

algorithm = (
    PPOConfig()
    # The "dmc2gym:" in front makes each remote runner import the package.
    .environment(
        "dmc2gym:dmc2gym/cartpole-balance-v0",
        env_config={"frame_skip": FRAME_SKIP, "num_threads": 1},
    )
    .env_runners(
        num_env_runners=2, num_envs_per_env_runner=8, gym_env_vectorize_mode="vector_entry_point"
    )
    .training(
        lr=1e-3, gamma=0.98, lambda_=0.95, num_epochs=8, minibatch_size=500, vf_clip_param=1e4
    )
    .reporting(metrics_num_episodes_for_smoothing=16)
    .debugging(seed=0)
    .build_algo()
)

steps = 0
while steps < STEPS:
    runners = algorithm.train()["env_runners"]
    steps = int(runners["num_env_steps_sampled_lifetime"]) * FRAME_SKIP
    if "episode_return_mean" in runners:
        print(f"{steps} steps: return {runners['episode_return_mean']:.0f}")
algorithm.stop()
