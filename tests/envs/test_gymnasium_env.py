import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import dmc2gym
from tests.support import assert_same, for_tasks, run_python

IDS = [f"dmc2gym/{domain}-{task}-v0" for domain, task in dmc2gym.list_tasks()]


def check_strictly(env, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "Setting the shape", module="dm_control")  # NumPy 2.5
        warnings.filterwarnings("ignore", ".*Box observation space m.* value is -?infinity")
        check_env(env, **keywords)


@for_tasks(dmc2gym.list_tasks())
def test_check_env(domain, task):
    check_strictly(gymnasium.make(f"dmc2gym/{domain}-{task}-v0"), skip_render_check=True)


@pytest.mark.parametrize("obs_type", ["dict", "pixels", "pixels+state"])
def test_check_env_with_rendering(obs_type, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    options = {"obs_type": obs_type, "frame_stack": 2, "render_mode": "rgb_array"}
    check_strictly(gymnasium.make("dmc2gym/reacher-easy-v0", **options))


def test_only_the_shipped_tasks_are_registered():
    ours = {name for name in gymnasium.registry if name.startswith("dmc2gym/")}
    assert ours > set(IDS) and "dmc2gym/tdmpc2-cheetah-jump-v0" in ours
    assert len(ours) == 51 + 28 + 15 + 25 + 9


def test_the_id_works_with_no_import():
    run_python("""
        import gymnasium
        env = gymnasium.make("dmc2gym:dmc2gym/walker-walk-v0")
        assert env.reset()[0].shape == (24,)
    """)


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: gymnasium.make("dmc2gym/walker-walk-v0", **options),
        lambda **options: dmc2gym.make("walker", "walk", api="gymnasium", **options),
    ],
)
def test_the_spec_describes_the_env_and_makes_it_again(make):
    env = make(frame_skip=2, seed=12, dtype=np.float64)
    assert (env.spec.max_episode_steps, env.metadata["render_fps"]) == (500, 20)
    twin = gymnasium.make(type(env.spec).from_json(env.spec.to_json()))
    assert_same(twin.reset(), env.reset())
    result = env.step(np.ones(6))
    assert_same(twin.step(np.ones(6)), result)
    assert result[4].keys() == env.reset()[1].keys()
    assert [type(value) for value in result[1:4]] == [float, bool, bool]


def test_a_bad_seed_leaves_the_episode_running():
    env = gymnasium.make("dmc2gym/cartpole-balance-v0")
    env.reset(seed=np.int64(1))
    with pytest.raises(ValueError, match="seed"):
        env.reset(seed=-1)
    assert env.step([0.0])[1] > 0.9


def test_render_without_a_mode_says_what_to_do():
    with pytest.warns(UserWarning, match="render_mode"):
        assert gymnasium.make("dmc2gym/cartpole-balance-v0").render() is None
