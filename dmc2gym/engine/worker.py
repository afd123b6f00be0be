"""A thread that steps a batch's envs as their actions arrive, first come, first served."""

import os
import threading

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.batch import BatchEngine


class Worker:
    """Each env is in one place: waiting, being simulated, ready, or out with the learner.

    Only the holder of an env touches its row of the engine, so the lock guards the queues alone.
    """

    def __init__(self, engine: BatchEngine, chunk_size: int) -> None:
        self._engine = engine
        self._chunk_size = chunk_size
        self._controls = np.zeros((engine.num_envs, engine.actions.size))
        self._seeds: list[int | None] = []
        self._to_restart = _Queue()
        self._waiting = _Queue()
        self._ready = _Queue()
        self._num_in_hand = 0
        self._failure: Exception | None = None
        self._stopping = False
        self._changed = threading.Condition()
        self._pid = os.getpid()
        self._thread = threading.Thread(target=self._serve, name="dmc2gym-pool", daemon=True)
        self._thread.start()

    def restart(self, seeds: list[int | None]) -> None:
        """Reset every env. Steps already sent run first, so that timing can't alter the streams."""
        with self._changed:
            self.wait_until_idle()
            self.resume(ready=np.zeros(0, np.intp))
            self._seeds = seeds
            self._to_restart.add(np.arange(self._engine.num_envs))
            self._changed.notify_all()

    def submit(self, rows: Array, controls: Array) -> None:
        self._controls[rows] = controls
        with self._changed:
            self._waiting.add(rows)
            self._changed.notify_all()

    def collect(self, count: int) -> Array:
        """Wait for the `count` envs that finish first. The caller knows that as many are due."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._ready) >= count or self._is_halted())
            self._engine.check_open()
            if self._failure is not None:
                raise self._failure
            return self._ready.take(count)

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: not (self._num_in_hand or self._has_work()) or self._stopping
            )
        self._engine.check_open()

    def ready_rows(self) -> Array:
        """Once all that was sent is simulated: the envs that wait to be collected, in order."""
        self.wait_until_idle()
        if self._failure is not None:
            raise self._failure
        return self._ready.peek()

    def resume(self, ready: Array) -> None:
        """While idle, forget all queues and any failure, and have `ready` wait to be collected."""
        with self._changed:
            self._failure = None
            for queue in (self._to_restart, self._waiting, self._ready):
                queue.take(len(queue))
            self._ready.add(ready)

    def check_process(self) -> None:
        if os.getpid() != self._pid:
            raise RuntimeError(
                "A pool's threads don't survive fork. Call make_pool in the process that uses it."
            )

    def stop(self) -> None:
        if os.getpid() != self._pid:
            return
        self._engine.simulator.interrupt()
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        if threading.current_thread() is not self._thread:  # the collector may run on any thread
            self._thread.join()

    def _is_halted(self) -> bool:
        return self._failure is not None or self._engine.closed

    def _has_work(self) -> bool:
        return self._failure is None and bool(self._to_restart or self._waiting)

    def _serve(self) -> None:
        try:
            while self._serve_one_chunk():
                pass
        finally:
            try:
                self._engine.close()
            finally:
                with self._changed:
                    self._changed.notify_all()

    def _serve_one_chunk(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._has_work() or self._stopping)
            if self._stopping:
                return False
            restarting = bool(self._to_restart)
            queue = self._to_restart if restarting else self._waiting
            rows = queue.take(self._chunk_size)
            self._num_in_hand = len(rows)
        failure = None
        in_order = _as_index(np.sort(rows))
        try:
            if restarting:
                self._engine.reset(in_order, self._seeds)
            else:
                self._engine.reset_or_advance(self._controls[in_order], in_order)
        except Exception as error:
            failure = error
        with self._changed:
            self._num_in_hand = 0
            if failure is None:
                self._ready.add(rows)
            elif not self._stopping:
                self._failure = failure
            self._changed.notify_all()
        return True


class _Queue:
    """Row numbers, first in, first out."""

    def __init__(self) -> None:
        self._rows = np.zeros(0, np.intp)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, rows: Array) -> None:
        self._rows = np.concatenate([self._rows, rows])

    def peek(self) -> Array:
        return self._rows.copy()

    def take(self, at_most: int) -> Array:
        taken = self._rows[:at_most].copy()
        self._rows = self._rows[at_most:]
        return taken


def _as_index(sorted_rows: Array) -> Rows:
    """A slice where the rows are consecutive, as they usually are, since slicing copies nothing."""
    first = int(sorted_rows[0])
    stop = int(sorted_rows[-1]) + 1
    return slice(first, stop) if stop - first == len(sorted_rows) else sorted_rows
