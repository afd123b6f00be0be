"""From a seed of any size to one that NumPy's `RandomState` takes."""

_WORD_BITS = 32


def for_random_state(seed: int | None) -> int | list[int] | None:
    """A seed of 32 bits as it is, which keeps dm_control's episodes, and a longer one in words."""
    if seed is None or seed.bit_length() <= _WORD_BITS:
        return seed
    shifts = range(0, seed.bit_length(), _WORD_BITS)
    return [(seed >> shift) % 2**_WORD_BITS for shift in shifts]
