"""What a forked child must know of the threads that it didn't inherit."""

import contextlib
import ctypes
import os
import sys
import weakref
from pathlib import Path
from typing import Any

_owners_of_threads: weakref.WeakSet[Any] = weakref.WeakSet()
_gl_started = _gl_inherited = False


def never_free_in_a_child(owner: Any) -> None:
    """Its destructor would wait for ever for threads that exist only in the parent."""
    _owners_of_threads.add(owner)


def note_gl_started() -> None:
    global _gl_started
    _gl_started = True


def check_gl_is_usable() -> None:
    if _gl_inherited:
        raise RuntimeError(
            "OpenGL doesn't survive fork, and the parent process had already started it. Start "
            "workers with multiprocessing's 'spawn' or 'forkserver' method, or use "
            'renderer="builtin".'
        )


def _before_fork() -> None:
    """Others, such as dm_control, may have started Mesa, whose threads a child would await."""
    if not _gl_started and "OpenGL" in sys.modules:
        with contextlib.suppress(OSError):
            names = Path("/proc/self/task").glob("*/comm")
            if any(name.read_text().startswith("llvmpipe") for name in names):
                note_gl_started()


def _in_child() -> None:
    global _gl_inherited
    _gl_inherited = _gl_started
    for owner in list(_owners_of_threads):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
