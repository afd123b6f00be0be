"""Small footage, and a user's variations."""

from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image

import dmc2gym
from dmc2gym.variations import Variation


class Slope(Variation):
    def __init__(self, most):
        self.most = most

    def reset(self, envs):
        envs["gravity"][:, 0] = envs.uniform(-self.most, self.most)


def color_of(video, frame):
    """Each frame of the tests' footage is plain, in a colour that tells which it is."""
    return np.stack(np.broadcast_arrays(40 + 20 * video, 40 + 30 * frame, 200), axis=-1)


def write_frames(folder, video=0, length=4, size=(24, 16), suffix=".png"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for frame in range(length):
        image = Image.new("RGB", size, tuple(color_of(video, frame).tolist()))
        image.save(folder / f"{frame:05}{suffix}")
    return folder


def write_folders(root, names=("a", "b", "c"), length=4):
    for video, name in enumerate(names):
        write_frames(Path(root, name), video, length)
    return str(root)


def write_mp4(path, video=0, length=4, size=(32, 16)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    writer = imageio_ffmpeg.write_frames(str(path), size, quality=9, ffmpeg_log_level="error")
    writer.send(None)
    for frame in range(length):
        writer.send(np.full((*size[::-1], 3), color_of(video, frame), np.uint8))
    writer.close()


def started(task, num_envs, seed=0, **options):
    envs = dmc2gym.make_vec(task, num_envs=num_envs, **options)
    envs.reset(seed=seed)
    return envs


def idle(envs):
    return envs.step(np.zeros(envs.action_space.shape))


def assert_uniform(values, low, high):
    """By Kolmogorov and Smirnov's test, at a level of about 1e-4."""
    shares = np.sort(np.ravel((values - low) / (high - low)))
    assert shares[0] >= -1e-6 and shares[-1] <= 1 + 1e-6
    assert np.abs(shares - np.linspace(0, 1, len(shares))).max() < 2.2 / np.sqrt(len(shares))
