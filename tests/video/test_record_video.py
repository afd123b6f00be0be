import signal
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import dmc2gym
from dmc2gym.wrappers import RecordVideo
from tests.support import assert_same, decode, psnr, run_python

SMALL = {"height": 64, "width": 96}


def cartpole(**options):
    return dmc2gym.make("cartpole", "swingup", episode_length=3, **options)


def play(env, steps=3):
    return [env.reset(), *(env.step([1.0]) for _ in range(steps))]


def test_the_video_shows_the_episode_at_the_simulated_speed(tmp_path):
    options = {
        "frame_skip": 4,
        "episode_length": 16,
        "from_pixels": True,
        "height": 16,
        "width": 16,
    }
    env = RecordVideo(dmc2gym.make("walker", "walk", **options), "videos")
    plain = dmc2gym.make("walker", "walk", **options)
    assert_same(env.reset(), plain.reset())
    expected = [plain.render(height=480, width=640)]
    for _ in range(4):
        assert not list(tmp_path.glob("videos/*.mp4"))
        assert_same(env.step(np.ones(6)), plain.step(np.ones(6)))
        expected.append(plain.render(height=480, width=640))

    assert list((tmp_path / "videos").iterdir()) == env.paths
    metadata, frames = decode(env.paths[0])
    assert (metadata["codec"], metadata["fps"], metadata["duration"]) == ("h264", 10, 0.5)
    assert metadata["pix_fmt"].startswith("yuv420p")
    data = env.paths[0].read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")  # so a browser can start before it has it all
    scores = np.array([[psnr(frame, wanted) for wanted in expected] for frame in frames])
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 3, 4] and scores.diagonal().min() > 33


def test_a_gymnasium_env_under_a_shorter_time_limit():
    inner = gymnasium.make("dmc2gym/cartpole-swingup-v0", max_episode_steps=2, frame_skip=3)
    env = RecordVideo(inner, "videos", height=33, width=51, episode_trigger=lambda n: n != 1)
    assert isinstance(env, gymnasium.Wrapper) and isinstance(env, RecordVideo)
    for _ in range(3):
        assert play(env, 2)[-1][3]
    assert [path.name.split("-")[-2] for path in env.paths] == ["episode0000", "episode0002"]
    metadata, frames = decode(env.paths[1])
    assert metadata["size"] == (52, 34) and len(frames) == 3
    assert metadata["fps"] == pytest.approx(100 / 3, abs=0.01)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("environment_kwargs", [None, {"legacy_step": False}])
def test_a_vector_env_records_each_episode_through_its_last_frame(mode, environment_kwargs):
    options = {"episode_length": 20, "frame_skip": 10, "environment_kwargs": environment_kwargs}
    envs = dmc2gym.make_vec("reacher", "easy", 3, seed=0, autoreset_mode=mode, **options)
    envs = RecordVideo(envs, "videos", env_ids=[0, 2], **SMALL)
    assert isinstance(envs, gymnasium.vector.VectorEnv) and envs.autoreset_mode is mode
    envs.reset()
    for _ in range(4 if mode is AutoresetMode.SAME_STEP else 5):
        envs.step(np.ones((3, 2)))
    envs.close()
    assert [path.name.split("-")[-3] for path in envs.paths] == ["env0", "env2"] * 2

    single = dmc2gym.make("reacher", "easy", seed=2, **options)
    for path in envs.paths[1::2]:
        single.reset()
        for _ in range(2):
            single.step([1, 1])
        frames, last = decode(path)[1], single.render(**SMALL)
        assert len(frames) == 3 and psnr(frames[2], last) > max(28, psnr(frames[0], last))


def test_an_episode_cut_short_is_kept_and_a_reset_alone_is_not(tmp_path):
    env = RecordVideo(cartpole(), "videos", **SMALL)
    play(env, 1)
    env.reset()
    play(env, 2)
    env.close()
    assert [len(decode(path)[1]) for path in env.paths] == [2, 3]
    assert sorted((tmp_path / "videos").iterdir()) == sorted(env.paths)


def test_envs_share_a_folder_with_an_odd_name_and_overwrite_nothing():
    folder = "-my videos; $(echo) 'видео' 100%d:a"
    envs = [RecordVideo(cartpole(), folder, **SMALL) for _ in range(3)]
    for env in envs:
        env.reset()
    for _ in range(3):
        for env in envs:
            env.step([1.0])
    assert [len(decode(path.absolute())[1]) for path in Path(folder).iterdir()] == [4, 4, 4]


