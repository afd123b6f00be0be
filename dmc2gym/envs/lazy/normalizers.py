"""`norm_obs` and `norm_reward`, with DI-engine's numbers."""

from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array

_WARM_UP_STEPS = 30  # values pass unchanged until there are more samples than this
_EPSILON = 1e-4
_CLIP = 3.0  # standard deviations


class _Moments:
    """A running mean and deviation, starting from a faint prior of mean 0 and variance 1."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.samples = 0
        self.mean: Array = np.zeros(shape)
        self._squares: Array = np.full(shape, _EPSILON)

    def add(self, value: Array | float) -> None:
        self.samples += 1
        offset = value - self.mean
        self.mean = self.mean + offset / (self.samples + _EPSILON)
        self._squares = self._squares + offset * (value - self.mean)

    def save(self) -> Array:
        """The count, the mean and the sum of squares, each in the shape of the values."""
        return np.array(np.broadcast_arrays(self.samples, self.mean, self._squares), np.float64)

    def load(self, saved: Array) -> None:
        self.samples, self.mean, self._squares = int(saved[0].flat[0]), saved[1], saved[2]

    @property
    def deviation(self) -> Array:
        return np.sqrt(self._squares / (self.samples + _EPSILON)) + _EPSILON


class ObservationNormalizer:
    """By the statistics of the current episode."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.moments = _Moments(shape)

    def __call__(self, observation: Array) -> Array:
        moments = self.moments
        moments.add(observation.astype(np.float64))
        if moments.samples <= _WARM_UP_STEPS:
            return observation
        return _standardize(observation, moments.mean, moments.deviation)


class FrozenNormalizer:
    """By statistics that were given, such as a dataset's, from the first observation on."""

    def __init__(self, mean: Any, std: Any, shape: tuple[int, ...]) -> None:
        self._mean, deviation = _fit("mean", mean, shape), _fit("std", std, shape)
        if (deviation < 0).any():
            raise ValueError("norm_obs.std must not be negative.")
        self._deviation = deviation + _EPSILON

    def __call__(self, observation: Array) -> Array:
        return _standardize(observation, self._mean, self._deviation)


def _standardize(observation: Array, mean: Array, deviation: Array) -> Array:
    return np.clip((observation - mean) / deviation, -_CLIP, _CLIP)


def _fit(name: str, values: Any, shape: tuple[int, ...]) -> Array:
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


class RewardNormalizer:
    """Divides by the deviation of the discounted return."""

    def __init__(self, discount: float) -> None:
        self._discount, self.discounted_return, self.moments = discount, 0.0, _Moments()

    def __call__(self, reward: float) -> float:
        self.discounted_return = self.discounted_return * self._discount + reward
        self.moments.add(self.discounted_return)
        if self.moments.samples <= _WARM_UP_STEPS:
            return reward
        return float(reward / self.moments.deviation)
