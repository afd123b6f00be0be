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
