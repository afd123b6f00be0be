"""Copying MuJoCo's arrays of structs into the kernel's, without a Python call for each field."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array

# Every byte of these is nonzero, so writing one shows exactly where a field lies.
_MARKERS = {"i": 0x01010101, "u": 1, "f": 1.1}


class Records:
    """Reads a C array of at least two structs, given as MuJoCo's Python objects, as `dtype`.

    The layout is found by writing to each field, so it holds for any MuJoCo that has those fields.
    This erases them in the first two structs.
    """

    def __init__(self, structs: Sequence[Any], dtype: np.dtype[Any]) -> None:
        self._owner, self._dtype = structs[0], dtype
        anchor = structs[0].pos.ctypes.data
        stride = structs[1].pos.ctypes.data - anchor
        # Only the address of an array field is known. From one `pos` to the next lie the end of the
        # first struct and the start of the second, and so every field once.
        window = _memory(anchor, stride)
        sources = np.zeros(dtype.itemsize, np.intp)
        for name, (field, start, *_) in (dtype.fields or {}).items():
            offset = _find(window, structs[0], name, field)
            if offset is None:
                offset = _find(window, structs[1], name, field)
                if offset is None:
                    raise RuntimeError(f"Could not find the field {name!r} in MuJoCo's scene.")
                offset -= stride
            sources[start : start + field.itemsize] = offset + np.arange(field.itemsize)
        first, last = int(sources.min()), int(sources.max())
        memory = _memory(anchor + first, (len(structs) - 1) * stride + last - first + 1)
        self._rows = np.ndarray((len(structs), last - first + 1), np.uint8, memory, 0, (stride, 1))
        self._sources = sources - first

    def copy(self, count: int) -> Array:
        return np.frombuffer(self._rows[:count].take(self._sources, axis=1).ravel(), self._dtype)


def _memory(address: int, size: int) -> Array:
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


def _find(window: Array, struct: Any, name: str, field: np.dtype[Any]) -> int | None:
    """The offset in `window` of a field of `struct`, or None if it lies outside."""
    snapshots = []
    for value in (_MARKERS[field.base.kind], 0):
        if field.shape:
            getattr(struct, name)[:] = value
        else:
            setattr(struct, name, value)
        snapshots.append(window.copy())
    changed = np.flatnonzero(snapshots[0] != snapshots[1])
    return int(changed[0]) if len(changed) == field.itemsize else None
