"""A thread that steps a batch's envs as their actions arrive, first come, first served."""

import functools
import os
import threading

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine import steering, step_status
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.engine.line import Line
from dmc2gym.engine.step_status import Autoreset
from dmc2gym.host import forks


class Worker:
    """The envs that are under way stand in one line, and three counters mark its parts.

    Those before `num_sent` have been handed over, those before `num_done` have been simulated, and
    those before `_num_received` are back with the learner. Each change is one assignment to a
    counter, so it needs no lock, and Ctrl-C can't leave it half made.

    Where it can, the thread stays inside the native engine from one chunk to the next, and so
    doesn't wait for a policy that holds Python's lock. `recall` brings it back.
    """

    def __init__(self, engine: BatchEngine, chunk_size: int) -> None:
        self._engine = engine
        self._chunk_size = chunk_size
        self._ring = np.zeros(engine.num_envs, np.intp)  # a ring of row numbers
        self._numbers = np.arange(engine.num_envs, dtype=np.intp)
        self._line = Line()
        forks.never_free_in_a_child(self._line)
        self._num_received = 0
        self._restart_until = 0  # the envs before this place are reset, not stepped
        self._controls = np.zeros((engine.num_envs, engine.actions.size))
        self._seeds: list[int | None] = []
        self._reset_values: steering.TaskValues = []
        self._failure: Exception | None = None
        self._stopping = False
        self._work_arrived = self._line.work_arrived
        self._work_finished = self._line.work_finished
        self._pid = os.getpid()
        self._thread = threading.Thread(target=self._serve, name="dmc2gym-pool", daemon=True)
        self._thread.start()

    def under_way(self) -> Array:
        """The envs that have been handed over and not yet received, in order."""
        return self._in_line(self._num_received, self._line.num_sent)

    def count_under_way(self) -> int:
        return self._line.num_sent - self._num_received

    def as_rows(self, envs: Array) -> Rows:
        """A slice where they are consecutive, as they usually are, which is quicker to index by."""
        first = envs.item(0) if len(envs) else 0
        run = slice(first, first + len(envs))
        return run if envs.tobytes() == self._numbers[run].tobytes() else envs

    def restart(self, seeds: list[int | None], values: steering.TaskValues) -> None:
        """Reset every env. Steps already sent run first, so that timing can't alter the streams."""
        self.wait_until_idle()
        self.resume(ready=np.zeros(0, np.intp))
        self._seeds = seeds
        self._reset_values = values
        self._restart_until = self._line.num_sent + self._engine.num_envs
        self._hand_over(np.arange(self._engine.num_envs))

    def submit(self, rows: Array, controls: Array) -> None:
        self._controls[self.as_rows(rows)] = controls
        if self._engine.needs_looking_into():
            self._line.recall()
        self._hand_over(rows)

    def wait_for(self, count: int) -> Array:
        """The next `count` envs, once they are done. The caller knows that as many are due."""
        self._wait_until_done(self._num_received + count)
        self.raise_any_failure()
        return self._in_line(self._num_received, self._num_received + count)

    def mark_received(self, count: int) -> None:
        self._num_received += count

    def wait_until_idle(self) -> None:
        """The caller may then change anything, so the thread looks again before it goes on."""
        self._wait_until_done(self._line.num_sent)
        self._line.recall()

    def raise_any_failure(self) -> None:
        if self._failure is not None:
            raise self._failure

    def resume(self, ready: Array) -> None:
        """While idle, forget the line and any failure, and have `ready` wait to be received."""
        start = self._line.num_sent
        self._num_received = start
        self._restart_until = start
        self._put_in_line(start, ready)
        # In this order, the thread never sees work to do.
        self._line.num_done = start + len(ready)
        self._line.num_sent = self._line.num_done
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
        self._line.recall()
        self._work_arrived.ring()
        if threading.current_thread() is not self._thread:  # the collector may run on any thread
            self._thread.join()

    def _in_line(self, start: int, stop: int) -> Array:
        """A copy of the envs from one place to another."""
        first = start % len(self._ring)
        head = self._ring[first : first + stop - start]
        return np.concatenate((head, self._ring[: stop - start - len(head)]))

    def _put_in_line(self, start: int, rows: Array) -> None:
        first = start % len(self._ring)
        head = self._ring[first : first + len(rows)]
        head[:] = rows[: len(head)]
        self._ring[: len(rows) - len(head)] = rows[len(head) :]

    def _hand_over(self, rows: Array) -> None:
        self._put_in_line(self._line.num_sent, rows)
        self._line.num_sent += len(rows)
        self._work_arrived.ring()

    def _wait_until_done(self, place: int) -> None:
        while self._line.num_done < place and self._failure is None and not self._engine.closed:
            self._work_arrived.ring()  # in case Ctrl-C came before the sender could
            self._work_finished.wait()
        self._engine.check_open()

    def _serve(self) -> None:
        try:
            while not self._stopping:
                # In this order, what `resume` assigns meanwhile can't pass for work.
                has_failed = self._failure is not None
                sent = self._line.num_sent
                done = self._line.num_done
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
        stop: int | None
        try:
            if start < self._restart_until:
                stop = min(start + self._chunk_size, self._restart_until)
                rows = self._rows(start, stop)
                steering.reset(self._engine, rows, self._seeds, self._reset_values)
            else:
                stop = self._step(start, min(start + self._chunk_size, sent))
        except Exception as error:
            if not self._stopping:
                self._failure = error
                self._work_finished.ring()
            return
        if stop is not None:
            self._line.num_done = stop
            self._work_finished.ring()

    def _step(self, start: int, stop: int) -> int | None:
        """Step at least that chunk, unless recalled. Return the end of the last if it is untold."""
        engine = self._engine
        line = self._line
        native = engine.native_step(stop - start) if engine.runs_without_python() else None
        if native is not None:
            autoreset = Autoreset.NEXT_STEP if native.resets else Autoreset.DISABLED
            arguments = (native.episodes, self._ring, self._controls, self._chunk_size, autoreset)
            status = native.run(functools.partial(line.serve, *arguments))
            if status == step_status.RECALLED:
                return None
            start, stop = line.num_done, line.chunk_end
            if status & step_status.DIVERGED:
                engine.report_divergence(self._rows(start, stop))
            if not status & step_status.DECLINED:
                return stop
        rows = self._rows(start, stop)
        engine.reset_or_advance(self._controls[rows], rows)
        return stop

    def _rows(self, start: int, stop: int) -> Rows:
        return self.as_rows(np.sort(self._in_line(start, stop)))
