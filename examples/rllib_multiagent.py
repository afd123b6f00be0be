"""Two RLlib agents, each with its own policy and one of cheetah's legs, learn to run together.

An argument sets the environment steps.
"""

import sys

from ray.rllib.algorithms.ppo import PPOConfig

from dmc2gym.integrations.rllib import MultiAgentEnv

STEPS = int(sys.argv[1]) if sys.argv[1:] else 400_000
FRAME_SKIP = 4
OPTIONS = {"domain_name": "cheetah-run", "agents": "limbs", "frame_skip": FRAME_SKIP}

agents = MultiAgentEnv(OPTIONS).possible_agents
algorithm = (
    PPOConfig()
    .environment(MultiAgentEnv, env_config=OPTIONS)
    .multi_agent(policies=set(agents), policy_mapping_fn=lambda agent, episode, **_: agent)
    .env_runners(num_env_runners=1, num_envs_per_env_runner=8)
    .training(lr=1e-3, gamma=0.97, lambda_=0.9, num_epochs=8, minibatch_size=500, vf_clip_param=1e4)
    .rl_module(model_config={"fcnet_hiddens": [64, 64], "free_log_std": True})
    .reporting(metrics_num_episodes_for_smoothing=16)
    .debugging(seed=0)
    .build_algo()
)

steps = 0
while steps < STEPS:
    runners = algorithm.train()["env_runners"]
    steps = int(runners["num_env_steps_sampled_lifetime"]) * FRAME_SKIP
    # RLlib's episode_return_mean adds up the agents' returns, which here are one and the same.
    print(f"{steps} steps: return {runners['agent_episode_returns_mean'][agents[0]]:.0f}")
algorithm.stop()
