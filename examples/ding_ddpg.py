"""DI-engine's DDPG on cartpole-balance, then videos. An argument sets the environment steps."""

import copy
import os
import sys

os.environ.setdefault("WANDB_MODE", "disabled")

import torch
from ding import entry
from easydict import EasyDict

STEPS = int(sys.argv[1]) if sys.argv[1:] else 200_000
FRAME_SKIP = 4

main_config = EasyDict(
    exp_name="runs/ding_ddpg",
    env={
        "domain_name": "cartpole",
        "task_name": "balance",
        "frame_skip": FRAME_SKIP,
        "collector_env_num": 1,
        "evaluator_env_num": 8,
        "n_evaluator_episode": 8,
        "stop_value": 980,
    },
    policy={
        "cuda": False,
        "random_collect_size": 2560,
        "model": {
            "obs_shape": 5,
            "action_shape": 1,
            "action_space": "regression",
            "twin_critic": False,
            "actor_head_hidden_size": 128,
            "critic_head_hidden_size": 128,
        },
        "learn": {
            "update_per_collect": 1,
            "batch_size": 128,
            "learning_rate_actor": 1e-3,
            "learning_rate_critic": 1e-3,
            "ignore_done": True,  # episodes only time out
            "learner": {"hook": {"log_show_after_iter": 10_000}},
        },
        "collect": {"n_sample": 1},
        "eval": {"evaluator": {"eval_freq": 1000}},
    },
)
create_config = EasyDict(
    env={"type": "dmc2gym", "import_names": ["dmc2gym.integrations.ding"]},
    env_manager={"type": "base"},
    policy={"type": "ddpg"},
)

torch.set_num_threads(1)  # the networks are too small to gain from more
configs = (main_config, create_config)
policy = entry.serial_pipeline(copy.deepcopy(configs), seed=0, max_env_step=STEPS // FRAME_SKIP)
trained = policy.eval_mode.state_dict()
mean = entry.eval(copy.deepcopy(configs), seed=1000, state_dict=trained, replay_path="video")
print(f"Return: {mean:.0f}")
