"""Importance weights, and the tests of whether they can be right.

If both policies' probabilities are right, and the logger takes every action that the judged policy
does, then the ratio of the two averages 1 at each step.
"""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.estimation import estimators

_ROUNDING = 1.001  # by which a ratio may be off
_STAKES = (1.0, 0.3, 0.1, 0.03, 0.01)
_ODDS = 1e6  # against refusing probabilities that are right, for each stake
_STANDARD_ERRORS = 4  # by which the ratios must fall short of 1


class Weights:
    """`log_ratios` are 0 where `is_real` is false.

    Attributes:
        logs: Those of the weights: the sum of the log ratios up to and including each step.
        effective_size: How many episodes of the policy's own the weighted ones are worth.
        uncovered: The share of the policy's actions that the logger is shown not to take, or 0.
    """

    def __init__(self, log_ratios: Array, is_real: Array) -> None:
        ratios = np.exp(log_ratios[is_real].clip(max=np.log(_ODDS**2)))
        if _average_above_1(ratios / _ROUNDING):
            raise ValueError(
                f"The policy's probabilities are on average {ratios.mean():.3g} times the logged "
                "ones, where right ones give 1. Give normalised densities, of each action as the "
                "policy returns it. If a policy or the dataset has clipped an action, both "
                "policies must give the probability of being clipped there. Or collect again, and "
                "leave the clipping to the env."
            )
        self.logs = log_ratios.cumsum(axis=1)
        self.effective_size = estimators.effective_sample_size(self.logs)
        margin = _STANDARD_ERRORS * ratios.std() / np.sqrt(len(ratios))
        is_short = ratios.mean() * _ROUNDING + margin < 1
        self.uncovered = 1 - float(ratios.mean()) if is_short else 0.0


def _average_above_1(ratios: Array) -> bool:
    """Bet a share of one's money on each ratio in turn.

    Fair bets multiply it by `_ODDS` at most once in that many tries, whatever their distribution
    (Ville's inequality). A t-test would be blinded by the large ratios that it is to find.
    """
    with np.errstate(divide="ignore"):
        gains = [np.log1p(stake * (ratios - 1)).sum() for stake in _STAKES]
    return bool(max(gains) > np.log(_ODDS))
