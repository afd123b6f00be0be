import gymnasium
import numpy as np
import pytest
from dm_control import manipulation
from dm_control import suite as dm_suite
from dm_control.suite import load as imported_earlier

import dmc2gym
from tests.support import psnr


def is_ours(env):
    return "render" in vars(env.physics)


def test_it_reaches_earlier_imports_and_is_undone():
    load_manipulation = manipulation.load
    with dmc2gym.suite.patch():
        inner = dmc2gym.suite.patch()
        inner.undo()
        inner.undo()
        assert is_ours(dm_suite.load(domain_name="pendulum", task_name="swingup"))
        assert is_ours(imported_earlier("pendulum", "swingup"))
        assert is_ours(load_manipulation("reach_site_features"))
        assert dmc2gym.make_vec("pendulum-swingup", num_envs=2).is_batched
    assert (dm_suite.load, manipulation.load) == (imported_earlier, load_manipulation)
    assert not is_ours(dm_suite.load("pendulum", "swingup"))
    assert not is_ours(manipulation.load("reach_site_features"))


@pytest.mark.gl
@pytest.mark.filterwarnings("ignore")  # Shimmy's and Gymnasium's, of each other
def test_shimmys_ids():
    def run():
        env = gymnasium.make("shimmy:dm_control/cheetah-run-v0", render_mode="rgb_array")
        env.reset(seed=1)
        rewards = [env.step(np.full(6, np.sin(step)))[1] for step in range(20)]
        result = rewards, env.render(), is_ours(env.unwrapped._env)
        env.close()
        return result

    with dmc2gym.suite.patch():
        rewards, frame, was_ours = run()
    expected_rewards, expected_frame, _ = run()
    assert was_ours
    assert rewards == pytest.approx(expected_rewards, abs=1e-9)
    assert max(rewards) > 0
    assert psnr(frame, expected_frame) > 33


@pytest.mark.filterwarnings("error::UserWarning")
def test_our_other_ways_in_take_an_env_that_was_loaded_under_it():
    def short(random=None):
        return dm_suite.load("pendulum", "swingup", {"random": random, "time_limit": 0.06})

    expected = dmc2gym.make("pendulum-swingup", seed=3, episode_length=3, api="gymnasium")
    with dmc2gym.suite.patch():
        dmc2gym.register_task("pendulum", "short", short)
        envs = [dmc2gym.make("pendulum-short", api="gymnasium"), dmc2gym.from_dm_env(short())]
        batch = dmc2gym.make_vec("pendulum-short", num_envs=2)
    for env in (expected, *envs, batch):
        env.reset(seed=3)
    for _ in range(3):
        obs, _, _, truncated, _ = expected.step([1.0])
        results = [env.step([1.0]) for env in envs]
        results.append([each[0] for each in batch.step(np.ones((2, 1)))[:4]])
        for result in results:
            np.testing.assert_array_equal(result[0], obs)
            assert result[3] == truncated