@pytest.mark.slow
def test_processes_share_a_folder_and_a_forked_worker_does_not_hold_the_encoder(tmp_path):
    code = """
        import os, dmc2gym
        env = dmc2gym.make("cartpole", "swingup", episode_length=2)
        env = dmc2gym.wrappers.RecordVideo(env, "videos", height=32, width=32)
        env.reset()
        env.step([0.0])
        reading, writing = os.pipe()
        if os.fork() == 0:
            os.close(writing)
            os.read(reading, 1)  # until the parent has gone
            os._exit(0)
        assert env.step([0.0])[2] and len(env.paths) == 1
    """
    run_python(code)
    run_python(code)
    assert [len(decode(path)[1]) for path in tmp_path.glob("videos/*")] == [3, 3]


@pytest.mark.slow
def test_ctrl_c_leaves_a_playable_file(tmp_path):
    run_python(
        """
        import os, signal, dmc2gym
        os.setpgrp()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        env = dmc2gym.make("cartpole-swingup")
        env = dmc2gym.wrappers.RecordVideo(env, "v", height=32, width=32)
        env.reset()
        for _ in range(5):
            env.step([0.0])
        os.killpg(os.getpid(), signal.SIGINT)
        signal.pause()
        """,
        status=-signal.SIGINT,
    )
    assert [len(decode(path)[1]) for path in tmp_path.glob("v/*")] == [6]


def test_ctrl_c_in_the_middle_of_a_frame_keeps_the_frames_before_it(monkeypatch):
    env = RecordVideo(cartpole(), "videos", **SMALL)
    play(env, 1)
    video = env._recorder._files[0]

    def interrupted(frame):
        video._pipe.write(frame.tobytes()[:100])
        raise KeyboardInterrupt

    monkeypatch.setattr(video, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        env.step([0.0])
    assert len(decode(env.paths[0])[1]) == 2 and video._encoder.returncode == 0


def test_a_dead_encoder_is_reported_and_earlier_videos_stay(tmp_path):
    env = RecordVideo(cartpole(), "videos", **SMALL)
    play(env)
    play(env, 1)
    encoder = env._recorder._files[0]._encoder
    encoder.kill()
    encoder.wait()
    with pytest.raises(OSError, match=r"Could not write the video.*status -9"):
        env.step([0.0])
    play(env)
    assert [len(decode(path)[1]) for path in (tmp_path / "videos").iterdir()] == [4, 4]


@pytest.mark.slow
def test_no_room_for_a_video_is_reported_and_earlier_videos_stay(tmp_path):
    result = run_python("""
        import resource, dmc2gym
        env = dmc2gym.wrappers.RecordVideo(dmc2gym.make("cup-catch", episode_length=2), "v")
        for _ in range(2):
            env.reset()
            try:
                while not env.step([1, 1])[2]:
                    pass
            except OSError as error:
                print(error)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    """)
    assert "Could not write the video" in result.stdout and "free space" in result.stdout
    assert [len(decode(path)[1]) for path in tmp_path.glob("v/*")] == [3]


def test_mistakes_show_when_recording_is_enabled(tmp_path):
    (tmp_path / "taken").write_text("a file")
    with pytest.raises(OSError, match=r"Can't write videos to .*taken"):
        RecordVideo(cartpole(), "taken/videos")
    with pytest.raises(OSError, match="Can't write videos"):
        dmc2gym.DMC2GymEnv({"domain_name": "cartpole-balance"}).enable_save_replay("taken")
    with pytest.raises(TypeError, match=r"takes an env from dmc2gym\.make"):
        RecordVideo(gymnasium.make("CartPole-v1"), "videos")
    with pytest.raises(ValueError, match="camera_id"):
        RecordVideo(cartpole(), "videos", camera_id=5)
    many = dmc2gym.make_vec("cartpole", "balance", 17)
    with pytest.raises(ValueError, match="Choose some with env_ids"):
        RecordVideo(many, "videos")
    with pytest.raises(ValueError, match="env_ids must be an integer from 0 to 16"):
        RecordVideo(many, "videos", env_ids=[17])
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
