"""Worker processes that each keep an object, and call functions on it for their parent."""

import functools
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from multiprocessing import connection
from multiprocessing.process import BaseProcess
from typing import Generic, TypeAlias, TypeVar, cast

import cloudpickle

from dmc2gym.common import errors
from dmc2gym.host import forks
from dmc2gym.sim.workers import serving
from dmc2gym.sim.workers.serving import Reply

Kept = TypeVar("Kept")
Result = TypeVar("Result")

# Pickled calls by worker, and where their pickled replies go. None ends the courier.
_Errand: TypeAlias = tuple[dict[int, bytes], Future[list[bytes]]] | None


def start_method() -> str:
    """The user's choice, or else "fork" where it is safe, which shows workers all edits so far."""
    can_fork = sys.platform == "linux" and not forks.has_gl_started()
    return multiprocessing.get_start_method(allow_none=True) or ("fork" if can_fork else "spawn")


class Processes(Generic[Kept]):
    """A worker for each of `makers`, which keeps what that maker returns.

    Only a thread of its own, the courier, touches the pipes. Ctrl-C never comes to that thread, so
    it can't tear a message or leave a reply unread.
    """

    def __init__(self, makers: Sequence[Callable[[], Kept]]) -> None:
        if multiprocessing.current_process().daemon:
            raise RuntimeError(
                "Python lets no daemonic process start others, and this is one. Leave out "
                "num_workers here."
            )
        self.start_method = start_method()
        self._pid = os.getpid()
        self._errands = queue.SimpleQueue[_Errand]()
        self._workers: list[_Worker] = []
        self.close = weakref.finalize(self, _stop, self._pid, self._workers, self._errands)
        try:
            for number, make in enumerate(makers):
                self._workers.append(_Worker(number, make, self.start_method))
            threading.Thread(
                target=_carry,
                args=(self._workers, self._errands),
                name="dmc2gym-courier",
                daemon=True,
            ).start()
            self.call_all(id)  # which raises what a maker has raised
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._workers)

    def call_all(self, function: Callable[[Kept], Result]) -> list[Result]:
        return self.call(dict.fromkeys(range(len(self)), function))

    def call(self, functions: Mapping[int, Callable[[Kept], Result]]) -> list[Result]:
        """Have some workers, by number, call theirs at the same time. Repeat their warnings here.

        If any raises, the first error is raised once all have finished.
        """
        if os.getpid() != self._pid:
            raise RuntimeError(
                "Workers answer only the process that started them. Make the envs after the fork."
            )
        if not self.close.alive:
            raise InterruptedError("The envs are being closed.")
        requests = {number: pickle.dumps(function) for number, function in functions.items()}
        answered = Future[list[bytes]]()
        self._errands.put((requests, answered))
        if not self.close.alive:  # another thread has just dismissed the courier
            raise InterruptedError("The envs are being closed.")
        replies: list[Reply] = [pickle.loads(reply) for reply in answered.result()]
        for reply in replies:
            for message, category in reply.warnings:
                errors.warn(message, category)
        for reply in replies:
            if reply.failure is not None:
                reply.failure.raise_again()
        return [cast(Result, reply.result) for reply in replies]


class _Worker:
    def __init__(self, number: int, make: Callable[[], object], method: str) -> None:
        self._number = number
        self._is_forked = method == "fork"
        if not self._is_forked:
            make = functools.partial(serving.load_and_call, cloudpickle.dumps(make))
        context = multiprocessing.get_context(method)
        self.pipe, its_end = context.Pipe()
        self.process: BaseProcess = context.Process(  # type: ignore[attr-defined]
            target=serving.serve, args=(its_end, make), name=f"dmc2gym-worker-{number}", daemon=True
        )
        with its_end:
            self.process.start()

    def send(self, request: bytes) -> None:
        try:
            self.pipe.send_bytes(request)
        except OSError:
            raise self._death() from None

    def receive(self) -> bytes:
        try:
            if self.pipe in connection.wait([self.pipe, self.process.sentinel]):
                return self.pipe.recv_bytes()
        except (EOFError, OSError):
            pass
        raise self._death()

    def _death(self) -> RuntimeError:
        self.process.join(1)
        code = self.process.exitcode or 0
        if code == -signal.SIGKILL:
            how = "was killed, as happens when memory runs out"
        elif code < 0:
            how = f"died of {signal.Signals(-code).name}"
        else:
            how = f"exited with status {code}"
            if not self._is_forked:
                how += ', as it does if the script has no `if __name__ == "__main__":`'
        return RuntimeError(
            f"Worker {self._number} {how}, and its envs are lost. Make the envs again, and restore "
            "a snapshot if you have one."
        )


def _carry(workers: list[_Worker], errands: queue.SimpleQueue[_Errand]) -> None:
    death: RuntimeError | None = None  # after which replies may lie unread, so none is asked for
    while (errand := errands.get()) is not None:
        requests, answered = errand
        if death is None:
            try:
                for number, request in requests.items():
                    workers[number].send(request)
                answered.set_result([workers[number].receive() for number in requests])
                continue
            except RuntimeError as error:
                death = error
        answered.set_exception(RuntimeError(*death.args))
    for worker in workers:
        worker.pipe.close()


def _stop(pid: int, workers: list[_Worker], errands: queue.SimpleQueue[_Errand]) -> None:
    """A worker has nothing to save, and may be in the middle of a long call."""
    if os.getpid() != pid:
        return
    for worker in workers:
        worker.process.kill()
    errands.put(None)
    for worker in workers:
        worker.process.join()
