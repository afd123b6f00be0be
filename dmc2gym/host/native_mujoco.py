"""The addresses by which our C++ calls MuJoCo, without being linked against it.

MuJoCo's binary interface moves every few weeks. So every place in a struct is found at run time,
from what MuJoCo's Python objects show.
"""

import ctypes
import functools
import itertools
import operator
import os

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjData, MjModel, mujoco

_POINTER_SIZE = ctypes.sizeof(ctypes.c_void_p)
_MAX_STRUCT_SIZE = 1 << 20  # bytes
_ALLOCATION_UNIT = 64  # bytes; MuJoCo rounds each allocation up to it
_MARKERS = {int: 0x01010101, float: 1.1}  # none of their bytes is zero


def address_of(name: str) -> int:
    """Of a function or a global variable of MuJoCo's C library."""
    return ctypes.addressof(ctypes.c_char.in_dll(_library(), name))


def call(name: str, *structs: MjModel | MjData) -> None:
    """Call a function that Python's bindings lack. An error in it would end the process."""
    _library()[name](*(ctypes.c_void_p(struct._address) for struct in structs))


def library_path() -> str:
    """The file that MuJoCo's C library was loaded from."""
    info = (ctypes.c_char_p * 4)()  # a Dl_info, which starts with the file's name
    ctypes.CDLL(None).dladdr(ctypes.c_void_p(address_of("mj_step")), info)
    return os.fsdecode(info[0] or b"")


def has_symbol(name: str) -> bool:
    return hasattr(_library(), name)


def address_of_struct(struct: object, array_in_it: Array) -> int:
    """Of the C struct under one of MuJoCo's Python objects."""
    # pybind11 puts the C++ object's address right after Python's header. Its first member is this.
    address = _pointer_at(_pointer_at(id(struct) + object.__basicsize__))
    if not 0 <= array_in_it.ctypes.data - address < _MAX_STRUCT_SIZE:
        raise RuntimeError(f"Could not find the C struct of MuJoCo's {type(struct).__name__}.")
    return address


def offset_of_pointer(struct: MjModel | MjData, array: Array) -> int:
    """Where a struct keeps its pointer to `array`, in bytes from its start."""
    address = struct._address
    wanted = array.ctypes.data

    def points_to_array(offset: int) -> bool:
        return _pointer_at(address + offset) == wanted

    # An empty array has the address of the next, so the last of a run of matches is the right one.
    offsets = range(0, _MAX_STRUCT_SIZE, _POINTER_SIZE)
    from_first_match = itertools.dropwhile(lambda offset: not points_to_array(offset), offsets)
    return max(itertools.takewhile(points_to_array, from_first_match))


@functools.cache
def offset_in_model(name: str) -> int:
    """Of what lies in `mjModel` itself, such as "opt.timestep", in bytes from its start."""
    model, _ = _examples()
    return _offset_in(model, name, offset_of_pointer(model, model.qpos0))


@functools.cache
def offset_in_data(name: str) -> int:
    """Of what lies in `mjData` itself, such as "time" or "warning.number"."""
    _, data = _examples()
    return _offset_in(data, name, offset_of_qpos_pointer())


@functools.cache
def offset_of_qpos_pointer() -> int:
    _, data = _examples()
    return offset_of_pointer(data, data.qpos)


@functools.cache
def size_of_model_struct() -> int:
    """Up to the last of its pointers, which all look into one buffer."""
    model, _ = _examples()
    buffer = range(model.qpos0.ctypes.data, model.qpos0.ctypes.data + model.nbuffer + 1)
    end = offset_of_pointer(model, model.qpos0)
    while _pointer_at(model._address + end) in buffer:
        end += _POINTER_SIZE
    return -(-end // _ALLOCATION_UNIT) * _ALLOCATION_UNIT


def memory_at(address: int, size: int) -> Array:
    """Live bytes."""
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


def _offset_in(struct: MjModel | MjData, name: str, first_pointer: int) -> int:
    value = operator.attrgetter(name)(struct)
    if isinstance(value, np.ndarray):
        return value.ctypes.data - struct._address

    # A plain number has no address, so we write to it and see which bytes change.
    path, _, attribute = name.rpartition(".")
    owner = operator.attrgetter(path)(struct) if path else struct
    head = memory_at(struct._address, first_pointer)
    setattr(owner, attribute, _MARKERS[type(value)])
    marked = head.copy()
    setattr(owner, attribute, 0)
    return int(np.flatnonzero(head != marked)[0])


def _examples() -> tuple[MjModel, MjData]:
    xml = '<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>'
    model = MjModel.from_xml_string(xml)
    return model, MjData(model)


def _pointer_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


@functools.cache
def _library() -> ctypes.CDLL:
    """A search in one of MuJoCo's extensions goes on in the library, wherever that is installed."""
    return ctypes.CDLL(mujoco._structs.__file__)
