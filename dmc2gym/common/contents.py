"""Telling whether an array that a user can write to still has the bytes that it had.

`bytes.startswith` is a `memcmp` that copies nothing, whereas `==` with a view goes byte by byte.
"""

import functools
import weakref
import zlib
from collections.abc import Iterable

from dmc2gym.common.arrays import Array

_SAMPLES = 1000  # numbers of an array, by which its shared copy is looked up


def has_bytes(array: Array, content: bytes) -> bool:
    """`array` must be contiguous."""
    return len(content) == array.nbytes and content.startswith(array.data)


def are_unchanged(views: Iterable[memoryview], contents: Iterable[bytes]) -> bool:
    """`has_bytes` for many, where each of `contents` was copied from its view."""
    return all(map(bytes.startswith, contents, views))


class SharedCopy:
    """The bytes of a large array. Most models have the same 12 MB of textures as some other."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    @functools.cached_property
    def checksum(self) -> int:
        return zlib.crc32(self.content)


_copies = weakref.WeakValueDictionary[bytes, SharedCopy]()


def shared_copy(array: Array) -> SharedCopy:
    """One that is already in use, if there is one with the same bytes."""
    key = array.reshape(-1)[:: array.size // _SAMPLES + 1].tobytes()
    copy = _copies.get(key)
    if copy is None or not has_bytes(array, copy.content):
        copy = _copies[key] = SharedCopy(array.tobytes())
    return copy
