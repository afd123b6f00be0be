"""The threads on which this process uses OpenGL: one for offscreen frames, and one for each window.

A GL context belongs to a thread. Keeping ours on their own lets envs be used and collected on any
thread, and leaves the contexts of dm_control and of the user's program undisturbed. A thread with
an EGL context can't even take a window's: the X server would end the process.

Ctrl-C can leave the lock of a `Future` or an `Event` held for ever. It can't do that to a
`SimpleQueue`, so nothing else is waited on here.
"""

import atexit
import ctypes
import functools
import importlib
import queue
import sys
import threading
from collections.abc import Callable
from typing import Protocol, TypeVar

from dmc2gym.host import forks, gl_backend

Result = TypeVar("Result")

_SURFACE_SIDE = 16  # pixels; frames go to MuJoCo's own buffers, not to the context's surface


class GLThread:
    """Runs jobs in turn. One whose caller is interrupted still runs to its end."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(self._jobs,), name="dmc2gym-gl", daemon=True).start()

    def run(self, job: Callable[[], Result]) -> Result:
        """Return or raise what `job` does."""
        outcome: queue.SimpleQueue[tuple[Result] | BaseException] = queue.SimpleQueue()
        self._jobs.put(functools.partial(_run_job, job, outcome))
        result = outcome.get()
        if isinstance(result, BaseException):
            raise result
        return result[0]

    def submit(self, job: Callable[[], object]) -> None:
        """`run` without waiting or a result. Safe to call from a finalizer."""
        self._jobs.put(functools.partial(_run_job, job, queue.SimpleQueue()))

    def wait_until_idle(self) -> None:
        """Call this before changing what an interrupted caller's job may still be reading."""
        self.run(lambda: None)

    def stop(self) -> None:
        """End the thread once the jobs so far are done."""
        self._jobs.put(None)


def _serve(jobs: queue.SimpleQueue[Callable[[], object] | None]) -> None:
    while (job := jobs.get()) is not None:
        job()
        del job  # it would keep its scene alive while the thread waits


def _run_job(
    job: Callable[[], Result], outcome: queue.SimpleQueue[tuple[Result] | BaseException]
) -> None:
    try:
        outcome.put((job(),))
    except BaseException as error:
        outcome.put(error)


class _Context(Protocol):
    def make_current(self) -> None: ...


# Each holds one entry at most. `setdefault` settles a race between threads without a lock.
_offscreen_thread: dict[None, GLThread] = {}
_offscreen_context: dict[None, _Context] = {}
_offscreen_backend: dict[None, str] = {}


def offscreen() -> GLThread:
    """The thread on which the process's offscreen GL context is current.

    Raises:
        RuntimeError: No GL backend works, or OpenGL was started before a fork.
    """
    forks.check_gl_is_usable()
    if not _offscreen_context:
        _start()
    return _offscreen_thread[None]


def offscreen_backend() -> str:
    """The backend of that context, once `offscreen` has made it."""
    return _offscreen_backend[None]


def _start() -> None:
    backend = gl_backend.working_backend()
    context = None
    if backend == "glfw" and sys.platform == "darwin":
        gl_backend.check_thread_may_open_windows("MUJOCO_GL=glfw")
        context = _make_context(backend)  # it is a hidden window, which any thread may then use
    thread = _offscreen_thread.get(None) or _offscreen_thread.setdefault(None, GLThread())
    thread.run(functools.partial(_take_context, backend, context))


def _take_context(backend: str, context: _Context | None) -> None:
    if _offscreen_context:
        return
    context = context or _make_context(backend)
    forks.note_gl_started()
    context.make_current()
    # It is never freed. At exit that would fail if dm_control had closed the display first.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(context))
    _offscreen_backend[None] = backend
    _offscreen_context[None] = context


def _make_context(backend: str) -> _Context:
    module = importlib.import_module(f"mujoco.{backend}")
    context = module.GLContext(_SURFACE_SIDE, _SURFACE_SIDE)
    if hasattr(module, "_terminate_display"):
        # At exit this would end the EGL display under contexts that dm_control has yet to free.
        atexit.unregister(module._terminate_display)
    return context
