"""Rewards that are written once, for a dm_control task and for its batched form.

A formula reads from `named`, which is `physics.named` in the one and `fields.named` in the other.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dmc2gym.batched import BatchedTask, Fields, tolerance

if TYPE_CHECKING:
    from dm_control.mujoco import Physics
    from mujoco import MjModel

Named: TypeAlias = Any  # `physics.named` or `fields.named`
Value: TypeAlias = Any  # a scalar or an array, with one more axis at its end in a batch
Random: TypeAlias = int | np.random.RandomState | None  # what a loader takes as `random`
Bounds: TypeAlias = tuple[Value, Value]
Formula: TypeAlias = Callable[[Named], Value]


class FormulaReward:
    """Goes before a stock task class among a class's bases, and replaces its reward."""

    def __init__(self, formula: Formula, **stock_arguments: object) -> None:
        super().__init__(**stock_arguments)
        self.formula = formula

    def get_reward(self, physics: "Physics") -> float:
        return float(self.formula(physics.named))


class BatchedFormula(BatchedTask):
    """The batched form of any task with a `FormulaReward`."""

    def __init__(self, task: FormulaReward, model: "MjModel") -> None:
        self._formula = task.formula

    def reward(self, fields: Fields) -> Value:
        return self._formula(fields.named)


def at_least(lowest: float) -> Bounds:
    return lowest, math.inf


def at_most(highest: float) -> Bounds:
    return -math.inf, highest


def ramp(x: Value, bounds: Bounds, margin: float) -> Value:
    """1 within `bounds`, falling along a straight line to 0 at `margin` from them."""
    return tolerance(x, bounds, margin, sigmoid="linear", value_at_margin=0)


def gentle_ramp(x: Value, bounds: Bounds, margin: float) -> Value:
    """1 within `bounds`, falling along a straight line to a half at `margin` from them."""
    return tolerance(x, bounds, margin, sigmoid="linear", value_at_margin=0.5)
