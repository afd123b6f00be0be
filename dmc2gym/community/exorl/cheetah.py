"""cheetah: run backward, or flip."""

import functools

from dmc2gym.community import planar
from dmc2gym.community.formulas import BatchedFormula, Named, Value, at_least, ramp
from dmc2gym.community.planar import speed, spin

_FLOOR_HALF_LENGTH = 200  # metres


def run_backward(named: Named) -> Value:
    return ramp(-speed(named), at_least(10), margin=10)


def flip(named: Named) -> Value:
    return ramp(spin(named), at_least(5), margin=5)


def flip_backward(named: Named) -> Value:
    return ramp(-spin(named), at_least(5), margin=5)


BATCHED = BatchedFormula
TASKS = {
    formula.__name__: functools.partial(planar.load_cheetah, formula, _FLOOR_HALF_LENGTH)
    for formula in (run_backward, flip, flip_backward)
}
