import copy
import pickle
import random
import warnings

import numpy as np
import pytest
from easydict import EasyDict
from PIL import Image

import dmc2gym
from dmc2gym import DMC2GymEnv
from tests.support import assert_same, decode, flat, oracle, run_python

CARTPOLE = {"domain_name": "cartpole", "task_name": "balance"}


def play(env):
    steps = [env.step(env.random_action())]
    while not steps[-1].done:
        steps.append(env.step(env.random_action()))
    return steps


@pytest.mark.slow
def test_the_main_job(tmp_path):
    env = DMC2GymEnv(EasyDict(**CARTPOLE, frame_skip=2, from_pixels=True))
    env.enable_save_replay(replay_path="./video")
    env.seed(314, dynamic_seed=False)
    obs = env.reset()
    assert (obs.dtype, obs.shape) == (np.uint8, (3, 84, 84))
    steps = play(env)
    assert steps[-1].info["eval_episode_return"] == pytest.approx(sum(s.reward[0] for s in steps))
    assert not any("eval_episode_return" in step.info for step in steps[:-1])
    (video,) = (tmp_path / "video").iterdir()
    assert len(decode(video)[1]) == 501


def test_the_constructor_loads_no_simulator():
    run_python("""
        import pickle, sys, dmc2gym
        cfg = {"domain_name": "dog", "task_name": "run", "from_pixels": True, "replay_path": "v"}
        env = pickle.loads(pickle.dumps(dmc2gym.DMC2GymEnv(cfg=cfg)))
        env.seed(0)
        assert env.random_action().shape == (38,) and env.observation_space.shape == (3, 84, 84)
        assert not {"mujoco", "dm_control", "OpenGL", "glfw"} & set(sys.modules)
    """)


@pytest.mark.parametrize(
    ("task", "dims"),
    [
        ("ball_in_cup-catch", (8, 2, 8)),
        ("cartpole-balance", (4, 1, 5)),
        ("cartpole-swingup", (4, 1, 5)),
        ("cheetah-run", (18, 6, 17)),
        ("finger-spin", (6, 2, 9)),
        ("point_mass-easy", (4, 2, 4)),
        ("reacher-easy", (4, 2, 6)),
        ("walker-walk", (18, 6, 24)),
    ],
)
def test_the_spaces_are_final_before_reset(task, dims):
    env = DMC2GymEnv({"domain_name": task, "frame_skip": 3})
    spaces = env.state_space, env.action_space, env.observation_space
    assert tuple(space.shape[0] for space in spaces) == dims
    assert (env.reward_space.low.tolist(), env.reward_space.high.tolist()) == ([0], [3])
    assert env.reset() in spaces[2] and env.random_action().dtype == np.float32
    obs, reward, _, info = env.step(env.random_action())
    assert obs in spaces[2] and info["internal_state"].shape == spaces[0].shape
    assert (reward.dtype, reward.shape) == (np.float32, (1,)) and reward in env.reward_space


def test_task_kwargs_that_change_the_sizes():
    env = DMC2GymEnv({"domain_name": "cartpole-three_poles", "task_kwargs": {"num_poles": 4}})
    assert env.observation_space.shape == env.reset().shape == (14,)


def test_two_part_seeding():
    env = DMC2GymEnv(CARTPOLE | {"dtype": "float64"})
    env.seed(314)
    assert random.random() == random.Random(314).random()
    action, stream = env.random_action(), np.random.RandomState(314)
    for _ in range(2):
        seed = 314 + 100 * stream.randint(1, 1000)
        assert_same(env.reset(), flat(oracle("cartpole", "balance", seed).reset()))

    env.seed(314, dynamic_seed=False)
    assert_same(env.random_action(), action)
    for _ in range(2):
        assert_same(env.reset(), flat(oracle("cartpole", "balance", 314).reset()))
    assert np.random.rand() == np.random.RandomState(314).rand()

    env.seed(2**32 - 1)
    assert env.reset().shape == (5,)


def test_reset_after_close_builds_again_and_cfg_is_never_changed():
    cfg = EasyDict(**CARTPOLE, task_kwargs={"random": 4}, norm_obs={"use_norm": False})
    original = copy.deepcopy(cfg)
    env = DMC2GymEnv(cfg)
    first = env.reset()
    env.close()
    env.close()
    with pytest.raises(ValueError, match=r"Call reset\(\)"):
        env.step([0.0])
    assert_same(pickle.loads(pickle.dumps(env)).reset(), first)
    assert_same(env.reset(), first)
    assert cfg == original


