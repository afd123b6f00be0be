"""Statistics across tasks, as in Agarwal et al. (2021), with stratified bootstrap intervals.

`Scores` has an array for each task, whose last axis is the runs. Each task weighs the same,
however many runs it has. A statistic with several values has them along its first axis.
"""

import functools
import itertools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.scores import bootstrap, interquartile_mean

Scores: TypeAlias = list[Array]

SUMMARIES = ("IQM", "Mean", "Median", "Optimality gap")
THRESHOLDS = np.linspace(0, 1, 101)


def summaries(scores: Scores) -> Array:
    means = np.array([runs.mean(axis=-1) for runs in scores])
    gap = 1 - np.mean([np.minimum(runs, 1).mean(axis=-1) for runs in scores], axis=0)
    return np.array([_pooled_iqm(scores), means.mean(axis=0), np.median(means, axis=0), gap])


def profile(scores: Scores) -> Array:
    """The share of runs above each of `THRESHOLDS`."""
    shares = (np.less.outer(THRESHOLDS, runs).mean(axis=-1) for runs in scores)
    return functools.reduce(np.add, shares) / len(scores)  # one at a time, to spare memory


def improvement(own: Scores, others: Scores) -> Array:
    """The probability that a run beats another method's on a random task. A tie counts half."""
    pairs = zip(own, others, strict=True)
    signs = [np.sign(x[..., :, None] - y[..., None, :]).mean(axis=(-2, -1)) for x, y in pairs]
    return (1 + np.mean(signs, axis=0)) / 2


def with_interval(
    statistic: Callable[..., Array], *methods: Scores, resamples: int = 2000
) -> Array:
    """The statistic and the ends of its 95% interval, along a new first axis.

    The ends are NaN if a task has only one run, since its spread is then unknown.
    """
    value = statistic(*methods)
    samples = [runs for scores in methods for runs in scores]
    if min(map(len, samples)) < 2:
        return np.array([value, value * np.nan, value * np.nan])

    def of_resamples(*drawn: Array) -> Array:
        tasks = iter(drawn)
        return statistic(*(list(itertools.islice(tasks, len(scores))) for scores in methods))

    return np.array([value, *bootstrap(of_resamples, samples, resamples)])


def _pooled_iqm(scores: Scores) -> Array:
    pooled = np.concatenate(scores, axis=-1)
    counts = np.array([runs.shape[-1] for runs in scores])
    if (counts == counts[0]).all():
        return interquartile_mean(pooled)

    # SciPy's takes no weights. Each run covers a stretch of [0, 1], of which the middle counts.
    order = np.argsort(pooled, axis=-1)
    weights = np.repeat(1 / counts / len(counts), counts)[order]
    ends = weights.cumsum(axis=-1)
    in_middle = ends.clip(0.25, 0.75) - (ends - weights).clip(0.25, 0.75)
    return np.average(np.take_along_axis(pooled, order, axis=-1), axis=-1, weights=in_middle)
