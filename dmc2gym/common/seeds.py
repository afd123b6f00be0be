"""From a seed of any size to one that NumPy's `RandomState` takes, and back."""

import numpy as np

_WORD_BITS = 32
_TWISTER_MULTIPLIER = 1812433253  # by which seeding makes each word of the key from the last


def for_random_state(seed: int | None) -> int | list[int] | None:
    """A seed of 32 bits as it is, which keeps dm_control's episodes, and a longer one in words."""
    if seed is None or seed.bit_length() <= _WORD_BITS:
        return seed
    shifts = range(0, seed.bit_length(), _WORD_BITS)
    return [(seed >> shift) % 2**_WORD_BITS for shift in shifts]


def seed_of(generator: np.random.RandomState) -> int | None:
    """The 32-bit seed of a generator that has drawn nothing since it got one; else None."""
    _, key, position, *_ = generator.get_state()
    first, second = map(int, key[:2])
    second_if_seeded = (_TWISTER_MULTIPLIER * (first ^ first >> 30) + 1) % 2**_WORD_BITS
    return first if int(position) == len(key) and second == second_if_seeded else None


def state_of(generator: np.random.RandomState) -> bytes:
    _, key, position, *_ = generator.get_state()
    return np.append(key, position).tobytes()
