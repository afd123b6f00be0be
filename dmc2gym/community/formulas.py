"""Tasks that differ from their base in their reward, which is a formula of `fields.named`."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from dmc2gym.batched import BatchedTask, Fields, tolerance

if TYPE_CHECKING:
    from dm_control.rl.control import Environment

Named: TypeAlias = Any  # `physics.named` or `fields.named`
Value: TypeAlias = Any  # a scalar or an array, with one more axis at its end in a batch
Random: TypeAlias = int | np.random.RandomState | None  # what a loader takes as `random`
Bounds: TypeAlias = tuple[Value, Value]
Formula: TypeAlias = Callable[[Named], Value]


class Recipe(NamedTuple):
    """What `register_task` would be given. Without a form, the task is just its base."""

    base: Callable[..., "Environment"]
    form: type[BatchedTask] | None = None


def rewarding(formula: Formula) -> type[BatchedTask]:
    """The form whose reward is `formula`, and which has its name."""

    def reward(self: BatchedTask, fields: Fields) -> Value:
        return formula(fields.named)

    return type(formula.__name__, (BatchedTask,), {"reward": reward})


def by_formula(base: Callable[..., "Environment"], *formulas: Formula) -> dict[str, Recipe]:
    """A task for each formula, under its name."""
    return {formula.__name__: Recipe(base, rewarding(formula)) for formula in formulas}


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
