"""The estimators' formulas."""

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


class Mean(NamedTuple):
    """An estimate. `pulls` has how far each episode moves it, to first order. They sum to 0."""

    value: float
    pulls: Array

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Student's, with the fewer degrees of freedom the fewer episodes make up the variance.

        Those are Satterthwaite's: about the number of episodes for normal pulls, and 2 if one
        episode outweighs the rest. A bootstrap is too narrow for weights with such tails.
        """
        from scipy import stats  # on use, to keep `import dmc2gym` quick

        largest = np.abs(self.pulls).max()
        if largest == 0:
            return self.value, self.value
        count = len(self.pulls)
        squares = np.square(self.pulls / largest)
        standard_error = largest * np.sqrt(squares.sum() * count / (count - 1))
        degrees = min(count - 1, 2 * squares.sum() ** 2 / np.square(squares).sum())
        low, high = stats.t.interval(level, degrees, self.value, standard_error)
        return float(low), float(high)


def plain(terms: Terms) -> Mean:
    """Per-decision importance sampling, or with a model the doubly robust estimator."""
    by_episode = terms.first_values + (np.exp(terms.log_weights) * terms.residuals).sum(axis=1)
    value = by_episode.mean()
    return Mean(float(value), (by_episode - value) / len(by_episode))


def weighted(terms: Terms) -> Mean:
    """The same, with each step's weights normalised over the episodes."""
    weights = _normalised(terms.log_weights)
    by_step = (weights * terms.residuals).sum(axis=0)
    first_value = terms.first_values.mean()
    pulls = (terms.first_values - first_value) / len(weights)
    pulls += (weights * (terms.residuals - by_step)).sum(axis=1)
    return Mean(float(first_value + by_step.sum()), pulls)


def magic(terms: Terms) -> float:
    """Mix returns that follow the weights for j steps and the model after that.

    The mixture minimises their covariance plus their squared bias, which is their distance from
    the weighted estimator's 90% interval.
    """
    num_episodes, steps = terms.residuals.shape
    lengths = np.unique([0, *np.geomspace(1, steps, _MAGIC_RETURNS).round().astype(int)])
    is_within = np.arange(steps)[:, None] < lengths
    # Each episode's part of each j-step return.
    shares = (_normalised(terms.log_weights) * terms.residuals) @ is_within
    shares += terms.first_values[:, None] / num_episodes
    returns = shares.sum(axis=0)
    bias = returns - np.clip(returns, *weighted(terms).interval(0.9))
    spread = (shares - shares.mean(axis=0)) * np.sqrt(num_episodes / (num_episodes - 1))
    return float(returns @ _least_mixture(np.vstack([spread, bias])))


def _least_mixture(errors: Array) -> Array:
    """The x that minimises |errors @ x|, of those that are not negative and sum to 1."""
    from scipy.optimize import nnls

    # A last row asks softly for the sum. That changes only the solution's scale.
    size = errors.shape[1]
    system = np.vstack([errors / (np.abs(errors).max() or 1.0), np.ones(size)])
    target = np.zeros(len(system))
    target[-1] = 1.0
    mixture, _ = nnls(system, target, maxiter=100 * size)
    return mixture / mixture.sum()


def effective_sample_size(log_weights: Array) -> float:
    """Of the whole episodes' weights."""
    squares = np.square(_normalised(log_weights[:, -1])).sum()
    return float(1 / squares) if squares else 0.0


def _normalised(log_weights: Array) -> Array:
    """Each step's weights sum to 1, or to 0 if no episode has any weight left."""
    largest = log_weights.max(axis=0)
    relative = np.exp(log_weights - np.where(np.isfinite(largest), largest, 0.0))  # can't overflow
    return relative / np.maximum(relative.sum(axis=0), 1.0)
