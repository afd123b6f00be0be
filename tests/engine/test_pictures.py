import numpy as np
import pytest

import dmc2gym
from tests.support import assert_same

SMALL = {"height": 20, "width": 24, "renderer": "builtin", "frame_skip": 4}
ALL = {"obs_type": "state+segmentation+pixels+depth", "camera_id": [1, "side"], "frame_stack": 2}
MODES = {"pixels": "rgb_array", "depth": "depth_array", "segmentation": "segmentation_array"}


@pytest.mark.parametrize("channels_first", [True, False])
def test_frames_and_cameras_are_joined_along_the_channels(channels_first):
    env = dmc2gym.make("walker-walk", channels_first=channels_first, **SMALL, **ALL)
    frames = {kind: [] for kind in MODES}
    env.reset()
    for _ in range(3):
        obs = env.step(np.ones(6))[0]
        for kind, mode in MODES.items():
            frames[kind] += [np.atleast_3d(env.render(mode, camera_id=each)) for each in (1, 0)]
    assert obs in env.observation_space
    assert list(obs) == ["depth", "pixels", "segmentation", "state"]
    for kind in MODES:
        expected = np.concatenate(frames[kind][-4:], axis=2)
        assert_same(obs[kind], expected.transpose(2, 0, 1) if channels_first else expected)
    assert_same(env.render(), frames["pixels"][-2])


def test_a_batch_and_its_snapshot_observe_what_single_envs_do():
    envs = dmc2gym.make_vec("walker-walk", num_envs=3, seed=0, **SMALL, **ALL)
    single = dmc2gym.make("walker-walk", seed=2, **SMALL, **ALL)
    envs.reset(), single.reset()
    for _ in range(2):
        obs, expected = envs.step(np.ones((3, 6)))[0], single.step(np.ones(6))[0]
        assert_same({key: value[2] for key, value in obs.items()}, expected)
    saved = envs.snapshot()
    envs.reset()
    assert_same(envs.restore(saved), obs)
    assert_same(single.restore(saved[2]), expected)


@pytest.mark.parametrize(
    ("obs_type", "shape", "dtype"), [("depth", 3, np.float32), ("segmentation", 6, np.int32)]
)
def test_one_kind_alone_is_an_array(obs_type, shape, dtype):
    obs = dmc2gym.make("cartpole-balance", obs_type=obs_type, frame_stack=3, **SMALL).reset()
    assert (obs.shape, obs.dtype) == ((shape, 20, 24), dtype)


def test_the_lazy_env_takes_them():
    cfg = {"domain_name": "walker", "task_name": "walk", **SMALL, **ALL, "scale": True}
    env = dmc2gym.DMC2GymEnv(cfg)
    obs = env.reset()
    assert obs in env.observation_space
    assert obs["segmentation"].dtype == np.int32
    with pytest.raises(ValueError, match="one camera's pixels"):
        dmc2gym.DMC2GymEnv(cfg | {"warp_frame": True})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"obs_type": "pixels+sound"}, "part of obs_type"),
        ({"obs_type": "depth+depth"}, "repeats a part"),
        ({"obs_type": "pixels", "camera_id": []}, "number of cameras"),
        ({"obs_type": "depth", "camera_id": [0, "top"]}, "Unknown camera_id 'top'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        dmc2gym.make("walker-walk", **options)
