"""The mean and standard deviation of each feature of a dataset's observations, in one pass."""

import collections
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets.episodes import Episode

_VALUES_AT_ONCE = 2**20  # bounds the memory that pixels take as floats
_COLOURS = 3


def measure(episodes: Iterable[Episode], options: Mapping[str, Any]) -> dict[str, Any]:
    """The "mean" and "std", as lists that are shaped for one frame of a stack.

    Pixels have one value for each colour. A dict observation gives dicts.
    """
    moments_of: dict[str, _Moments] = collections.defaultdict(_Moments)
    for episode in episodes:
        _add_episode(moments_of, episode, options)
        del episode  # or it would stay in memory while the next is read

    # Index 0 drops the time axis, which the moments keep with a size of 1.
    means = {key: moments.mean[0].tolist() for key, moments in moments_of.items()}
    stds = {key: moments.std[0].tolist() for key, moments in moments_of.items()}
    return {"mean": arrays.from_leaves(means), "std": arrays.from_leaves(stds)}


def _add_episode(
    moments_of: Mapping[str, "_Moments"], episode: Episode, options: Mapping[str, Any]
) -> None:
    for key, leaf in arrays.leaves(episode.observations).items():
        frames, axes = _newest_frames(leaf, options)
        num_chunks = min(len(frames), frames.size // _VALUES_AT_ONCE + 1)
        for chunk in np.array_split(frames, num_chunks):
            moments_of[key].add(chunk.astype(np.float64), axes)


def _newest_frames(leaf: Array, options: Mapping[str, Any]) -> tuple[Array, tuple[int, ...]]:
    """Each step's newest frame, so that none counts twice, and the axes to average over."""
    if leaf.dtype != np.uint8:
        frame_size = leaf.shape[1] // options["frame_stack"]
        return leaf[:, -frame_size:], (0,)
    if options["channels_first"]:
        return leaf[:, -_COLOURS:], (0, 2, 3)
    return leaf[..., -_COLOURS:], (0, 1, 2)


class _Moments:
    """A running mean and deviation. Chan's formula merges chunks without subtracting squares."""

    def __init__(self) -> None:
        self.mean = np.zeros(())
        self._count = 0
        self._squares = np.zeros(())  # the sum of squared distances from the mean

    def add(self, chunk: Array, axes: tuple[int, ...]) -> None:
        chunk_mean = chunk.mean(axes, keepdims=True)
        chunk_count = chunk.size // chunk_mean.size
        chunk_squares = np.square(chunk - chunk_mean).sum(axes, keepdims=True)

        offset = chunk_mean - self.mean
        chunk_share = chunk_count / (self._count + chunk_count)
        self._squares = self._squares + chunk_squares + offset**2 * self._count * chunk_share
        self.mean = self.mean + offset * chunk_share
        self._count += chunk_count

    @property
    def std(self) -> Array:
        return np.sqrt(self._squares / self._count)
