"""Objects whose threads a forked child doesn't inherit."""

import ctypes
import os
import weakref
from typing import Any

_owners_of_threads: weakref.WeakSet[Any] = weakref.WeakSet()


def never_free_in_a_child(owner: Any) -> None:
    """Its destructor would wait for ever for threads that exist only in the parent."""
    _owners_of_threads.add(owner)


def _leak_them() -> None:
    for owner in list(_owners_of_threads):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leak_them)
