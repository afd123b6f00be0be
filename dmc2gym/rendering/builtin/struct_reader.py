"""Copying MuJoCo's arrays of C structs into NumPy, without a Python call for each field.

The extension doesn't link against MuJoCo, whose structs change from release to release. So the
place of each field is found at run time: write to it by name, and see which bytes change.
"""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import features

# By the kind of a field's dtype: a value none of whose bytes is zero.
_MARKERS = {"i": 0x01010101, "u": 1, "f": 1.1}


class _Layout(NamedTuple):
    """For each byte of a record: whether it is read, from where after `pos`, and else its value."""

    is_read: Array
    offsets: Array
    defaults: Array


# Each dtype is for one kind of struct.
_layouts: dict[np.dtype[np.void], _Layout] = {}


class Struct(Protocol):
    """MuJoCo's Python object for a C struct. Only an array field, such as this, has an address."""

    pos: Array


class StructReader:
    """Reads some fields of a C array of structs.

    Args:
        structs: Every element of the array, of which there must be at least two. The first
            reader of each `dtype` finds the fields, which erases them in the first two.
        dtype: A structured dtype, whose fields have the names and types of the structs'.
            `features` says what becomes of one that this release lacks.

    Attributes:
        address: Of the first byte that it reads.
        stride: From one struct to the next, in bytes.
        offsets: From `address`, of each byte of the first record, or -1 if it isn't read.
        defaults: The bytes of a record before anything is read into it.
    """

    def __init__(self, structs: Sequence[Struct], dtype: np.dtype[np.void]) -> None:
        self._dtype = dtype
        self._owner = structs[0]  # keeps the array's memory alive
        anchor = structs[0].pos.ctypes.data
        stride = structs[1].pos.ctypes.data - anchor

        if dtype not in _layouts:
            _layouts[dtype] = _find_layout(structs, dtype, _memory_at(anchor, stride))
        is_read, offsets, self.defaults = _layouts[dtype]

        # A view with a row for each struct, from the first byte that is needed to the last.
        first = int(offsets.min())
        width = int(offsets.max()) - first + 1
        memory = _memory_at(anchor + first, (len(structs) - 1) * stride + width)
        self._rows = np.ndarray((len(structs), width), np.uint8, memory, strides=(stride, 1))
        self.address = anchor + first
        self.stride = stride
        self.offsets = np.where(is_read, offsets - first, -1)
        self._unread = np.flatnonzero(~is_read)

    def read(self, count: int) -> Array:
        """A copy of the first `count` structs as they are now: (count,) of the reader's dtype."""
        record_bytes = self._rows[:count].take(self.offsets, axis=1)
        if len(self._unread):
            record_bytes[:, self._unread] = self.defaults[self._unread]
        return np.frombuffer(record_bytes.ravel(), self._dtype)


def _find_layout(structs: Sequence[Struct], dtype: np.dtype[np.void], window: Array) -> _Layout:
    is_read = np.zeros(dtype.itemsize, bool)
    offsets = np.zeros(dtype.itemsize, np.intp)
    defaults = np.zeros(1, dtype)
    for name, (field, start, *_) in (dtype.fields or {}).items():
        source = name
        if not hasattr(structs[0], source):
            source = features.SCENE_FIELD_STAND_INS.get(name, name)
        if not hasattr(structs[0], source):
            defaults[name] = features.SCENE_FIELD_DEFAULTS[name]
            continue
        # A flag of one byte fills the first of an integer's, which is the least significant.
        source_field = np.dtype(np.uint8) if source == "directional" else field
        offset = _offset_from_pos(window, structs, source, source_field)
        place = slice(start, start + source_field.itemsize)
        offsets[place] = offset + np.arange(source_field.itemsize)
        is_read[place] = True
    return _Layout(is_read, offsets, defaults.view(np.uint8))


def _memory_at(address: int, size: int) -> Array:
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


def _offset_from_pos(
    window: Array, structs: Sequence[Struct], name: str, field: np.dtype[np.generic]
) -> int:
    """Where a field lies in its struct, in bytes from `pos`. It is negative before `pos`.

    `window` is the memory from the first struct's `pos` to the second's. It holds the end of the
    first struct and the start of the second, and so every field once.
    """
    for index in (0, 1):
        _write(structs[index], name, field, _MARKERS[field.base.kind])
        marked = window.copy()
        _write(structs[index], name, field, 0)
        changed = np.flatnonzero(window != marked)
        if len(changed) == field.itemsize:
            return int(changed[0]) - index * len(window)
    raise RuntimeError(f"Could not find the field {name!r} in MuJoCo's scene.")


def _write(struct: Struct, name: str, field: np.dtype[np.generic], value: float) -> None:
    if field.shape:
        getattr(struct, name)[:] = value
    else:
        setattr(struct, name, value)
