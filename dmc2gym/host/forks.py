"""Keeping a forked child from waiting on threads that it didn't inherit.

`fork` copies a process's memory but only the calling thread. MuJoCo's batches and OpenGL's drivers
have threads of their own, so a child that frees the one or uses the other would hang.

Importing this module registers two fork hooks for the whole process. `import dmc2gym` does so at
once, because the fork may come before the first env is made.
"""

import contextlib
import ctypes
import os
import sys
import weakref
from pathlib import Path

_owners_of_threads: weakref.WeakSet[object] = weakref.WeakSet()
_gl_started = False  # in this process, or in one that it was forked from
_gl_started_before_fork = False
generation = 0  # how many forks lie behind this process; quicker to read than its id


def never_free_in_a_child(owner: object) -> None:
    """Make any forked child leak `owner`, whose destructor would wait for the parent's threads."""
    _owners_of_threads.add(owner)


def note_gl_started() -> None:
    """Record that this process has opened an OpenGL context."""
    global _gl_started
    _gl_started = True


def check_gl_is_usable() -> None:
    """Raise `RuntimeError` in a child that was forked after OpenGL had started."""
    if _gl_started_before_fork:
        raise RuntimeError(
            "OpenGL doesn't survive fork, and the parent process had already started it. Start "
            "workers with multiprocessing's 'spawn' or 'forkserver' method, or use "
            'renderer="builtin".'
        )


def has_gl_started() -> bool:
    """Also notices whether others, such as dm_control, have started Mesa's software renderer."""
    if _gl_started or "OpenGL" not in sys.modules:
        return _gl_started
    with contextlib.suppress(OSError):  # a thread may end while it is being looked at
        name_files = Path("/proc/self/task").glob("*/comm")  # one for each thread
        if any(file.read_text().startswith("llvmpipe") for file in name_files):
            note_gl_started()
    return _gl_started


def _after_fork_in_child() -> None:
    global _gl_started_before_fork, generation
    generation += 1
    _gl_started_before_fork = _gl_started
    for owner in list(_owners_of_threads):
        # A reference from a Python list would be dropped as the interpreter exits. This one isn't.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(before=has_gl_started, after_in_child=_after_fork_in_child)
