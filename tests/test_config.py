import numpy as np
import pytest

import dmc2gym
from dmc2gym.options.config import Config

WAYS_IN = {
    "make": dmc2gym.make,
    "gymnasium": lambda **options: dmc2gym.make(**options, api="gymnasium"),
    "make_vec": dmc2gym.make_vec,
    "DMC2GymEnv": lambda **options: dmc2gym.DMC2GymEnv(options),
}


@pytest.mark.parametrize("way_in", WAYS_IN)
@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"domain_name": "wakler"}, ValueError, "domain_name 'wakler'. Did you mean 'walker'"),
        ({"domain_name": "zzz"}, ValueError, "Choose from: acrobot, ball_in_cup"),
        ({"task_name": "wlak"}, ValueError, "walker task_name 'wlak'. Did you mean 'walk'"),
        ({"task_name": None}, ValueError, "one of: stand, walk, run"),
        ({"domain_name": "walker-wlak", "task_name": None}, ValueError, "mean 'walker-walk'"),
        ({"domain_name": 3}, TypeError, "must be strings, got 3"),
        ({"camera_id": "sied"}, ValueError, "camera_id 'sied'. Did you mean 'side'"),
        ({"camera_id": 2}, ValueError, "camera_id.*side.*from -1 to 1, got 2"),
        ({"camera_id": -2}, ValueError, "camera_id"),
        ({"frame_skip": 0}, ValueError, "frame_skip must be an integer of at least 1, got 0"),
        ({"frame_skip": 2.5}, TypeError, "frame_skip.*2.5"),
        ({"frame_skip": True}, TypeError, "frame_skip"),
        ({"frame_stack": -1}, ValueError, "frame_stack"),
        ({"episode_length": 0}, ValueError, "episode_length"),
        ({"time_limit": float("nan")}, ValueError, "time_limit must be above 0"),
        ({"seed": -1}, ValueError, "seed must be an integer of at least 0, got -1"),
        ({"seed": "1"}, TypeError, "seed"),
        ({"height": 4097}, ValueError, "height must be an integer from 1 to 4096, got 4097"),
        ({"obs_type": "pixel"}, ValueError, "obs_type 'pixel'. Did you mean 'pixels'"),
        ({"obs_type": "dict", "from_pixels": True}, ValueError, "contradicts"),
        ({"from_pixels": "False"}, TypeError, "from_pixels must be True or False"),
        ({"dtype": "int32"}, ValueError, "float32 or float64"),
        ({"from_pixels": True, "visualize_reward": True}, ValueError, "leak the reward"),
        ({"renderer": "vulkan"}, ValueError, "renderer 'vulkan'"),
        ({"render_mode": "rgb"}, ValueError, "render_mode 'rgb'"),
        ({"preset": "drq2"}, ValueError, "preset 'drq2'. Did you mean"),
        ({"on_divergence": "ignore"}, ValueError, "raise, truncate"),
        ({"task_kwargs": {"randon": 1}}, TypeError, "task_kwargs key 'randon'"),
        ({"environment_kwargs": {"time_limit": 1}}, TypeError, "option of its own"),
        ({"environment_kwargs": [1]}, TypeError, "must be a dict"),
    ],
)
def test_bad_options(way_in, options, error, words):
    with pytest.raises(error, match=words):
        WAYS_IN[way_in](**{"domain_name": "walker", "task_name": "walk", **options})


def test_an_unknown_option_gets_a_near_match():
    with pytest.raises(TypeError, match=r"option 'frameskip'\. Did you mean 'frame_skip'"):
        dmc2gym.make("walker", "walk", frameskip=2)


def test_numpy_numbers_are_taken_and_the_users_dicts_are_left_alone():
    task_kwargs = {"random": np.int64(7), "time_limit": 2}
    config = Config.from_options("cup-catch", frame_skip=np.int32(2), task_kwargs=task_kwargs)
    assert (config.seed, config.time_limit, config.frame_skip) == (7, 2.0, 2)
    assert task_kwargs == {"random": 7, "time_limit": 2}


@pytest.mark.parametrize(
    ("preset", "task", "skip", "shape", "camera"),
    [
        ("planet", "cartpole-swingup", 8, (3, 64, 64), 0),
        ("planet", "cup-catch", 4, (3, 64, 64), 0),
        ("drq", "cheetah-run", 4, (9, 84, 84), 0),
        ("drq", "cartpole-swingup", 8, (9, 84, 84), 0),
        ("drq", "cartpole-balance", 2, (9, 84, 84), 0),
        ("drq", "reacher-hard", 2, (9, 84, 84), 0),
        ("drq", "walker-walk", 2, (9, 84, 84), 0),
        ("drqv2", "quadruped-walk", 2, (9, 84, 84), 2),
        ("tdmpc2", "reacher-easy", 2, (9, 64, 64), 0),
        ("dreamerv3", "quadruped-run", 1, (64, 64, 3), 2),
    ],
)
def test_presets(preset, task, skip, shape, camera):
    env = dmc2gym.make(task, preset=preset)
    assert (env._frame_skip, env.observation_space.shape, env._camera_id) == (skip, shape, camera)


def test_explicit_options_win_over_a_preset_even_at_their_defaults():
    env = dmc2gym.make("quadruped-walk", preset="tdmpc2", frame_skip=1, height=84, camera_id=0)
    assert (env._frame_skip, env.observation_space.shape, env._camera_id) == (1, (9, 84, 64), 0)
    assert dmc2gym.make("cup-catch", preset="drq", from_pixels=False).reset().shape == (8,)
