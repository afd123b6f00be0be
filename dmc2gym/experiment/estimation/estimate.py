"""`estimate`, and its result."""

import dataclasses
import inspect
import numbers
from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common import checks, errors
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike
from dmc2gym.engine.actions import as_array
from dmc2gym.experiment import policies
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.estimation import estimators
from dmc2gym.experiment.estimation.estimators import Terms
from dmc2gym.experiment.estimation.logged import Logged
from dmc2gym.experiment.policies import Policy
from dmc2gym.options.config import Config

Method: TypeAlias = Literal["is", "wis", "direct", "dr", "wdr", "magic"]
QFunction: TypeAlias = Callable[..., ArrayLike]

_ESTIMATORS = {
    "is": estimators.plain,
    "wis": estimators.weighted,
    "dr": estimators.plain,
    "wdr": estimators.weighted,
    "magic": estimators.magic,
}
_RESAMPLES = 500
_REFITS = 16  # of the default Q-function, for the direct method's interval
_FEWEST_TRUSTED = 10  # effective episodes


@dataclasses.dataclass(frozen=True)
class Estimate:
    """What `estimate` returns.

    Attributes:
        value: The expected discounted return over the horizon.
        interval: The ends of a 95% bootstrap interval over the episodes. It leaves out any bias.
        effective_sample_size: How many episodes of the policy's own the weighted ones are worth.
            The direct method has no weights, and gives the number of episodes.
    """

    value: float
    interval: tuple[float, float]
    effective_sample_size: float


def estimate(
    policy: Policy,
    dataset: Dataset | PathLike,
    *,
    method: Method = "direct",
    discount: float = 0.99,
    horizon: int | None = None,
    q_function: QFunction | None = None,
    seed: int = 0,
) -> Estimate:
    """Estimate what a policy would earn, from the episodes of another.

    Args:
        policy: As for `evaluate`. All methods but "direct" also need its method
            `probability(observations, actions)`, which gives densities of shape `(batch,)`.
        dataset: The logged episodes, or their folder. They are held in memory.
        method: "is" or "wis" for plain or weighted per-decision importance sampling, "direct" for
            the Q-function alone, "dr" or "wdr" for plain or weighted doubly robust, or "magic".
        discount: For each agent step, from 0 to 1.
        horizon: The agent steps that count. By default a whole episode.
        q_function: Maps `(observations, actions)` to the policy's values, of shape `(batch,)`. If
            it has a parameter `steps_left`, it gets that too. By default one is fitted, which
            needs the `estimate` extra.
        seed: For the policy's actions, the fit and the bootstrap.

    Returns:
        The `value`, its `interval` and the `effective_sample_size`. If that is below 10, or 1% of
            the episodes, a warning says so.

    Example:
        ```python
        from dmc2gym.experiment import collect, estimate

        data = collect("random", "cartpole-balance", path="data", episodes=20, episode_length=5)
        result = estimate("random", data, method="wis", discount=1.0)
        assert result.interval[0] <= result.value <= result.interval[1] < 5
        ```
    """
    checks.choice("method", method, get_args(Method))
    if not isinstance(discount, numbers.Real) or not 0 <= float(discount) <= 1:
        raise ValueError(f"discount must be a number from 0 to 1, got {discount!r}.")
    if q_function is not None and method in ("is", "wis"):
        raise ValueError(f"method={method!r} uses no q_function. Leave it out, or use 'dr'.")
    policy = policies.resolve(policy)
    dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
    count = len(dataset)
    if count < 2:
        raise ValueError(f"An estimate needs at least 2 episodes, and {dataset.path} has {count}.")
    layout = Layout.of_config(Config.from_stored(dataset.options, "This dataset"))
    longest = layout.max_steps
    horizon = longest if horizon is None else checks.integer("horizon", horizon, 1, longest)
    random = np.random.default_rng(checks.given_seed(seed))
    resamples = random.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    counts = np.vstack([np.ones(count, int), resamples])  # the first row is the dataset itself
    logged = Logged(dataset, layout)
    model = _Model(logged, policy, q_function, discount, horizon, seed)

    if method == "direct":
        return _result(model.direct_estimates(counts), count, count)
    steps = min(horizon, logged.rewards.shape[1])
    log_weights = logged.log_ratios(policy, seed, steps).cumsum(axis=1)
    residuals = logged.rewards[:, :steps].copy()
    first_values = np.zeros(count)
    if method not in ("is", "wis"):
        q_values, values = np.where(logged.is_real[:, :steps], model.values(steps), 0.0)
        residuals -= q_values
        residuals[:, :-1] += discount * values[:, 1:]
        first_values = values[:, 0]
    terms = Terms(log_weights, residuals * discount ** np.arange(steps), first_values)
    estimates = _ESTIMATORS[method](terms, counts)
    return _result(estimates, estimators.effective_sample_size(log_weights), count)


