"""`norm_obs` and `norm_reward`, with DI-engine's numbers: statistics of the current episode."""

import numpy as np

from dmc2gym.arrays import Array

_WARM_UP_STEPS = 30  # values pass unchanged until there are more samples than this
_EPSILON = 1e-4
_CLIP = 3.0  # standard deviations


class _Moments:
    """A running mean and deviation, starting from a faint prior of mean 0 and variance 1."""

    def __init__(self) -> None:
        self.samples = 0
        self.mean: Array | float = 0.0
        self._squares: Array | float = _EPSILON

    def add(self, value: Array | float) -> None:
        self.samples += 1
        offset = value - self.mean
        self.mean = self.mean + offset / (self.samples + _EPSILON)
        self._squares = self._squares + offset * (value - self.mean)

    @property
    def deviation(self) -> Array:
        return np.sqrt(self._squares / (self.samples + _EPSILON)) + _EPSILON


class ObservationNormalizer:
    def __init__(self) -> None:
        self._moments = _Moments()

    def __call__(self, observation: Array) -> Array:
        moments = self._moments
        moments.add(observation.astype(np.float64))
        if moments.samples <= _WARM_UP_STEPS:
            return observation
        return np.clip((observation - moments.mean) / moments.deviation, -_CLIP, _CLIP)


class RewardNormalizer:
    """Divides by the deviation of the discounted return."""

    def __init__(self, discount: float) -> None:
        self._discount, self._return, self._moments = discount, 0.0, _Moments()

    def __call__(self, reward: float) -> float:
        self._return = self._return * self._discount + reward
        self._moments.add(self._return)
        if self._moments.samples <= _WARM_UP_STEPS:
            return reward
        return float(reward / self._moments.deviation)
