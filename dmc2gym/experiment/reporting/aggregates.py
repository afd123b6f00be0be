"""Statistics across tasks, as in Agarwal et al. (2021), with stratified bootstrap intervals.

`Scores` has an array for each task, whose last axis is the runs. Tasks may differ in their number.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.scores import interquartile_mean

Scores: TypeAlias = list[Array]

SUMMARIES = ("IQM", "Mean", "Median", "Optimality gap")
THRESHOLDS = np.linspace(0, 1, 101)

_RESAMPLES_AT_ONCE = 500


def summaries(scores: Scores) -> Array:
    pooled = np.concatenate(scores, axis=-1)
    means = np.array([of_task.mean(axis=-1) for of_task in scores])
    gap = 1 - np.minimum(pooled, 1).mean(axis=-1)
    return np.stack([interquartile_mean(pooled), means.mean(0), np.median(means, 0), gap], axis=-1)


def profile(scores: Scores) -> Array:
    """The share of runs above each of `THRESHOLDS`."""
    return (np.concatenate(scores, axis=-1)[..., None] > THRESHOLDS).mean(axis=-2)


def improvement(own: Scores, others: Scores) -> Array:
    """The probability that a run beats another method's on a random task. A tie counts half."""
    pairs = zip(own, others, strict=True)
    signs = [np.sign(x[..., :, None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
    return (1 + np.mean(signs, axis=0)) / 2


def with_interval(
    statistic: Callable[..., Array], *methods: Scores, resamples: int = 2000
) -> Array:
    """The statistic and the ends of its 95% interval, along a new first axis."""
    random = np.random.default_rng(0)

    def resample(scores: Scores) -> Scores:
        return [random.choice(runs, (_RESAMPLES_AT_ONCE, len(runs))) for runs in scores]

    rounds = range(resamples // _RESAMPLES_AT_ONCE)
    estimates = np.concatenate([statistic(*map(resample, methods)) for _ in rounds])
    return np.array([statistic(*methods), *np.percentile(estimates, [2.5, 97.5], axis=0)])
