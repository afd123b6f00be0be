"""The mean and deviation of each feature over a dataset's observations, in one pass."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets.episodes import Episode

_VALUES_AT_ONCE = 2**20  # bounds the memory that pixels take as floats


def measure(episodes: Iterable[Episode], options: Mapping[str, Any]) -> dict[str, Any]:
    """In lists, shaped for one frame of a stack. Pixels have a figure for each colour."""
    moments: dict[str, _Moments] = {}
    for episode in episodes:
        for key, leaf in arrays.leaves(episode.observations).items():
            frames, axes = _newest_frames(leaf, options)
            for some in np.array_split(
                frames, min(len(frames), frames.size // _VALUES_AT_ONCE + 1)
            ):
                moments.setdefault(key, _Moments()).add(some.astype(np.float64), axes)
    return {
        "mean": arrays.from_leaves({key: each.mean[0].tolist() for key, each in moments.items()}),
        "std": arrays.from_leaves({key: each.std[0].tolist() for key, each in moments.items()}),
    }


def _newest_frames(leaf: Array, options: Mapping[str, Any]) -> tuple[Array, tuple[int, ...]]:
    """Without the older frames of their stacks, and with the axes to average over."""
    if leaf.dtype != np.uint8:
        return leaf[:, -(leaf.shape[1] // options["frame_stack"]) :], (0,)
    return (leaf[:, -3:], (0, 2, 3)) if options["channels_first"] else (leaf[..., -3:], (0, 1, 2))


class _Moments:
    """Merges groups by Chan's formula, which doesn't subtract large squares."""

    def __init__(self) -> None:
        self._count, self.mean, self._squares = 0, np.zeros(()), np.zeros(())

    def add(self, values: Array, axes: tuple[int, ...]) -> None:
        mean = values.mean(axes, keepdims=True)
        count, offset = values.size // mean.size, mean - self.mean
        share = count / (self._count + count)
        squares = np.square(values - mean).sum(axes, keepdims=True)
        self._squares = self._squares + squares + offset**2 * self._count * share
        self.mean, self._count = self.mean + offset * share, self._count + count

    @property
    def std(self) -> Array:
        return np.sqrt(self._squares / self._count)
