"""Checks on single values that users give.

Each returns the value in its plain Python type, so that a NumPy integer becomes an `int`. A value
of the wrong type raises `TypeError`, and one that is out of range `ValueError`. Where a check takes
a `name`, that is what its message calls the value.
"""

import math
import numbers
from collections.abc import Sequence

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name

MAX_SEED = 2**32 - 1  # the largest that dm_control's `RandomState` takes as one number
MAX_SIDE = 4096  # pixels
MAX_STACK = 1024  # frames
MAX_ENVS = 65_536
MAX_STEPS = 10**15  # of a run; a spreadsheet keeps no more digits
MAX_ENCODERS = 16  # envs recorded at once without being chosen one by one


def integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """An integer from `low` to `high`, both included. A bool is refused."""
    wanted = f"an integer of at least {low}" if high is None else f"an integer from {low} to {high}"
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be {wanted}, got {value!r}.")
    number = int(value)
    if number < low or (high is not None and number > high):
        raise ValueError(f"{name} must be {wanted}, got {number}.")
    return number


def given_seed(value: object) -> int:
    """A seed that may not be None."""
    if getattr(value, "shape", None) == ():  # a scalar of JAX's or PyTorch's
        value = value.item()  # type: ignore[attr-defined]
    return integer("seed", value, 0)


def seed(value: object) -> int | None:
    """A seed, or None."""
    return None if value is None else given_seed(value)


def row_seeds(value: object, num_envs: int) -> list[int | None]:
    """One seed for each env of a batch: `value + i` for a number, or a sequence as it is."""
    if value is None:
        return [None] * num_envs

    # `np.ndim` also knows the tensors of other libraries, which have no type in common.
    if isinstance(value, list | tuple | range) or np.ndim(value) == 1:  # type: ignore[arg-type]
        seeds = [seed(item) for item in value]  # type: ignore[attr-defined]
        if len(seeds) != num_envs:
            raise ValueError(
                f"seed has {len(seeds)} entries; give one for each of {num_envs} envs."
            )
        return seeds

    first = given_seed(value)
    return list(range(first, first + num_envs))


def env_ids(value: object, num_envs: int) -> Array:
    """The numbers of some envs of a batch, each at most once, in the order given."""
    ids = np.asarray(value)
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):  # NumPy makes [] a float array
        raise TypeError(f"env_id must be a 1-D array of integers, got {value!r}.")

    in_order = np.sort(ids)
    if ids.size and not 0 <= in_order.item(0) <= in_order.item(-1) < num_envs:
        unknown = ids[(ids < 0) | (ids >= num_envs)]
        raise ValueError(f"env_id {unknown[0]} is unknown; ids run to {num_envs - 1}.")

    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if repeated.size:
        raise ValueError(f"env_id {repeated[0]} is given twice. Name each env once.")
    return ids.astype(np.intp)


def side(name: str, value: object) -> int:
    """The height or width of a frame, in pixels."""
    return integer(name, value, 1, MAX_SIDE)


def flag(name: str, value: object) -> bool:
    """True or False, for which 1 and 0 may stand."""
    if isinstance(value, numbers.Integral | np.bool_) and value in (0, 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False, got {value!r}.")


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    """One of `choices`. The error for any other string suggests the nearest."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")
    if value not in choices:
        raise ValueError(unknown_name(name, value, choices))
    return value


def seconds(name: str, value: object) -> float:
    """A positive duration. None stands for no limit, and gives infinity."""
    if value is None:
        return math.inf
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number of seconds or None, got {value!r}.")
    if not float(value) > 0:  # unlike `<= 0`, this also refuses NaN
        raise ValueError(f"{name} must be above 0 seconds, got {value!r}.")
    return float(value)


def rows_of_numbers(name: str, values: object, shape: tuple[int, ...]) -> Array:
    """A new array of finite doubles, with a row for each env."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from error
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}; give shape {shape}, one row an env.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity; give finite values.")
    return array


def mask(name: str, value: object, num_envs: int) -> Array:
    """True or False for each env."""
    array = np.asarray(value)
    if array.dtype != bool:
        raise TypeError(f"{name} must hold True or False for each env, got {array.dtype}.")
    if array.shape != (num_envs,):
        raise ValueError(f"{name} has shape {array.shape}; give shape ({num_envs},).")
    return array
