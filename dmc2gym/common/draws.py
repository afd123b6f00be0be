"""Random numbers that are a function of a key and a number, and so need no generator.

A draw is a hash of the two, as in SplitMix64. An env's whole random state is then a key and a
count, which a snapshot can hold as plain numbers. `sim/compiled/native/draws.h` gives the same bits
in C++. That is why the logarithm and the sine are spelt out: libraries round them differently.
"""

import math

import numpy as np

from dmc2gym.common.arrays import Array

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))
_SHIFTS = (np.uint64(30), np.uint64(27), np.uint64(31))
_HALF = np.uint64(32)
_SPARE_BITS = np.uint64(11)  # of 64, beyond those of a float's mantissa

_TERMS = 9  # of each series, which is then right to 1e-13
_LOG_2 = 0.6931471805599453
_ROOT_OF_HALF = math.sqrt(0.5)


def branch(keys: Array, numbers: Array | int) -> Array:
    """New keys, unrelated to `keys` and to their branches of any other number. All are uint64."""
    bits = keys + np.array(numbers, np.uint64, ndmin=1) * _GOLDEN_RATIO
    bits ^= bits >> _SHIFTS[0]
    bits *= _MULTIPLIERS[0]
    bits ^= bits >> _SHIFTS[1]
    bits *= _MULTIPLIERS[1]
    bits ^= bits >> _SHIFTS[2]
    return bits


def uniform(bits: Array) -> Array:
    """From 0 up to, but without, 1. `bits` come from `branch`."""
    return (bits >> _SPARE_BITS).view(np.int64) * 2.0**-53


def normal(bits: Array) -> Array:
    """Standard normal, by Box and Muller's method on the two halves of each 64 bits."""
    fraction = ((bits >> _HALF).view(np.int64) + 0.5) * 2.0**-32
    angle = (bits.astype(np.int32) + 0.5) * (math.pi * 2.0**-32)  # within a quarter turn of 0
    return np.sqrt(-2 * _log(fraction)) * _sine(angle)


def _log(x: Array) -> Array:
    """With x = m 2^e and z = (m - √½) / (m + √½), it is (e - ½) log 2 + 2 artanh z."""
    mantissa, exponent = np.frexp(x)
    z = (mantissa - _ROOT_OF_HALF) / (mantissa + _ROOT_OF_HALF)
    square = z * z
    series = np.zeros_like(z)
    for term in range(_TERMS, 0, -1):
        series = series * square + 1 / (2 * term - 1)
    return (exponent - 0.5) * _LOG_2 + 2 * z * series


def _sine(x: Array) -> Array:
    square = x * x
    series = np.ones_like(x)
    for term in range(_TERMS, 0, -1):
        series = 1 - series * square * (1 / (2 * term * (2 * term + 1)))
    return x * series
