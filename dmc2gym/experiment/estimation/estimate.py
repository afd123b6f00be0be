"""`estimate`, and its result."""

import dataclasses
import numbers
from typing import get_args

from dmc2gym.common import checks, errors
from dmc2gym.common.files import PathLike
from dmc2gym.experiment import policies
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.estimation.given_q import QFunction
from dmc2gym.experiment.estimation.logged import Logged
from dmc2gym.experiment.estimation.problem import Method, Problem
from dmc2gym.experiment.policies import Policy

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
    if q_function is not None and not callable(q_function):
        raise TypeError(
            f"q_function must be a function of observations and actions, got {q_function!r}."
        )
    resolved = policies.resolve(policy)
    seed = checks.given_seed(seed)
    logged = Logged(dataset if isinstance(dataset, Dataset) else Dataset(dataset))
    longest = logged.max_steps
    horizon = longest if horizon is None else checks.integer("horizon", horizon, 1, longest)

    problem = Problem(logged, resolved, q_function, float(discount), horizon, seed)
    value = problem.value(method)
    effective_size = problem.effective_sample_size(method)
    _warn_if_too_few(effective_size, logged.num_episodes)
    return Estimate(value, problem.interval(method, value), effective_size)


def _warn_if_too_few(effective_size: float, num_episodes: int) -> None:
    if effective_size >= max(_FEWEST_TRUSTED, num_episodes / 100):
        return
    advice = "Use more episodes"
    if effective_size < num_episodes:
        advice += ", a shorter horizon, or a logging policy that is closer to this one"
    errors.warn(
        f"The effective sample size is {effective_size:.1f} of {num_episodes} episodes, so "
        f"neither the estimate nor its interval can be trusted. {advice}."
    )
