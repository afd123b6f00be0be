"""The estimators. Each takes `counts`, with a row for each bootstrap resample of the episodes."""

from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array

_MAGIC_RETURNS = 25  # the most j-step returns that it mixes


class Terms(NamedTuple):
    """Each is discounted to the episode's start, and is 0 after its end.

    Attributes:
        log_weights: The sum of the log ratios up to and including each step.
        residuals: The reward less Q, plus the next step's V. Without a model, the reward.
        first_values: V at each episode's start. Without a model, 0.
    """

    log_weights: Array
    residuals: Array
    first_values: Array


def plain(terms: Terms, counts: Array) -> Array:
    """Per-decision importance sampling, or with a model the doubly robust estimator."""
    by_episode = terms.first_values + (np.exp(terms.log_weights) * terms.residuals).sum(axis=1)
    return counts @ by_episode / len(by_episode)


def weighted(terms: Terms, counts: Array) -> Array:
    """The same, with each step's weights normalised over the episodes."""
    weights = _relative(terms.log_weights)
    by_step = _ratio(counts @ (weights * terms.residuals), counts @ weights)
    return counts @ terms.first_values / len(weights) + by_step.sum(axis=1)


def magic(terms: Terms, counts: Array, resamples: Array) -> Array:
    """Mix returns that follow the weights for j steps and the model after that.

    The mixture minimises their covariance plus their squared bias, which is their distance from
    the 90% interval that the weighted estimator has over `resamples`.
    """
    low, high = np.percentile(weighted(terms, resamples), [5, 95])
    num_episodes, steps = terms.residuals.shape
    lengths = np.unique([0, *np.geomspace(1, steps, _MAGIC_RETURNS).round().astype(int)])
    is_within = np.arange(steps)[:, None] < lengths
    weights = _relative(terms.log_weights)
    corrections = weights * terms.residuals

    estimates = []
    for count in counts:
        # Each episode's part of each j-step return.
        shares = corrections @ _ratio(is_within, (count @ weights)[:, None])
        shares += terms.first_values[:, None] / num_episodes
        shares = np.repeat(shares, count, axis=0)
        returns = shares.sum(axis=0)
        bias = returns - np.clip(returns, low, high)
        spread = (shares - shares.mean(axis=0)) * np.sqrt(num_episodes / (num_episodes - 1))
        estimates.append(returns @ _least_mixture(np.vstack([spread, bias])))
    return np.array(estimates)


def _least_mixture(errors: Array) -> Array:
    """The x that minimises |errors @ x|, of those that are not negative and sum to 1."""
    from scipy.optimize import nnls  # on use, to keep `import dmc2gym` quick

    # A last row asks softly for the sum. That changes only the solution's scale.
    size = errors.shape[1]
    system = np.vstack([errors / (np.abs(errors).max() or 1.0), np.ones(size)])
    target = np.zeros(len(system))
    target[-1] = 1.0
    mixture, _ = nnls(system, target, maxiter=100 * size)
    return mixture / mixture.sum()


def effective_sample_size(log_weights: Array) -> float:
    """Of the whole episodes' weights."""
    weights = _relative(log_weights[:, -1])
    return float(_ratio(weights.sum() ** 2, np.square(weights).sum()))


def _relative(log_weights: Array) -> Array:
    """The weights over each step's largest, which can't overflow."""
    largest = log_weights.max(axis=0)
    return np.exp(log_weights - np.where(np.isfinite(largest), largest, 0.0))


def _ratio(numerators: Array, denominators: Array) -> Array:
    """A step at which no episode has any weight adds nothing."""
    has_weight = denominators > np.finfo(float).tiny
    return np.where(has_weight, numerators, 0.0) / np.where(has_weight, denominators, 1.0)
