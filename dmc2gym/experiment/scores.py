"""The result of an evaluation, and its statistics."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dmc2gym.common.arrays import Array

_RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100  # bounds the memory


@dataclasses.dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns: each episode's result, and statistics over the episodes.

    The intervals measure the spread over episodes, and not over training runs.

    Attributes:
        returns: Each episode's sum of rewards. Shape `(episodes,)`, as are the next three.
        lengths: Each episode's length, in agent steps.
        seeds: Each episode's seed. `env.reset(seed=int(seeds[i]))` starts episode `i` again.
        diverged: Whether each episode was cut short because the physics blew up.
        videos: The files that were written, in the order of their episodes.

    Example:
        ```python
        import dmc2gym

        result = dmc2gym.evaluate("random", "cartpole", "balance", episodes=8, episode_length=50)
        low, high = result.interval
        assert low <= result.mean <= high
        print("The worst episode has the seed", result.seeds[result.returns.argmin()])
        ```
    """

    returns: Array
    lengths: Array
    seeds: Array
    diverged: Array
    videos: tuple[Path, ...]

    @property
    def mean(self) -> float:
        """The mean return."""
        return float(self.returns.mean())

    @property
    def iqm(self) -> float:
        """The interquartile mean: that of the returns without the lowest and highest quarter."""
        return float(interquartile_mean(self.returns))

    @functools.cached_property
    def interval(self) -> tuple[float, float]:
        """The low and high ends of a 95% percentile bootstrap interval of `mean`."""
        return mean_interval(self.returns)

    @functools.cached_property
    def iqm_interval(self) -> tuple[float, float]:
        """The low and high ends of a 95% percentile bootstrap interval of `iqm`."""
        return _bootstrap_interval(self.returns, interquartile_mean)

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Evaluation(mean={self.mean:.1f}, interval=({low:.1f}, {high:.1f}), "
            f"iqm={self.iqm:.1f}, episodes={len(self.returns)})"
        )


def concatenate(parts: list[Evaluation]) -> Evaluation:
    """One evaluation with the episodes of all `parts`, in order."""
    return Evaluation(
        returns=np.concatenate([part.returns for part in parts]),
        lengths=np.concatenate([part.lengths for part in parts]),
        seeds=np.concatenate([part.seeds for part in parts]),
        diverged=np.concatenate([part.diverged for part in parts]),
        videos=tuple(path for part in parts for path in part.videos),
    )


def mean_interval(values: Array) -> tuple[float, float]:
    """A 95% percentile bootstrap interval of their mean."""
    return _bootstrap_interval(values, _mean)


def _mean(values: Array) -> Array:
    return values.mean(axis=-1)


def interquartile_mean(values: Array) -> Array:
    count = values.shape[-1]
    quarter = count // 4
    middle_half = np.sort(values)[..., quarter : count - quarter]
    return middle_half.mean(axis=-1)


def _bootstrap_interval(values: Array, statistic: Callable[[Array], Array]) -> tuple[float, float]:
    """`statistic` reduces the last axis, so that it can take many resamples at once."""
    random = np.random.RandomState(0)  # the same returns always get the same interval
    estimates = []
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        resamples = random.choice(values, (_RESAMPLES_AT_ONCE, len(values)))
        estimates.append(statistic(resamples))
    low, high = np.percentile(estimates, [2.5, 97.5])
    return float(low), float(high)
