"""One policy and one dataset, with the work that all methods share done once."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.estimation import estimators
from dmc2gym.experiment.estimation.estimators import Terms
from dmc2gym.experiment.estimation.given_q import GivenQ, QFunction
from dmc2gym.experiment.estimation.logged import Logged
from dmc2gym.experiment.policies import ResolvedPolicy

if TYPE_CHECKING:
    from dmc2gym.experiment.estimation.fitted_q import FittedQ

Method: TypeAlias = Literal["is", "wis", "direct", "dr", "wdr", "magic"]

_RESAMPLES = 500
_REFITS = 20  # of the Q-function, for the direct method's interval
# The ends of a 95% interval of a normal estimate, in standard errors.
_NORMAL_ENDS = np.array([-1.96, 1.96])


@dataclasses.dataclass(frozen=True)
class Problem:
    """Its fields are the checked arguments of `estimate`."""

    logged: Logged
    policy: ResolvedPolicy
    q_function: QFunction | None
    discount: float
    horizon: int
    seed: int

    def value(self, method: Method) -> float:
        each_once = np.ones((1, self.logged.num_episodes), int)
        return float(self._estimates(method, each_once)[0])

    def interval(self, method: Method, value: float) -> tuple[float, float]:
        """The 95% bootstrap interval around the method's `value`."""
        if method == "direct" and self.q_function is None:
            # Each resample needs a fit of its own. A few give a spread, but no percentiles.
            estimates = self._estimates(method, self._resamples[:_REFITS])
            low, high = value + _NORMAL_ENDS * estimates.std(ddof=1)
        else:
            low, high = np.percentile(self._estimates(method, self._resamples), [2.5, 97.5])
        return float(low), float(high)

    def effective_sample_size(self, method: Method) -> float:
        if method == "direct":
            return float(self.logged.num_episodes)
        return estimators.effective_sample_size(self._log_weights)

    def _estimates(self, method: Method, counts: Array) -> Array:
        """One for each row of `counts`, which says how often each episode is in a resample."""
        match method:
            case "is":
                return estimators.plain(self._terms_without_model, counts)
            case "wis":
                return estimators.weighted(self._terms_without_model, counts)
            case "direct":
                return (counts * self._model.first_values(counts)).mean(axis=1)
            case "dr":
                return estimators.plain(self._terms_with_model, counts)
            case "wdr":
                return estimators.weighted(self._terms_with_model, counts)
            case "magic":
                return estimators.magic(self._terms_with_model, counts, self._resamples)

    @property
    def _steps(self) -> int:
        return min(self.horizon, self.logged.rewards.shape[1])

    @functools.cached_property
    def _resamples(self) -> Array:
        count = self.logged.num_episodes
        random = np.random.default_rng(self.seed)
        return random.multinomial(count, np.full(count, 1 / count), _RESAMPLES)

    @functools.cached_property
    def _log_weights(self) -> Array:
        return self.logged.log_ratios(self.policy, self.seed, self._steps).cumsum(axis=1)

    @functools.cached_property
    def _model(self) -> "GivenQ | FittedQ":
        own_actions = self.logged.draw_actions(self.policy, self.seed)
        if self.q_function is not None:
            return GivenQ(self.logged, own_actions, self.q_function, self.horizon)
        from dmc2gym.experiment.estimation.fitted_q import FittedQ  # on use: it needs an extra

        return FittedQ(self.logged, own_actions, self.discount, self.horizon, self.seed)

    @functools.cached_property
    def _terms_without_model(self) -> Terms:
        rewards = self._discounted(self.logged.rewards[:, : self._steps])
        return Terms(self._log_weights, rewards, np.zeros(len(rewards)))

    @functools.cached_property
    def _terms_with_model(self) -> Terms:
        log_weights = self._log_weights  # first, since it may refuse and the fit takes long
        is_real = self.logged.is_real[:, : self._steps]
        q_values, values = np.where(is_real, self._model.values(self._steps), 0.0)
        residuals = self.logged.rewards[:, : self._steps] - q_values
        residuals[:, :-1] += self.discount * values[:, 1:]
        return Terms(log_weights, self._discounted(residuals), values[:, 0])

    def _discounted(self, by_step: Array) -> Array:
        return by_step * self.discount ** np.arange(self._steps)
