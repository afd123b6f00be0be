"""cheetah: run backward, or flip."""

import functools

from dmc2gym.community import planar
from dmc2gym.community.formulas import Named, Value, at_least, by_formula, ramp
from dmc2gym.community.planar import speed, spin

_FLOOR_HALF_LENGTH = 200  # metres


def run_backward(named: Named) -> Value:
    return ramp(-speed(named), at_least(10), margin=10)


def flip(named: Named) -> Value:
    return ramp(spin(named), at_least(5), margin=5)


def flip_backward(named: Named) -> Value:
    return ramp(-spin(named), at_least(5), margin=5)


TASKS = by_formula(
    functools.partial(planar.load_cheetah, _FLOOR_HALF_LENGTH), run_backward, flip, flip_backward
)
