"""`estimate`."""

import numbers
from typing import get_args

from dmc2gym.common import checks
from dmc2gym.common.files import PathLike
from dmc2gym.experiment import policies
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.estimation.given_q import QFunction
from dmc2gym.experiment.estimation.logged import Logged
from dmc2gym.experiment.estimation.problem import Estimate, Method, Problem
from dmc2gym.experiment.policies import Policy


def estimate(
    policy: Policy,
    dataset: Dataset | PathLike,
    *,
    method: Method | None = None,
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
            By default "wdr", or "magic" if that would have no interval. Without both policies'
            probabilities it is "direct", and where no Q-function can be fitted "wis".
        discount: For each agent step, from 0 to 1.
        horizon: The agent steps that count. By default a whole episode.
        q_function: Maps `(observations, actions)` to the policy's values, of shape `(batch,)`. If
            it has a parameter `steps_left`, it gets that too. By default one is fitted, which
            needs the `estimate` extra.
        seed: For the policy's actions and the fit.

    Returns:
        The `value`, its 95% `interval`, the `effective_sample_size` and the `method`. If the data
            can't tell how far off the value is, `interval` is None, and `why_no_interval` says why.

    Raises:
        ValueError: The probabilities can't be right, or the method can't be right with this data.

    Example:
        ```python
        from dmc2gym.experiment import collect, estimate

        data = collect("random", "cartpole-balance", path="data", episodes=20, episode_length=5)
        result = estimate("random", data, method="wis", discount=1.0)
        assert result.interval[0] <= result.value <= result.interval[1] < 5
        ```
    """
    if method is not None:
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

    return Problem(logged, resolved, q_function, float(discount), horizon, seed).solve(method)
