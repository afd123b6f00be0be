"""Joining frames into stacks, on the extension's threads if it was compiled."""

import numpy as np

from dmc2gym.common.arrays import Array


def join_with_numpy(frames: Array, slots: Array, channels_last: bool, threads: int) -> Array:
    """Join some frames along their channel axis, into a new array.

    Args:
        frames: uint8 (n, 3, height, width), or (n, height, width, 3) if `channels_last`.
        slots: int32 (stacks, length): which frames each stack has.
        channels_last: The layout of `frames`, and of the result.
        threads: How many may copy.
    """
    axis = 3 if channels_last else 1
    return np.concatenate([frames[column] for column in slots.T], axis)


try:
    from dmc2gym.rendering.builtin._kernel import join
except ImportError:  # then OpenGL draws the frames, beside which this copy costs nothing
    join = join_with_numpy

__all__ = ["join", "join_with_numpy"]
