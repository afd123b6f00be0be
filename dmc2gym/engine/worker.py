"""A thread that steps a batch's envs as their actions arrive, first come, first served."""

import os
import queue
import threading

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.batch import BatchEngine


class Worker:
    """The envs that are under way stand in one line, and three counters mark its parts.

    Those before `_num_sent` have been handed over, those before `_num_done` have been simulated,
    and those before `_num_received` are back with the learner. Each change is one assignment to a
    counter, so it needs no lock, and Ctrl-C can't leave it half made.
    """

    def __init__(self, engine: BatchEngine, chunk_size: int) -> None:
        self._engine = engine
        self._chunk_size = chunk_size
        self._line = np.zeros(engine.num_envs, np.intp)  # a ring of row numbers
        self._num_sent = 0
        self._num_done = 0
        self._num_received = 0
        self._restart_until = 0  # the envs before this place are reset, not stepped
        self._controls = np.zeros((engine.num_envs, engine.actions.size))
        self._seeds: list[int | None] = []
        self._failure: Exception | None = None
        self._stopping = False
        self._work_arrived = _Bell()
        self._work_finished = _Bell()
        self._pid = os.getpid()
        self._thread = threading.Thread(target=self._serve, name="dmc2gym-pool", daemon=True)
        self._thread.start()

    def under_way(self) -> Array:
        """The envs that have been handed over and not yet received, in order."""
        return self._line[self._places(self._num_received, self._num_sent)]

    def restart(self, seeds: list[int | None]) -> None:
        """Reset every env. Steps already sent run first, so that timing can't alter the streams."""
        self.wait_until_idle()
        self.resume(ready=np.zeros(0, np.intp))
        self._seeds = seeds
        self._restart_until = self._num_sent + self._engine.num_envs
        self._hand_over(np.arange(self._engine.num_envs))

    def submit(self, rows: Array, controls: Array) -> None:
        self._controls[rows] = controls
        self._hand_over(rows)

    def wait_for(self, count: int) -> Array:
        """The next `count` envs, once they are done. The caller knows that as many are due."""
        self._wait_until_done(self._num_received + count)
        self.raise_any_failure()
        return self._line[self._places(self._num_received, self._num_received + count)]

    def mark_received(self, count: int) -> None:
        self._num_received += count

    def wait_until_idle(self) -> None:
        self._wait_until_done(self._num_sent)

    def raise_any_failure(self) -> None:
        if self._failure is not None:
            raise self._failure

    def resume(self, ready: Array) -> None:
        """While idle, forget the line and any failure, and have `ready` wait to be received."""
        start = self._num_sent
        self._num_received = start
        self._restart_until = start
        self._line[self._places(start, start + len(ready))] = ready
        # In this order, the thread never sees work to do.
        self._num_done = start + len(ready)
        self._num_sent = self._num_done
        self._failure = None

    def check_process(self) -> None:
        if os.getpid() != self._pid:
            raise RuntimeError(
                "A pool's threads don't survive fork. Call make_pool in the process that uses it."
            )

    def stop(self) -> None:
        if os.getpid() != self._pid:
            return
        self._stopping = True
        self._engine.simulator.interrupt()
        self._work_arrived.ring()
        if threading.current_thread() is not self._thread:  # the collector may run on any thread
            self._thread.join()

    def _places(self, start: int, stop: int) -> Array:
        return np.arange(start, stop) % len(self._line)

    def _hand_over(self, rows: Array) -> None:
        self._line[self._places(self._num_sent, self._num_sent + len(rows))] = rows
        self._num_sent += len(rows)
        self._work_arrived.ring()

    def _wait_until_done(self, place: int) -> None:
        while self._num_done < place and self._failure is None and not self._engine.closed:
            self._work_arrived.ring()  # in case Ctrl-C came before the sender could
            self._work_finished.wait()
        self._engine.check_open()

    def _serve(self) -> None:
        try:
            while not self._stopping:
                # In this order, what `resume` assigns meanwhile can't pass for work.
                has_failed = self._failure is not None
                sent = self._num_sent
                done = self._num_done
                if has_failed or done >= sent:
                    self._work_arrived.wait()
                else:
                    self._serve_chunk(done, sent)
        finally:
            try:
                self._engine.close()
            finally:
                self._work_finished.ring()

    def _serve_chunk(self, start: int, sent: int) -> None:
        restarting = start < self._restart_until
        stop = min(start + self._chunk_size, self._restart_until if restarting else sent)
        rows = _as_index(np.sort(self._line[self._places(start, stop)]))
        try:
            if restarting:
                self._engine.reset(rows, self._seeds)
            else:
                self._engine.reset_or_advance(self._controls[rows], rows)
        except Exception as error:
            if not self._stopping:
                self._failure = error
                self._work_finished.ring()
            return
        self._num_done = stop
        self._work_finished.ring()


class _Bell:
    """Wakes one waiting thread. Ctrl-C can leave a `Condition` locked, but not a `SimpleQueue`."""

    def __init__(self) -> None:
        self._rings: queue.SimpleQueue[None] = queue.SimpleQueue()

    def ring(self) -> None:
        if self._rings.empty():
            self._rings.put(None)

    def wait(self) -> None:
        """It may return for an old ring, so check again what you are waiting for."""
        self._rings.get()


def _as_index(sorted_rows: Array) -> Rows:
    """A slice where the rows are consecutive, as they usually are, since slicing copies nothing."""
    first = int(sorted_rows[0])
    stop = int(sorted_rows[-1]) + 1
    return slice(first, stop) if stop - first == len(sorted_rows) else sorted_rows
