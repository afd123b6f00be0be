"""Random numbers for many envs at once, in which each env's depend on its own key alone.

A generator for each env would take a Python call for each. Here a number is a hash of a key and a
count, as in SplitMix64, so a batch takes one pass over an array and a snapshot holds only the keys.
"""

import hashlib
import math
import secrets

import numpy as np

from dmc2gym.common.arrays import Array

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))
_SHIFTS = (np.uint64(30), np.uint64(27), np.uint64(31))
_HALF = np.uint64(32)
_SPARE_BITS = np.uint64(11)  # of 64, beyond those of a float's mantissa


def key_of(seed: int | str | bytes | None) -> int:
    """64 bits that follow from `seed`, or from entropy for None."""
    if seed is None:
        return secrets.randbits(64)
    content = seed if isinstance(seed, bytes) else str(seed).encode()
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little")


def branch(keys: Array, numbers: Array | int) -> Array:
    """New keys, unrelated to `keys` and to their branches of any other number."""
    bits = keys + np.array(numbers, np.uint64, ndmin=1) * _GOLDEN_RATIO
    bits ^= bits >> _SHIFTS[0]
    bits *= _MULTIPLIERS[0]
    bits ^= bits >> _SHIFTS[1]
    bits *= _MULTIPLIERS[1]
    bits ^= bits >> _SHIFTS[2]
    return bits


class Streams:
    """A stream for each of `keys`. Each draw has the shape `(len(keys), *shape)`."""

    def __init__(self, keys: Array) -> None:
        self._keys = keys[:, None]
        self._num_drawn = 0

    def uniform(self, shape: tuple[int, ...]) -> Array:
        """From 0 up to, but without, 1."""
        return (self._bits(shape) >> _SPARE_BITS).view(np.int64) * 2.0**-53

    def normal(self, shape: tuple[int, ...]) -> Array:
        """Standard normal, by Box and Muller's method on the two halves of each 64 bits."""
        bits = self._bits(shape)
        radius = np.sqrt(-2 * np.log(1 - (bits >> _HALF).view(np.int64) * 2.0**-32))
        # NumPy's cosine is several times quicker in single precision.
        angle = bits.astype(np.int32).astype(np.float32) * np.float32(np.pi * 2.0**-31)
        return radius * np.cos(angle)

    def _bits(self, shape: tuple[int, ...]) -> Array:
        first = self._num_drawn + 1
        self._num_drawn += math.prod(shape)
        bits = branch(self._keys, np.arange(first, self._num_drawn + 1))
        return bits.reshape(len(bits), *shape)
