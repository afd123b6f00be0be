"""The one thread on which this process renders offscreen with OpenGL.

A GL context belongs to a thread. Keeping ours on its own lets envs be used and collected on any
thread, and leaves the contexts of dm_control and of the user's program undisturbed.
"""

import atexit
import importlib
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from dmc2gym.host import forks, gl_backend

Result = TypeVar("Result")

_jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
_start_lock = threading.Lock()
_running = False


def run(job: Callable[[], Result]) -> Result:
    """Run `job` with the process's GL context current, and return its result."""
    forks.check_gl_is_usable()
    if not _running:
        _start()
    return submit(job).result()


def submit(job: Callable[[], Result]) -> Future[Result]:
    """Queue `job` without waiting. Safe to call from a finalizer."""
    outcome: Future[Result] = Future()
    _jobs.put((job, outcome))
    return outcome


def _start() -> None:
    global _running
    with _start_lock:
        if _running:
            return
        backend = importlib.import_module(f"mujoco.{gl_backend.working_backend()}")
        started: Future[None] = Future()
        thread = threading.Thread(
            target=_serve, args=(backend.GLContext, started), name="dmc2gym-gl", daemon=True
        )
        thread.start()
        started.result()
        if hasattr(backend, "_terminate_display"):
            # At exit this would end the EGL display under contexts that dm_control has yet to free.
            atexit.unregister(backend._terminate_display)
        _running = True
        forks.note_gl_started()


def _serve(context_class: Any, started: Future[None]) -> None:
    try:
        context = context_class(16, 16)  # frames go to MuJoCo's own buffers, not to this surface
        context.make_current()
    except Exception as error:
        started.set_exception(error)
        return
    started.set_result(None)
    while True:
        _run_job(*_jobs.get())


def _run_job(job: Callable[[], Any], outcome: Future[Any]) -> None:
    try:
        outcome.set_result(job())
    except Exception as error:
        outcome.set_exception(error)
