"""Run under gym 0.21, 0.25 and 0.26, beside tests/envs/test_classic_env.py."""

import os

import gym
import numpy as np

import dmc2gym
from tests.frameworks.support import run_example
from tests.support import assert_same, oracle


def test_this_is_the_gym_that_the_environment_is_for():
    assert gym.__version__.startswith(os.environ["GYM_VERSION"])


def test_a_hand_made_frame_stack_in_a_four_tuple_loop():
    names = run_example("old_gym.py", 0)
    assert names["steps"] == names["env"]._max_episode_steps == 250
    assert names["info"]["TimeLimit.truncated"] is True
    assert names["obs"] in names["env"].observation_space
    assert names["picture"].shape == (256, 256, 3) and names["picture"].std() > 10


def test_a_gym_wrapper_reaches_the_classic_envs_attributes():
    env = gym.Wrapper(dmc2gym.make("walker", "walk", frame_skip=2))
    for space in (env.observation_space, env.action_space, env.state_space):
        assert type(space) is gym.spaces.Box
    assert isinstance(env.unwrapped, dmc2gym.wrappers.DMCWrapper)
    assert env.spec.id == "dmc2gym/walker-walk-v0" and env.reward_range == (0, 2)
    assert env.metadata["video.frames_per_second"] == 20

    reference = oracle("walker", "walk", 7)
    reference.reset()
    env.seed(7)
    assert_same(env.reset(), env.current_state)
    info = env.step(np.zeros(6))[3]
    assert_same(info["internal_state"], reference.physics.get_state())
    assert env.physics is env.unwrapped._env.physics and env.task is env.unwrapped._env.task


def test_seed_repeats_the_samples_of_gyms_spaces():
    env = dmc2gym.make("cartpole", "balance")
    env.seed(3)
    first = env.action_space.sample()
    env.seed(3)
    assert_same(env.action_space.sample(), first)
