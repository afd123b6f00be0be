"""The mean and standard deviation of each feature of a dataset's observations, in one pass."""

import collections
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets.episodes import Episode

_VALUES_AT_ONCE = 2**20  # bounds the memory that pixels take as floats
_IMAGE_DIMENSIONS = 4  # of an episode's images, with the axis of its steps


def measure(episodes: Iterable[Episode], options: Mapping[str, Any]) -> dict[str, Any]:
    """The `Tally.statistics` of these episodes."""
    tally = Tally(options)
    for episode in episodes:
        tally.add(episode)
        del episode  # or it would stay in memory while the next is read
    return tally.statistics()


class Tally:
    """Follows the episodes of a dataset that has these `options`.

    Attributes:
        numbers: Those of the episodes so far. Their order decides the last bits of the result.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.numbers: list[int] = []
        self._frame_stack: int = options["frame_stack"]
        self._channels_first: bool = options["channels_first"]
        self._moments_of: dict[str, _Moments] = collections.defaultdict(_Moments)

    def add(self, episode: Episode) -> None:
        for key, leaf in arrays.leaves(episode.observations).items():
            frames, axes = self._newest_frames(leaf)
            num_chunks = min(len(frames), frames.size // _VALUES_AT_ONCE + 1)
            for chunk in np.array_split(frames, num_chunks):
                self._moments_of[key].add(chunk.astype(np.float64, order="C"), axes)
        self.numbers.append(episode.number)

    def statistics(self) -> dict[str, Any]:
        """The "mean" and "std", as lists that are shaped for one frame of a stack.

        Images have one value for each channel. A dict observation gives dicts.
        """
        # Index 0 drops the time axis, which the moments keep with a size of 1.
        means = {key: moments.mean[0].tolist() for key, moments in self._moments_of.items()}
        stds = {key: moments.std[0].tolist() for key, moments in self._moments_of.items()}
        return {"mean": arrays.from_leaves(means), "std": arrays.from_leaves(stds)}

    def _newest_frames(self, leaf: Array) -> tuple[Array, tuple[int, ...]]:
        """Each step's newest frame, so that none counts twice, and the axes to average over."""
        is_image = leaf.ndim == _IMAGE_DIMENSIONS
        if is_image and not self._channels_first:
            num_channels = leaf.shape[-1] // self._frame_stack
            return leaf[..., -num_channels:], (0, 1, 2)
        frame_size = leaf.shape[1] // self._frame_stack
        return leaf[:, -frame_size:], (0, 2, 3) if is_image else (0,)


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