@dataclasses.dataclass(frozen=True)
class _Model:
    """The user's Q-function, or else a fitted one."""

    logged: Logged
    policy: policies.ResolvedPolicy
    q_function: QFunction | None
    discount: float
    horizon: int
    seed: int

    def direct_estimates(self, counts: Array) -> Array:
        if self.q_function is not None:
            return counts @ self.values(steps=1)[1][:, 0] / counts.shape[1]
        from dmc2gym.experiment.estimation.fitted_q import FittedQ

        # Most of the error is the fit's, so each resample's starts are paired with some refit.
        own_actions = self.logged.draw_actions(self.policy, self.seed)
        fitted = FittedQ(self.logged, own_actions, self.discount, self.horizon, self.seed)
        first_values = fitted.first_values(counts[: _REFITS + 1])
        fits = np.arange(-1, len(counts) - 1) % _REFITS + 1
        fits[0] = 0
        return (counts * first_values[fits]).mean(axis=1)

    def values(self, steps: int) -> tuple[Array, Array]:
        """Q of the logged actions, and V."""
        logged = self.logged
        own_actions = logged.draw_actions(self.policy, self.seed)
        if self.q_function is None:
            from dmc2gym.experiment.estimation.fitted_q import FittedQ

            return FittedQ(logged, own_actions, self.discount, self.horizon, self.seed).values(
                steps
            )
        values = [self._ask(self.q_function, drawn, steps) for drawn in own_actions]
        return self._ask(self.q_function, logged.actions, steps), np.mean(values, axis=0)

    def _ask(self, q_function: QFunction, actions: Array, steps: int) -> Array:
        takes_steps_left = "steps_left" in inspect.signature(q_function).parameters
        values = np.empty((len(actions), steps))
        for step in range(steps):
            keywords = {"steps_left": self.horizon - step} if takes_steps_left else {}
            given = q_function(
                self.logged.observations_at(step), actions[:, step].copy(), **keywords
            )
            if np.shape(given) == (len(actions), 1):  # as a critic's last layer gives it
                given = as_array(given, (len(actions), 1), "q_function's result")[:, 0]
            values[:, step] = as_array(given, (len(actions),), "q_function's result")
        if not np.isfinite(values[self.logged.is_real[:, :steps]]).all():
            raise ValueError("The q_function gave NaN or infinity. It must give finite values.")
        return values


def _result(estimates: Array, effective_size: float, num_episodes: int) -> Estimate:
    if effective_size < max(_FEWEST_TRUSTED, num_episodes / 100):
        errors.warn(
            f"The effective sample size is {effective_size:.1f} of {num_episodes} episodes, so "
            "neither the estimate nor its interval can be trusted. Use more episodes, a shorter "
            "horizon, or a logging policy that is closer to this one."
        )
    low, high = np.percentile(estimates[1:], [2.5, 97.5])
    return Estimate(float(estimates[0]), (float(low), float(high)), float(effective_size))
