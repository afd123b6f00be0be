"""Random numbers for many envs at once, in which each env's depend on its own key alone.

A generator for each env would take a Python call for each. With `common/draws.py` a batch takes
one pass over an array, and a snapshot holds only the keys.
"""

import hashlib
import math
import secrets

import numpy as np

from dmc2gym.common import draws
from dmc2gym.common.arrays import Array

_HALF = np.uint64(32)


def key_of(seed: int | str | bytes | None) -> int:
    """64 bits that follow from `seed`, or from entropy for None."""
    if seed is None:
        return secrets.randbits(64)
    content = seed if isinstance(seed, bytes) else str(seed).encode()
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little")


class Streams:
    """A stream for each of `keys`. Each draw has the shape `(len(keys), *shape)`."""

    def __init__(self, keys: Array) -> None:
        self._keys = keys[:, None]
        self._num_drawn = 0

    def uniform(self, shape: tuple[int, ...]) -> Array:
        """From 0 up to, but without, 1."""
        return draws.uniform(self._bits(shape))

    def normal(self, shape: tuple[int, ...]) -> Array:
        """`draws.normal` in the quicker arithmetic of NumPy, for what no native step draws."""
        bits = self._bits(shape)
        radius = np.sqrt(-2 * np.log(1 - (bits >> _HALF).view(np.int64) * 2.0**-32))
        # NumPy's cosine is several times quicker in single precision.
        angle = bits.astype(np.int32).astype(np.float32) * np.float32(np.pi * 2.0**-31)
        return radius * np.cos(angle)

    def _bits(self, shape: tuple[int, ...]) -> Array:
        first = self._num_drawn + 1
        self._num_drawn += math.prod(shape)
        bits = draws.branch(self._keys, np.arange(first, self._num_drawn + 1))
        return bits.reshape(len(bits), *shape)
