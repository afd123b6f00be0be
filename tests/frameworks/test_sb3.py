import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import dmc2gym
from dmc2gym.integrations import sb3
from tests.frameworks.support import assert_trained, printed_returns, run_example, weights
from tests.support import ROOT, assert_same, decode, run_page

SHORT = {"episode_length": 20, "frame_skip": 2}
PIXELS = {"height": 36, "width": 36}


@pytest.mark.parametrize("obs_type", ["state", "pixels", "pixels+state"])
def test_check_env_has_no_complaint(obs_type):
    env = gymnasium.make("dmc2gym/walker-walk-v0", obs_type=obs_type, **PIXELS)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)


def test_it_gives_what_sb3s_own_vec_env_gives_over_single_envs():
    ours = sb3.make_vec("reacher", "easy", 3, **SHORT)
    theirs = DummyVecEnv([lambda: Monitor(gymnasium.make("dmc2gym/reacher-easy-v0", **SHORT))] * 3)
    assert ours.seed(4) == theirs.seed(4)
    assert_same(ours.reset(), theirs.reset())
    episodes = 0
    for actions in np.random.default_rng(0).uniform(-1, 1, (25, 3, 2)):
        *got, infos = ours.step(actions)
        *expected, their_infos = theirs.step(actions)
        assert_same(got, expected)
        for info, their_info in zip(infos, their_infos, strict=True):
            assert info["TimeLimit.truncated"] == their_info["TimeLimit.truncated"]
            if "episode" in their_info:
                episodes += 1
                assert_same(info["terminal_observation"], their_info["terminal_observation"])
                assert info["episode"]["l"] == 10 and info["TimeLimit.truncated"]
                assert info["episode"]["r"] == pytest.approx(their_info["episode"]["r"], abs=1e-6)
    assert episodes == 6


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("MlpPolicy", {}),
        ("CnnPolicy", {"from_pixels": True, **PIXELS}),
        ("CnnPolicy", {"from_pixels": True, "channels_first": False, **PIXELS}),
        ("MultiInputPolicy", {"obs_type": "pixels+state", **PIXELS}),
    ],
)
def test_ppo_trains(policy, options):
    envs = sb3.make_vec("cartpole", "balance", 4, **SHORT, **options)
    model = PPO(policy, envs, n_steps=32, n_epochs=1, seed=0)
    before = weights(model.policy)
    model.learn(128)
    assert_trained(before, weights(model.policy))
    assert [episode["l"] for episode in model.ep_info_buffer] == [10] * 12


def test_sac_stores_time_outs_as_time_outs_under_vec_normalize():
    envs = VecNormalize(sb3.make_vec("cartpole", "balance", 2, **SHORT))
    model = SAC("MlpPolicy", envs, learning_starts=20, buffer_size=40, batch_size=8).learn(40)
    assert np.flatnonzero(model.replay_buffer.timeouts[:, 0]).tolist() == [9, 19]
    assert not model.replay_buffer.sample(200).dones.any()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        returns, lengths = evaluate_policy(model, envs, 2, return_episode_rewards=True)
    assert lengths == [10, 10] and min(returns) > 15  # the task's own rewards


def test_frames_videos_and_refusals():
    envs = sb3.make_vec("cartpole", "balance", 4, render_mode="rgb_array", **SHORT, **PIXELS)
    recorder = dmc2gym.wrappers.RecordVideo(envs.batch, "video", height=32, width=32, env_ids=[1])
    envs.reset()
    assert envs.render().shape == (72, 72, 3)
    for _ in range(10):
        envs.step(np.zeros((4, 1)))
    assert len(decode(*recorder.paths)[1]) == 11
    assert envs.get_attr("action_space", [0]) == [envs.action_space]
    assert not envs.has_attr("action_masks")
    with pytest.raises(NotImplementedError, match="DummyVecEnv"):
        envs.env_method("reset")


def test_the_code_in_the_docs():
    run_page(ROOT / "docs/frameworks.md", "python torch")
    assert len(decode(*Path("video").iterdir())[1]) == 17


def test_the_example(capsys):
    model = run_example("sb3_ppo.py", 16_000)["model"]
    assert {episode["l"] for episode in model.ep_info_buffer} == {250}
    assert printed_returns(capsys)[0] > 100


def test_statistics_that_lack_an_interrupted_step_are_never_reported(monkeypatch):
    envs = sb3.make_vec("pendulum-swingup", episode_length=2)
    envs.reset()
    with pytest.raises(ValueError, match="finite"):
        envs.step(np.full((1, 1), np.nan))
    actions = np.zeros((1, 1))
    step = envs.batch.step

    def step_and_interrupt(actions):
        step(actions)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(envs.batch, "step", step_and_interrupt)
        envs.step(actions)
    with pytest.raises(ValueError, match=r"interrupted.*reset"):
        envs.step(actions)
    envs.reset()
    envs.step(actions)
    assert envs.step(actions)[3][0]["episode"]["l"] == 2


def test_options_reach_the_next_reset_alone(monkeypatch):
    envs = sb3.make_vec("pendulum-swingup", num_envs=2)
    given = []
    reset = envs.batch.reset
    monkeypatch.setattr(envs.batch, "reset", lambda seed, options: given.append(options) or reset())
    envs.set_options([{"speed": 1}, {"speed": 2}])
    envs.reset()
    envs.reset()
    assert given == [{"speed": [1, 2]}, {}]
    envs.set_options([{"speed": 1}, {}])
    with pytest.raises(ValueError, match="the same options for each env"):
        envs.reset()
