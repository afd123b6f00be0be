"""cheetah: run backwards or on one leg, stand, jump, lie down or flip."""

import functools

from dmc2gym.batched import tolerance
from dmc2gym.community import planar
from dmc2gym.community.formulas import Named, Value, at_least, at_most, by_formula, ramp
from dmc2gym.community.planar import height, speed, spin

_FLOOR_HALF_LENGTH = 200  # metres
_RAISED = 1.2  # metres
_LYING = 0.25  # metres
_BACK_FOOT = "bfoot"
_FRONT_FOOT = "ffoot"


def run_backwards(named: Named) -> Value:
    return ramp(speed(named), at_most(-8), margin=8)


def stand_front(named: Named) -> Value:
    return _stand(named, raised_foot=_BACK_FOOT)


def stand_back(named: Named) -> Value:
    return _stand(named, raised_foot=_FRONT_FOOT)


def jump(named: Named) -> Value:
    return (stand_front(named) + stand_back(named)) / 2


def run_front(named: Named) -> Value:
    return _run_on_one_leg(named, raised_foot=_BACK_FOOT)


def run_back(named: Named) -> Value:
    """Forwards, on the back leg."""
    return _run_on_one_leg(named, raised_foot=_FRONT_FOOT)


def lie_down(named: Named) -> Value:
    feet = (height(named, _FRONT_FOOT) + height(named, _BACK_FOOT)) / 2
    torso_down = ramp(height(named, "torso"), at_most(_LYING), margin=_LYING)
    feet_down = ramp(feet, at_most(_LYING), margin=_LYING)
    return (3 * torso_down + feet_down) / 4


def legs_up(named: Named) -> Value:
    torso_down = tolerance(height(named, "torso"), at_most(_LYING), margin=_LYING / 2)
    return (5 * torso_down + _reared(named, raised_foot=_BACK_FOOT)) / 6


def flip(named: Named) -> Value:
    spinning = ramp(spin(named), at_least(8), margin=8)
    fast = ramp(speed(named), at_least(10), margin=10)
    return (2 * spinning + fast) / 3


def flip_backwards(named: Named) -> Value:
    spinning = ramp(-spin(named), at_least(8), margin=8)
    fast = ramp(-speed(named), at_least(8), margin=8)
    return (2 * spinning + fast) / 3


def _high(metres: Value) -> Value:
    return tolerance(metres, at_least(_RAISED), margin=_RAISED / 2)


def _stand(named: Named, raised_foot: str) -> Value:
    high = _high((height(named, "torso") + height(named, raised_foot)) / 2)
    still = ramp(speed(named), (-0.5, 0.5), margin=0.5)
    return (5 * high + still) / 6


def _reared(named: Named, raised_foot: str) -> Value:
    return (3 * _high(height(named, raised_foot)) + 2 * _high(height(named, "torso"))) / 5


def _run_on_one_leg(named: Named, raised_foot: str) -> Value:
    fast = ramp(speed(named), at_least(6), margin=6)
    return _reared(named, raised_foot) * (5 * fast + 1) / 6


TASKS = by_formula(
    functools.partial(planar.load_cheetah, _FLOOR_HALF_LENGTH),
    run_backwards,
    stand_front,
    stand_back,
    jump,
    run_front,
    run_back,
    lie_down,
    legs_up,
    flip,
    flip_backwards,
)
