"""hopper: hop backwards, or flip."""

import functools

from dmc2gym.community import planar
from dmc2gym.community.formulas import (
    Named,
    Value,
    at_least,
    at_most,
    by_formula,
    gentle_ramp,
    ramp,
)
from dmc2gym.community.planar import hopper_standing, speed, spin

_FLOOR_HALF_LENGTH = 50  # metres, as in the stock model


def hop_backwards(named: Named) -> Value:
    return hopper_standing(named) * gentle_ramp(speed(named), at_most(-1), margin=0.5)


def flip(named: Named) -> Value:
    return ramp(spin(named), at_least(5), margin=2.5)


def flip_backwards(named: Named) -> Value:
    return ramp(-spin(named), at_least(5), margin=2.5)


TASKS = by_formula(
    functools.partial(planar.load_hopper, _FLOOR_HALF_LENGTH), hop_backwards, flip, flip_backwards
)
