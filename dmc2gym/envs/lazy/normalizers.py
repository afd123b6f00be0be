"""The normalisers behind the cfg keys `norm_obs` and `norm_reward`, with DI-engine's constants."""

import numpy as np

from dmc2gym.common.arrays import Array

_WARM_UP_STEPS = 30  # values pass unchanged until there are more samples than this
_PRIOR_WEIGHT = 1e-4  # how many samples the starting mean and variance count as
_EPSILON = 1e-4  # added to a deviation, so that nothing is divided by zero
_MAX_DEVIATIONS = 3.0  # normalised observations are clipped to this


class _Moments:
    """A running mean and deviation, starting from a faint prior of mean 0 and variance 1."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.samples = 0
        self.mean: Array = np.zeros(shape)
        self._squares: Array = np.full(shape, _PRIOR_WEIGHT)  # the sum of squared offsets

    def add(self, value: Array | float) -> None:
        """Take in one sample, by Welford's method."""
        self.samples += 1
        offset = value - self.mean
        self.mean = self.mean + offset / (self.samples + _PRIOR_WEIGHT)
        self._squares = self._squares + offset * (value - self.mean)

    def save(self) -> Array:
        """The count, the mean and the sum of squares, each in the shape of the values."""
        return np.array(np.broadcast_arrays(self.samples, self.mean, self._squares), np.float64)

    def load(self, saved: Array) -> None:
        """Go on from what `save` gave."""
        self.samples = int(saved[0].flat[0])
        self.mean = saved[1]
        self._squares = saved[2]

    @property
    def deviation(self) -> Array:
        """The standard deviation, which is never quite zero."""
        variance = self._squares / (self.samples + _PRIOR_WEIGHT)
        return np.sqrt(variance) + _EPSILON


class ObservationNormalizer:
    """Standardises observations by the statistics of the episode so far."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.moments = _Moments(shape)

    def __call__(self, observation: Array) -> Array:
        moments = self.moments
        moments.add(observation.astype(np.float64))
        if moments.samples <= _WARM_UP_STEPS:
            return observation
        return _standardize(observation, moments.mean, moments.deviation)


class FrozenNormalizer:
    """Standardises observations by given statistics, such as a dataset's, with no warm-up."""

    def __init__(self, mean: object, std: object, shape: tuple[int, ...]) -> None:
        self._mean = _check_statistic("mean", mean, shape)
        deviation = _check_statistic("std", std, shape)
        if (deviation < 0).any():
            raise ValueError("norm_obs.std must not be negative.")
        self._deviation = deviation + _EPSILON

    def __call__(self, observation: Array) -> Array:
        return _standardize(observation, self._mean, self._deviation)


class RewardNormalizer:
    """Divides rewards by the deviation of the discounted return over the episode so far."""

    def __init__(self, discount: float) -> None:
        self._discount = discount
        self.discounted_return = 0.0
        self.moments = _Moments()

    def __call__(self, reward: float) -> float:
        self.discounted_return = self.discounted_return * self._discount + reward
        self.moments.add(self.discounted_return)
        if self.moments.samples <= _WARM_UP_STEPS:
            return reward
        return float(reward / self.moments.deviation)


def _standardize(observation: Array, mean: Array, deviation: Array) -> Array:
    return np.clip((observation - mean) / deviation, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def _check_statistic(name: str, values: object, shape: tuple[int, ...]) -> Array:
    """A copy of `values`, if they are finite and broadcast to an observation's `shape`."""
    try:
        array = np.array(values, np.float64)
        np.broadcast_to(array, shape)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"norm_obs.{name} must be numbers that fit an observation of shape {shape}. Take the "
            "statistics of a dataset with this env's task and obs_type."
        ) from error
    if not np.isfinite(array).all():
        raise ValueError(f"norm_obs.{name} holds NaN or infinity; give finite values.")
    return array
