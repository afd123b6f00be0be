"""The counters and bells of a pool's line: the extension's, or these if it wasn't compiled."""

import queue
from typing import TYPE_CHECKING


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


class _PythonLine:
    def __init__(self) -> None:
        self.num_sent = 0
        self.num_done = 0
        self.work_arrived = _Bell()
        self.work_finished = _Bell()

    def recall(self) -> None:
        """The thread never leaves Python."""


try:
    from dmc2gym.sim.compiled._stepper import Line
except ImportError:
    if not TYPE_CHECKING:
        Line = _PythonLine

__all__ = ["Line"]
