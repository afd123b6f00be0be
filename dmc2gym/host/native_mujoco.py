"""The addresses by which our C++ calls MuJoCo, without being linked against it.

MuJoCo's binary interface moves every few weeks, and a wrong guess about it would crash. So these
are handed out only for the releases whose headers the C++ has been checked against. With any other,
the package does the same work through MuJoCo's Python functions, more slowly.
"""

import ctypes
import functools
import itertools
from pathlib import Path

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjData, MjModel, mujoco

CHECKED_VERSIONS = ("4.2.0",)
_LIBRARY_VERSION = mujoco.mj_versionString()
_POINTER_SIZE = ctypes.sizeof(ctypes.c_void_p)
_MAX_STRUCT_SIZE = 1 << 20  # bytes


def is_checked() -> bool:
    """Whether the functions below may be used."""
    return mujoco.__version__ == _LIBRARY_VERSION in CHECKED_VERSIONS


def address_of(name: str) -> int:
    """Of a function or a global variable of MuJoCo's C library."""
    return ctypes.addressof(ctypes.c_char.in_dll(_library(), name))


def batch_address(batch: mujoco.batch.Batch) -> int:
    """The `mjBatch*` under a Python `Batch`, for as long as that lives."""
    return _wrapped_address(batch._b)


def address_of_struct(struct: object, array_in_it: Array) -> int:
    """Of the C struct under one of MuJoCo's Python objects."""
    address = _wrapped_address(struct)
    if not 0 <= array_in_it.ctypes.data - address < _MAX_STRUCT_SIZE:
        raise RuntimeError(f"Could not find the C struct of MuJoCo's {type(struct).__name__}.")
    return address


def offset_of_pointer(struct: MjModel | MjData, array: Array) -> int:
    """Where a struct keeps its pointer to `array`, in bytes from its start."""

    def points_to_array(offset: int) -> bool:
        return _pointer_at(struct._address + offset) == array.ctypes.data

    # An empty array has the address of the next, so the last of a run of matches is the right one.
    offsets = range(0, _MAX_STRUCT_SIZE, _POINTER_SIZE)
    from_first_match = itertools.dropwhile(lambda offset: not points_to_array(offset), offsets)
    return max(itertools.takewhile(points_to_array, from_first_match))


def _wrapped_address(wrapper: object) -> int:
    # pybind11 puts the C++ object's address right after Python's header. Its first member is this.
    binding = _pointer_at(id(wrapper) + object.__basicsize__)
    return _pointer_at(binding)


def _pointer_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


@functools.cache
def _library() -> ctypes.CDLL:
    """It is already loaded, so this opens no second copy."""
    folder = Path(mujoco.__file__).parent
    (path,) = (*folder.glob("libmujoco.*"), *folder.glob("mujoco.dll"))
    return ctypes.CDLL(str(path))
