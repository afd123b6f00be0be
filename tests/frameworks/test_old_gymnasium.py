"""Gymnasium 0.29.1, which TD-MPC2 and CleanRL pin."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import dmc2gym
from dmc2gym.experiment import collect
from dmc2gym.wrappers import RecordVideo

ID = "dmc2gym/cartpole-swingup-v0"


def test_the_version():
    assert gymnasium.__version__ == "0.29.1"


@pytest.mark.parametrize("obs_type", ["state", "dict", "pixels+depth"])
def test_its_checker_passes(obs_type):
    env = gymnasium.make(ID, obs_type=obs_type, render_mode="rgb_array")
    check_env(env.unwrapped, skip_render_check=True)


def test_cleanrls_vector_env_and_evaluate_agree():
    def make():
        return gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(ID, episode_length=5))

    result = dmc2gym.evaluate(
        lambda obs: np.ones((len(obs), 1)), "cartpole-swingup", episodes=2, episode_length=5
    )
    envs = gymnasium.vector.SyncVectorEnv([make] * 2)
    envs.reset(seed=result.seeds.tolist())
    infos = [envs.step(np.ones((2, 1)))[4] for _ in range(5)]
    returns = [info["episode"]["r"].item() for info in infos[-1]["final_info"]]
    assert list(result.returns) == pytest.approx(returns, rel=1e-5)


def test_pools_datasets_and_videos(tmp_path):
    with dmc2gym.make_pool("cartpole-swingup", num_envs=2) as pool:
        pool.reset()
        assert pool.recv()[0].shape == (2, 5)
    collect(
        "random", "cartpole-swingup", path=tmp_path / "d", episodes=2, episode_length=3
    ).verify()
    env = RecordVideo(gymnasium.make(ID, episode_length=1), tmp_path, height=32, width=32)
    env.reset()
    env.step([0.0])
    assert len(env.paths) == 1


def test_evaluate_records_videos(tmp_path):
    options = {"episodes": 2, "episode_length": 1, "video_folder": tmp_path}
    result = dmc2gym.evaluate("random", "cartpole-swingup", **options)
    assert result.videos and sorted(result.videos) == sorted(tmp_path.glob("*.mp4"))


def test_our_vector_env_names_the_version_that_it_needs():
    with pytest.raises(ImportError, match=r"needs Gymnasium 1\.1"):
        dmc2gym.make_vec("cartpole-swingup")
    with pytest.raises(ImportError, match=r"needs Gymnasium 1\.1"):
        gymnasium.make_vec(ID, vectorization_mode="custom")


def test_cleanrls_shimmy_ids_under_the_patch():
    def rewards():
        env = gymnasium.make("shimmy:dm_control/cheetah-run-v0")
        env.reset(seed=1)
        return [env.step(np.full(6, np.sin(step)))[1] for step in range(20)], env.unwrapped._env

    with dmc2gym.suite.patch():
        ours, env = rewards()
    assert hasattr(env, "snapshot")
    assert ours == pytest.approx(rewards()[0], abs=1e-9)
