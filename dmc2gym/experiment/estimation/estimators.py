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


def magic(terms: Terms, counts: Array) -> Array:
    """Mix returns that follow the weights for j steps and the model after that.

    The mixture minimises their covariance plus their squared bias, which is their distance from
    the 90% interval of the weighted estimator.
    """
    from scipy.optimize import nnls

    low, high = np.percentile(weighted(terms, counts), [5, 95])
    num_episodes, steps = terms.residuals.shape
    lengths = np.unique([0, *np.geomspace(1, steps, _MAGIC_RETURNS).round().astype(int)])
    estimates = []
    for resample in counts:
        rows = np.repeat(np.arange(num_episodes), resample)
        weights = _relative(terms.log_weights[rows])
        corrections = _ratio(weights, weights.sum(axis=0)) * terms.residuals[rows]
        shares = np.column_stack([terms.first_values[rows] / num_episodes, corrections])
        shares = shares.cumsum(axis=1)[:, lengths]  # each episode's part of each j-step return
        returns = shares.sum(axis=0)
        bias = returns - np.clip(returns, low, high)
        spread = (shares - shares.mean(axis=0)) * np.sqrt(num_episodes / (num_episodes - 1))
        # The least |errors @ x| with x on the simplex is this solution, scaled to sum to 1.
        errors = np.vstack([spread, bias])
        system = np.vstack([errors / (np.abs(errors).max() or 1.0), np.ones(len(lengths))])
        target = np.zeros(len(system))
        target[-1] = 1.0
        mixture, _ = nnls(system, target, maxiter=100 * len(lengths))
        estimates.append(returns @ mixture / mixture.sum())
    return np.array(estimates)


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
    return numerators / np.where(denominators > 0, denominators, 1.0)
