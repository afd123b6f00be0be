"""The one thread on which this process renders offscreen with OpenGL.

A GL context belongs to a thread. Keeping ours on its own lets envs be used and collected on any
thread, and leaves the contexts of dm_control and of the user's program undisturbed.
"""

import atexit
import functools
import importlib
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from types import ModuleType
from typing import TypeVar

from dmc2gym.host import forks, gl_backend

Result = TypeVar("Result")

_SURFACE_SIDE = 16  # pixels; frames go to MuJoCo's own buffers, not to the context's surface

_queue: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
_start_lock = threading.Lock()
_running = False


def run(job: Callable[[], Result]) -> Result:
    """Run `job` with the process's GL context current, and return or raise what it does.

    Raises:
        RuntimeError: No GL backend works, or OpenGL was started before a fork.
    """
    forks.check_gl_is_usable()
    if not _running:
        _start()
    return submit(job).result()


def submit(job: Callable[[], Result]) -> Future[Result]:
    """Queue `job` for a thread that `run` has started. Safe to call from a finalizer."""
    outcome: Future[Result] = Future()
    _queue.put(functools.partial(_run_job, job, outcome))
    return outcome


def _start() -> None:
    global _running
    with _start_lock:
        if _running:
            return
        backend = importlib.import_module(f"mujoco.{gl_backend.working_backend()}")
        started: Future[None] = Future()
        thread = threading.Thread(
            target=_serve, args=(backend, started), name="dmc2gym-gl", daemon=True
        )
        thread.start()
        started.result()
        if hasattr(backend, "_terminate_display"):
            # At exit this would end the EGL display under contexts that dm_control has yet to free.
            atexit.unregister(backend._terminate_display)
        _running = True
        forks.note_gl_started()


def _serve(backend: ModuleType, started: Future[None]) -> None:
    """The thread's life: make the context, report to `started`, and run jobs for ever."""
    try:
        context = backend.GLContext(_SURFACE_SIDE, _SURFACE_SIDE)
        context.make_current()
    except Exception as error:
        started.set_exception(error)
        return
    started.set_result(None)
    while True:
        # A variable would keep the last job, and its scene, alive while the thread waits.
        _queue.get()()


def _run_job(job: Callable[[], Result], outcome: Future[Result]) -> None:
    try:
        outcome.set_result(job())
    except Exception as error:
        outcome.set_exception(error)
