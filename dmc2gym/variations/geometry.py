"""Vectors and rotations with a row for each env. Quaternions are MuJoCo's, with w first.

Nothing here calls BLAS, whose rounding would depend on the number of envs.
"""

import numpy as np

from dmc2gym.common.arrays import Array

_TINY = 1e-12


def length(vectors: Array) -> Array:
    """Of shape `(n, 1)`, and never quite zero, so that it can be divided by."""
    return np.maximum(np.sqrt((vectors * vectors).sum(axis=1, keepdims=True)), _TINY)


def to_spherical(points: Array) -> Array:
    """The radius, the azimuth, and the angle from +z."""
    x, y, z = points.T
    across = np.sqrt(x * x + y * y)
    return _rows(np.sqrt(across * across + z * z), np.arctan2(y, x), np.arctan2(across, z))


def to_cartesian(spherical: Array) -> Array:
    radius, azimuth, polar = spherical.T
    across = radius * np.sin(polar)
    return _rows(across * np.cos(azimuth), across * np.sin(azimuth), radius * np.cos(polar))


def turn_about(axis: int, angles: Array) -> Array:
    """The quaternions of turns about x, y or z, which are 0, 1 and 2."""
    quaternions = np.zeros((len(angles), 4))
    quaternions[:, 0] = np.cos(angles / 2)
    quaternions[:, 1 + axis] = np.sin(angles / 2)
    return quaternions


def shortest_turn(start: Array, end: Array) -> Array:
    """The quaternions that take one unit vector to another."""
    halfway = np.column_stack([1 + (start * end).sum(axis=1), np.cross(start, end)])
    return halfway / length(halfway)


def compose(outer: Array, inner: Array) -> Array:
    """The product of quaternions."""
    w, x, y, z = outer.T
    a, b, c, d = inner.T
    return _rows(
        w * a - x * b - y * c - z * d,
        w * b + x * a + y * d - z * c,
        w * c - x * d + y * a + z * b,
        w * d + x * c - y * b + z * a,
    )


def to_matrix(quaternions: Array) -> Array:
    """Of shape `(n, 9)`, row by row."""
    w, x, y, z = quaternions.T
    return 2 * _rows(
        *(0.5 - y * y - z * z, x * y - w * z, x * z + w * y),
        *(x * y + w * z, 0.5 - x * x - z * z, y * z - w * x),
        *(x * z - w * y, y * z + w * x, 0.5 - x * x - y * y),
    )


def to_quaternion(matrices: Array) -> Array:
    """The inverse of `to_matrix`."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = matrices.T
    # Each of these is a multiple of the quaternion. The longest has the least rounding error.
    multiples = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    longest = multiples[multiples.diagonal().argmax(axis=1), :, np.arange(len(matrices))]
    return longest / length(longest)


def _rows(*columns: Array) -> Array:
    return np.array(columns).T
