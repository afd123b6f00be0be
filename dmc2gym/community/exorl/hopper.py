"""hopper: hop backward, or flip. Nothing is earned unless the torso is well above the foot."""

import functools

from dmc2gym.community import planar
from dmc2gym.community.formulas import Named, Value, at_least, by_formula, gentle_ramp, ramp
from dmc2gym.community.planar import hopper_standing, speed, spin

_FLOOR_HALF_LENGTH = 100  # metres


def hop_backward(named: Named) -> Value:
    return hopper_standing(named) * gentle_ramp(-speed(named), at_least(2), margin=1)


def flip(named: Named) -> Value:
    return hopper_standing(named) * ramp(spin(named), at_least(5), margin=5)


def flip_backward(named: Named) -> Value:
    return hopper_standing(named) * ramp(-spin(named), at_least(5), margin=5)


TASKS = by_formula(
    functools.partial(planar.load_hopper, _FLOOR_HALF_LENGTH), hop_backward, flip, flip_backward
)
