"""One policy and one dataset, with the work that all methods share done once."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.estimation import estimators
from dmc2gym.experiment.estimation.estimators import Mean, Terms
from dmc2gym.experiment.estimation.given_q import GivenQ, QFunction
from dmc2gym.experiment.estimation.logged import Logged, NoModelError
from dmc2gym.experiment.estimation.weights import Weights
from dmc2gym.experiment.policies import ResolvedPolicy

if TYPE_CHECKING:
    from dmc2gym.experiment.estimation.fitted_q import FittedQ

Method: TypeAlias = Literal["is", "wis", "direct", "dr", "wdr", "magic"]

# An interval needs this many effective episodes. benchmarks/intervals.py measures the outcome.
_FEWEST_EFFECTIVE = 15
_NEGLIGIBLE_FUTURE = 0.01  # the discount at the horizon, below which an endless value will do


@dataclasses.dataclass(frozen=True)
class Estimate:
    """What `estimate` returns.

    Attributes:
        value: The expected discounted return over the horizon.
        interval: The ends of a 95% interval, or None if the data can't tell how far off `value` is.
        effective_sample_size: How many episodes of the policy's own the weighted ones are worth.
            The direct method has no weights, and gives the number of episodes.
        method: The one that gave `value`.
        why_no_interval: The cause and the way out, if `interval` is None.
    """

    value: float
    interval: tuple[float, float] | None
    effective_sample_size: float
    method: Method
    why_no_interval: str | None = None


@dataclasses.dataclass(frozen=True)
class Problem:
    """Its fields are the checked arguments of `estimate`."""

    logged: Logged
    policy: ResolvedPolicy
    q_function: QFunction | None
    discount: float
    horizon: int
    seed: int

    def solve(self, method: Method | None) -> Estimate:
        """With None, by the best method that the policy and the data allow."""
        if method is None:
            return self._solve_by_best_method()
        if method in ("direct", "magic") and not self._model_knows_the_horizon:
            raise ValueError(
                "A q_function without a parameter steps_left values an endless episode, and "
                f"method={method!r} would pass that off as the value of {self.horizon} steps. "
                "Give it that parameter, or give both policies' probabilities and use 'wdr'."
            )
        if method == "direct":
            value = float(self._model.first_values().mean())
            doubt = (
                "The value is only as right as the Q-function, whose error is unknown. The other "
                "methods correct it by the probabilities of both policies' actions."
            )
            return Estimate(value, None, float(self.logged.num_episodes), method, doubt)

        mean = self._mean(method)
        value = estimators.magic(self._terms_with_model) if method == "magic" else mean.value
        size = self._weights.effective_size
        if why := self._why_no_interval():
            return Estimate(value, None, size, method, why)
        low, high = mean.interval()
        return Estimate(value, (min(low, value), max(high, value)), size, method)

    def _solve_by_best_method(self) -> Estimate:
        if not self.logged.can_weigh(self.policy, self._steps):
            return self.solve("direct")
        # Where the weights can't be trusted, the model has to count for more.
        leans_on_model = self._why_no_interval() is not None and self._model_knows_the_horizon
        try:
            return self.solve("magic" if leans_on_model else "wdr")
        except NoModelError:
            return self.solve("wis")

    def _mean(self, method: Method) -> Mean:
        """For "magic" that of "wdr", since its own spread would leave out the model's bias."""
        terms = self._terms_without_model if method in ("is", "wis") else self._terms_with_model
        return estimators.plain(terms) if method in ("is", "dr") else estimators.weighted(terms)

    def _why_no_interval(self) -> str | None:
        weights = self._weights
        count = self.logged.num_episodes
        if weights.uncovered:
            return f"{self._uncovered_in_words} Only the Q-function knows what they earn."
        if weights.effective_size < _FEWEST_EFFECTIVE - 1e-9:  # for rounding
            advice = "Use more episodes"
            if count >= _FEWEST_EFFECTIVE:
                advice += ", a shorter horizon, or a logging policy that is closer to this one"
            return (
                f"The effective sample size is {weights.effective_size:.1f} of {count} episodes, "
                f"and an interval needs {_FEWEST_EFFECTIVE}. {advice}."
            )
        if np.ptp(self._returns) == 0:
            return "All episodes have one return, so others may be too rare to show. Use more."
        return None

    @property
    def _model_knows_the_horizon(self) -> bool:
        is_endless = self.q_function is not None and not GivenQ.takes_steps_left(self.q_function)
        return not is_endless or self.discount**self.horizon <= _NEGLIGIBLE_FUTURE

    @property
    def _steps(self) -> int:
        return min(self.horizon, self.logged.rewards.shape[1])

    @property
    def _returns(self) -> Array:
        return self._discounted(self.logged.rewards[:, : self._steps]).sum(axis=1)

    @property
    def _uncovered_in_words(self) -> str:
        return (
            f"About {100 * self._weights.uncovered:.2g}% of the policy's actions are ones that the "
            "logger hardly ever takes, such as those beyond its bounds."
        )

    @functools.cached_property
    def _weights(self) -> Weights:
        log_ratios = self.logged.log_ratios(self.policy, self.seed, self._steps)
        return Weights(log_ratios, self.logged.is_real[:, : self._steps])

    @functools.cached_property
    def _model(self) -> "GivenQ | FittedQ":
        own_actions = self.logged.draw_actions(self.policy, self.seed)
        if self.q_function is not None:
            return GivenQ(self.logged, own_actions, self.q_function, self.horizon)
        from dmc2gym.experiment.estimation.fitted_q import FittedQ  # on use: it needs an extra

        return FittedQ(self.logged, own_actions, self.discount, self.horizon, self.seed)

    @functools.cached_property
    def _terms_without_model(self) -> Terms:
        if self._weights.uncovered:
            raise ValueError(
                f"{self._uncovered_in_words} Weights alone can't tell what they earn. Log with a "
                "wider policy, or use a Q-function with method='wdr'."
            )
        rewards = self._discounted(self.logged.rewards[:, : self._steps])
        return Terms(self._weights.logs, rewards, np.zeros(len(rewards)))

    @functools.cached_property
    def _terms_with_model(self) -> Terms:
        log_weights = self._weights.logs  # first, since it may refuse and the fit takes long
        is_real = self.logged.is_real[:, : self._steps]
        q_values, values = np.where(is_real, self._model.values(self._steps), 0.0)
        residuals = self.logged.rewards[:, : self._steps] - q_values
        residuals[:, :-1] += self.discount * values[:, 1:]
        return Terms(log_weights, self._discounted(residuals), values[:, 0])

    def _discounted(self, by_step: Array) -> Array:
        return by_step * self.discount ** np.arange(self._steps)
