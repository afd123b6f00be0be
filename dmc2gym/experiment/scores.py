"""The result of an evaluation, and its statistics."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.run_record import STANDARD, Setting

_RESAMPLES = 2000
_VALUES_AT_ONCE = 2**15  # in the resamples of one batch, which bounds the memory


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
        infos: Those of the task's form, by name. `infos[name][i]` has a row for the reset of
            episode `i`, and one for each of its steps.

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
    _setting: Setting = STANDARD  # for `report`, which compares only like with like
    infos: dict[str, list[Array]] = dataclasses.field(default_factory=dict)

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
        low, high = bootstrap(interquartile_mean, [self.returns])
        return float(low), float(high)

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Evaluation(mean={self.mean:.1f}, interval=({low:.1f}, {high:.1f}), "
            f"iqm={self.iqm:.1f}, episodes={len(self.returns)})"
        )


def concatenate(parts: list[Evaluation]) -> Evaluation:
    """One evaluation with the episodes of all `parts`, in order, and the infos that all have."""
    names = [name for name in parts[0].infos if all(name in part.infos for part in parts)]
    return Evaluation(
        returns=np.concatenate([part.returns for part in parts]),
        lengths=np.concatenate([part.lengths for part in parts]),
        seeds=np.concatenate([part.seeds for part in parts]),
        diverged=np.concatenate([part.diverged for part in parts]),
        videos=tuple(path for part in parts for path in part.videos),
        _setting=parts[0]._setting,
        infos={name: [each for part in parts for each in part.infos[name]] for name in names},
    )


def mean_interval(values: Array) -> tuple[float, float]:
    """A 95% percentile bootstrap interval of their mean."""
    low, high = bootstrap(lambda drawn: drawn.mean(axis=-1), [values])
    return float(low), float(high)


def interquartile_mean(values: Array) -> Array:
    """Along the last axis."""
    from scipy import stats  # on use, to keep `import dmc2gym` quick

    return stats.trim_mean(values, 0.25, axis=-1)


def bootstrap(
    statistic: Callable[..., Array], samples: Sequence[Array], resamples: int = _RESAMPLES
) -> Array:
    """The ends of a 95% percentile interval, along a new first axis.

    Args:
        statistic: Takes each sample as an argument, and reduces their last axis. If it has several
            values, they lie along its result's first axis.
        samples: Each is resampled apart from the others.
    """
    from scipy import stats

    if all(len(sample) == 1 for sample in samples):  # which SciPy refuses
        return np.array([statistic(*samples)] * 2)
    # The same samples always get the same interval. SciPy 1.15 renamed this argument.
    seed_name = "rng" if "rng" in inspect.signature(stats.bootstrap).parameters else "random_state"
    result = stats.bootstrap(
        samples,
        lambda *drawn, axis: statistic(*drawn),
        n_resamples=resamples,
        batch=max(1, _VALUES_AT_ONCE // sum(map(len, samples))),
        method="percentile",
        **{seed_name: np.random.default_rng(0)},
    )
    return np.array(result.confidence_interval)