def test_action_repeat_stack_and_clipping():
    keys = {"frame_skip": 2, "action_repeat": 3, "frame_stack": 3, "clip_rewards": True}
    env = DMC2GymEnv(CARTPOLE | keys | {"seed": 1, "episode_length": 12})
    plain = dmc2gym.make(**CARTPOLE, frame_skip=6)
    first = plain.reset()
    assert_same(env.reset(), np.stack([first] * 3))
    (second, one, _, _), (third, two, _, _) = plain.step([0.5]), plain.step([0.5])
    env.step([0.5])
    obs, reward, done, info = env.step([0.5])
    assert_same(obs, np.stack([first, second, third]))
    assert obs in env.observation_space and done
    assert reward.tolist() == env.reward_space.high.tolist() == [1]
    assert info["eval_episode_return"] == one + two


@pytest.mark.parametrize("channels_first", [True, False])
def test_warp_and_scale(channels_first):
    options = CARTPOLE | {"seed": 1, "from_pixels": True, "height": 48, "width": 72}
    keys = {"warp_frame": True, "resize": 24, "scale": True, "frame_stack": 2}
    env = DMC2GymEnv(options | keys | {"channels_first": channels_first})
    image = Image.fromarray(dmc2gym.make(**options, channels_first=False).reset())
    small = np.array((image if channels_first else image.convert("L")).reduce((3, 2)))
    obs = env.reset()
    assert obs in env.observation_space and obs.dtype == np.float32
    assert obs.shape == ((2, 3, 24, 24) if channels_first else (2, 24, 24))
    expected = np.moveaxis(small, -1, 0) if channels_first else small
    assert np.abs(obs[1] * 255 - expected).max() <= 1.001


def test_area_weights_where_pixels_are_split():
    from dmc2gym.envs.lazy.shaping import _area_weights

    np.testing.assert_allclose(_area_weights(3, 2), [[2 / 3, 1 / 3, 0], [0, 1 / 3, 2 / 3]])


def test_normalisation_uses_the_statistics_of_the_episode_so_far():
    options = {"domain_name": "cartpole-swingup", "seed": 1, "episode_length": 60}
    norms = {
        "norm_obs": {"use_norm": True},
        "norm_reward": {"use_norm": True, "reward_discount": 0.9},
    }
    env, plain = DMC2GymEnv(options | norms), DMC2GymEnv(options)
    for _ in range(2):
        assert_same(env.reset(), plain.reset())
        steps, raw = play(env), play(plain)
        assert_same([step[:2] for step in steps[:30]], [step[:2] for step in raw[:30]])
        seen = np.array([step.obs for step in raw], float)
        expected = np.clip((seen[-1] - seen.mean(0)) / (seen.std(0) + 1e-4), -3, 3)
        np.testing.assert_allclose(steps[-1].obs[3:], expected[3:], rtol=1e-3)
        returns = np.convolve([step.reward[0] for step in raw], 0.9 ** np.arange(60))[:60]
        deviation = np.sqrt(returns.var() + 1e-4 / 60) + 1e-4
        np.testing.assert_allclose(steps[-1].reward, raw[-1].reward / deviation, rtol=1e-3)
        assert steps[-1].info["eval_episode_return"] == raw[-1].info["eval_episode_return"]


def test_the_trainers_keys_pass_quietly_and_a_misspelling_is_pointed_out():
    trainer = {
        "env_id": "x",
        "collector_env_num": 1,
        "evaluator_env_num": 8,
        "n_evaluator_episode": 8,
        "stop_value": 1e6,
        "use_act_scale": True,
        "manager": {},
        "type": "dmc2gym",
        "import_names": [],
        "my_note": "unrelated",
    }
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        DMC2GymEnv(CARTPOLE | trainer)
    with pytest.raises(
        ValueError, match=r"'frameskip' would be ignored. Did you mean 'frame_skip'"
    ):
        DMC2GymEnv(CARTPOLE | {"frameskip": 4})


@pytest.mark.parametrize(
    ("cfg", "error", "words"),
    [
        (None, TypeError, "dict or an EasyDict"),
        ({}, ValueError, "no 'domain_name'"),
        (CARTPOLE | {"scale": True}, ValueError, "scale=True needs pixels"),
        (CARTPOLE | {"action_repeat": -1}, ValueError, "action_repeat"),
        (CARTPOLE | {"norm_obs": True}, TypeError, "use_norm"),
        (CARTPOLE | {"from_pixels": True, "warp_frame": True, "resize": 0}, ValueError, "resize"),
    ],
)
def test_bad_cfg(cfg, error, words):
    with pytest.raises(error, match=words):
        DMC2GymEnv(cfg)


def test_replay_from_state_observations_across_a_new_folder_and_close(tmp_path):
    env = DMC2GymEnv(CARTPOLE | {"episode_length": 2, "replay_path": "first"})
    for prepare in (lambda: None, lambda: env.enable_save_replay("second"), env.close):
        prepare()
        env.reset()
        play(env)
    assert [len(list((tmp_path / name).iterdir())) for name in ("first", "second")] == [1, 2]
