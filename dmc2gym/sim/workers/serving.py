"""What runs in a worker process: answering calls, until the parent is gone."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NamedTuple, NoReturn

import cloudpickle

_SECONDS_BETWEEN_LOOKS = 0.5  # at whether the parent lives
_PATIENCE = 0.002  # seconds, within which the next step comes in a tight loop


class WorkerTraceback(Exception):
    """Shows where in a worker an error came from."""


class Failure(NamedTuple):
    error: BaseException
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        text = "".join(traceback.format_exception(error))
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            error = RuntimeError(f"{type(error).__name__}: {error}")
        return cls(error, text)

    def raise_again(self) -> NoReturn:
        raise self.error from WorkerTraceback(f"\n{self.traceback}")


class Reply(NamedTuple):
    result: object
    failure: Failure | None
    warnings: list[tuple[str, type[Warning]]]


def serve(pipe: Connection, make: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal's Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # not a handler that a fork has inherited
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    kept = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")  # the parent's filters decide
        while True:
            try:
                _stay_awake_for(pipe)
                request = pipe.recv_bytes()
            except (EOFError, OSError):
                return
            result = failure = None
            try:
                kept = make() if kept is None else kept
                result = pickle.loads(request)(kept)
            except Exception as error:
                failure = Failure.of(error)
            told = [(str(each.message), each.category) for each in caught]
            caught.clear()
            pipe.send_bytes(cloudpickle.dumps(Reply(result, failure, told)))


def load_and_call(pickled: bytes) -> object:
    return pickle.loads(pickled)()


def _stay_awake_for(pipe: Connection) -> None:
    """Workers that are woken together often land on one core, and then take turns."""
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline and not pipe.poll():
        os.sched_yield()


def _exit_with_parent() -> None:
    """The parent's sentinel may be held open by its other forks, so its id is watched too."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    starter = os.getppid()
    while parent.is_alive() and os.getppid() == starter:
        parent.join(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)
