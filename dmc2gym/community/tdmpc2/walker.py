"""walker: go backwards, hold a pose, or travel upside down."""

import functools

from dmc2gym.batched import tolerance
from dmc2gym.community import planar
from dmc2gym.community.formulas import Named, Value, at_least, at_most, by_formula, gentle_ramp
from dmc2gym.community.planar import height, speed, walker_standing

_FLOOR_HALF_LENGTH = 500  # metres
_LYING = 0.08  # metres


def walk_backwards(named: Named) -> Value:
    return walker_standing(named) * _moving(-speed(named), goal_speed=1)


def run_backwards(named: Named) -> Value:
    return walker_standing(named) * _moving(-speed(named), goal_speed=8)


def arabesque(named: Named) -> Value:
    torso_up = _above(height(named, "torso"), 1)
    left_foot_down = tolerance(height(named, "left_foot"), at_most(_LYING), margin=0.5)
    right_foot_up = _above(height(named, "right_foot"), 1)
    return (3 * torso_up + left_foot_down + right_foot_up + _inverted(named)) / 6


def lie_down(named: Named) -> Value:
    torso_down = _low(height(named, "torso"))
    thighs_down = _low(_mean_height(named, "thigh"))
    return (3 * torso_down + thighs_down + _inverted(named)) / 5


def legs_up(named: Named) -> Value:
    torso_down = _low(height(named, "torso"))
    thighs_down = _low(_mean_height(named, "thigh"))
    return (3 * torso_down + 2 * _feet_up(named) + thighs_down + _inverted(named)) / 7


def headstand(named: Named) -> Value:
    thighs_up = _above(_mean_height(named, "thigh"), 1)
    return (3 * _feet_up(named) + 2 * thighs_up) / 5


def flip(named: Named) -> Value:
    return headstand(named) * _moving(speed(named), goal_speed=6)


def backflip(named: Named) -> Value:
    return headstand(named) * _moving(-speed(named), goal_speed=6)


def _moving(own_speed: Value, goal_speed: float) -> Value:
    """A sixth at rest, and 1 at the goal speed."""
    fast = gentle_ramp(own_speed, at_least(goal_speed), margin=goal_speed / 2)
    return (5 * fast + 1) / 6


def _mean_height(named: Named, part: str) -> Value:
    return (height(named, f"left_{part}") + height(named, f"right_{part}")) / 2


def _above(metres: Value, goal: float) -> Value:
    return tolerance(metres, at_least(goal), margin=goal / 2)


def _low(metres: Value) -> Value:
    return tolerance(metres, at_most(_LYING), margin=_LYING / 2)


def _feet_up(named: Named) -> Value:
    return _above(_mean_height(named, "foot"), 1.1)


def _inverted(named: Named) -> Value:
    """0 when upright, and 1 when upside down."""
    return (1 - named.data.xmat["torso", "zz"]) / 2


TASKS = by_formula(
    functools.partial(planar.load_walker, _FLOOR_HALF_LENGTH),
    walk_backwards,
    run_backwards,
    arabesque,
    lie_down,
    legs_up,
    headstand,
    flip,
    backflip,
)
