"""walker: flip."""

import functools

from dmc2gym.community import planar
from dmc2gym.community.formulas import Named, Value, at_least, by_formula, ramp

_FLOOR_HALF_LENGTH = 250  # metres, as in the stock model


def flip(named: Named) -> Value:
    spinning = ramp(planar.spin(named), at_least(5), margin=5)
    return planar.walker_standing(named) * (5 * spinning + 1) / 6


TASKS = by_formula(functools.partial(planar.load_walker, _FLOOR_HALF_LENGTH), flip)
