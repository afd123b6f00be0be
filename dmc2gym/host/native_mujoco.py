"""The addresses by which our C++ calls MuJoCo, without being linked against it.

MuJoCo's binary interface moves every few weeks, and a wrong guess about it would crash. So these
are handed out only for the releases whose headers the C++ has been checked against. With any other,
the package does the same work through MuJoCo's Python functions, more slowly.
"""

import ctypes
import functools
from pathlib import Path

from dmc2gym.host.libraries import mujoco

CHECKED_VERSIONS = ("4.2.0",)
_LIBRARY_VERSION = mujoco.mj_versionString()


def is_checked() -> bool:
    """Whether the functions below may be used."""
    return mujoco.__version__ == _LIBRARY_VERSION in CHECKED_VERSIONS


def address_of(name: str) -> int:
    """Of a function or a global variable of MuJoCo's C library."""
    return ctypes.addressof(ctypes.c_char.in_dll(_library(), name))


def batch_address(batch: mujoco.batch.Batch) -> int:
    """The `mjBatch*` under a Python `Batch`, for as long as that lives."""
    # pybind11 puts the C++ object's address right after Python's header. Its first member is this.
    binding = ctypes.c_void_p.from_address(id(batch._b) + object.__basicsize__).value
    assert binding is not None
    address = ctypes.c_void_p.from_address(binding).value
    assert address is not None
    return address


@functools.cache
def _library() -> ctypes.CDLL:
    """It is already loaded, so this opens no second copy."""
    folder = Path(mujoco.__file__).parent
    (path,) = (*folder.glob("libmujoco.*"), *folder.glob("mujoco.dll"))
    return ctypes.CDLL(str(path))
