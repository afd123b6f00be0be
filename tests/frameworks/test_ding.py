import functools
import os
from pathlib import Path

os.environ["WANDB_MODE"] = "disabled"

import numpy as np
import pytest
import torch
from ding import entry
from ding.envs import BaseEnv, BaseEnvTimestep, create_env_manager, get_vec_env_setting
from ding.envs.env_manager import get_env_manager_cls
from ding.utils import render
from easydict import EasyDict

import dmc2gym
from tests.frameworks.support import assert_trained, run_example, single_episode
from tests.support import assert_same, decode

TASK = ("cartpole", "balance")
OURS = {"type": "dmc2gym", "import_names": ["dmc2gym.integrations.ding"]}
CFG = {"domain_name": "cartpole", "task_name": "balance", "episode_length": 6}
COUNTS = {"collector_env_num": 2, "evaluator_env_num": 3}
PIXELS = {"from_pixels": True, "height": 36, "width": 36}


def test_the_registry_gives_our_env_as_a_base_env():
    cfg = EasyDict(OURS | CFG | COUNTS, replay_path="video")
    kind, collectors, evaluators = get_vec_env_setting(cfg)
    assert issubclass(kind, BaseEnv) and issubclass(kind, dmc2gym.DMC2GymEnv)
    assert [each.replay_path for each in collectors + evaluators] == [None] * 2 + ["video"] * 3
    assert cfg == OURS | CFG | COUNTS | {"replay_path": "video"}
    env = kind(cfg=collectors[0])
    env.reset()
    assert type(env.step(env.random_action())) is BaseEnvTimestep
    assert render(env).shape == (84, 84, 3)


@pytest.mark.parametrize("options", [{}, PIXELS], ids=["state", "pixels"])
@pytest.mark.parametrize(
    ("manager_type", "shared_memory"),
    [("base", False), ("subprocess", False), ("subprocess", True)],
)
def test_the_managers_give_exact_episodes_and_videos(manager_type, shared_memory, options):
    kind, cfgs, _ = get_vec_env_setting(EasyDict(OURS | CFG | COUNTS | options))
    settings = get_env_manager_cls(EasyDict(type=manager_type)).default_config()
    settings.update(type=manager_type, shared_memory=shared_memory, episode_num=1)
    manager = create_env_manager(settings, [functools.partial(kind, cfg=cfg) for cfg in cfgs])
    manager.seed([3, 4], dynamic_seed=False)
    manager.enable_save_replay("video")
    actions = np.linspace(-1, 1, 6, dtype=np.float32)[:, None]
    obs, rewards = single_episode(TASK, 4, actions, **options)
    manager.launch()
    try:
        assert_same(manager.ready_obs[1], obs[0])
        for step, action in enumerate(actions, 1):
            result = manager.step({0: action, 1: action})[1]
            assert_same(result.obs, obs[step])
            assert result.done == (step == 6)
    finally:
        manager.close()
    assert result.info["TimeLimit.truncated"]
    assert result.info["eval_episode_return"] == pytest.approx(rewards.sum())
    assert [len(decode(path)[1]) for path in Path("video").glob("*.mp4")] == [7, 7]


def test_sac_trains_on_pixels_in_subprocesses():
    def train(iterations):
        model = {"obs_shape": (3, 36, 36), "action_shape": 1, "twin_critic": True}
        main = EasyDict(
            exp_name="pixels",
            env=CFG | PIXELS | COUNTS | {"scale": True, "n_evaluator_episode": 3, "stop_value": 9},
            policy={
                "cuda": False,
                "random_collect_size": 8,
                "model": model
                | {"action_space": "reparameterization", "encoder_hidden_size_list": [8, 8, 16]},
                "learn": {"batch_size": 4, "update_per_collect": 1},
                "collect": {"n_sample": 2},
            },
        )
        create = EasyDict(env=OURS, env_manager={"type": "subprocess"}, policy={"type": "sac"})
        policy = entry.serial_pipeline((main, create), seed=0, max_train_iter=iterations)
        return torch.nn.utils.parameters_to_vector(policy._model.parameters()).detach().numpy()

    assert_trained(train(1), train(3))


def test_the_example_trains_and_records():
    names = run_example("ding_ddpg.py", 4 * (2560 + 50))
    moments = names["policy"]._optimizer_actor.state_dict()["state"].values()
    assert all(each["step"] >= 40 and each["exp_avg"].any() for each in moments)
    assert 50 < names["mean"] <= 1000
    videos = sorted(Path("video").glob("*.mp4"))
    assert len(videos) == 8 and len(decode(videos[0])[1]) == 251


@pytest.mark.parametrize("from_pixels", [False, True])
def test_di_engines_own_env_runs_on_our_make(from_pixels):
    from dizoo.dmc2gym.envs import DMC2GymEnv

    options = {"frame_skip": 50, "from_pixels": from_pixels}
    env = DMC2GymEnv(
        EasyDict(domain_name="cartpole", task_name="balance", frame_stack=1, **options)
    )
    env.enable_save_replay("video")
    env.seed(3, dynamic_seed=False)
    actions = np.full((20, 1), 0.5, np.float32)
    obs, rewards = single_episode(TASK, 3, actions, **options)
    assert_same(env.reset(), obs[0].astype(np.float32))
    steps = [env.step(action) for action in actions]
    env.close()
    assert [step.done for step in steps] == [False] * 19 + [True]
    assert steps[-1].info["eval_episode_return"] == pytest.approx(rewards.sum())
    frames = max((decode(path)[1] for path in Path("video").glob("*.mp4")), key=len)
    assert len(frames) >= 20 and not np.array_equal(frames[0], frames[-1])
