"""Making threads take turns on an env, at almost no cost while only one thread uses it."""

import threading
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from dmc2gym.common import interrupts

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NOBODY_YET = 0
_SEVERAL = -1  # no thread has either number
_POLL_SECONDS = 0.0005


class ThreadGuard:
    """A lock, which a single env's steps go without until a second thread has asked for it.

    Taking a free lock, or even calling one more function, adds 5% to a cheap task's step. So such a
    `step` spells this out. Python doesn't switch threads between the test and the assignment.

        if get_ident() != guard.owner:
            return guard.call_as_owner(step, action)
        try:
            guard.owner_is_stepping = True
            ...
        finally:
            guard.owner_is_stepping = False

    Attributes:
        owner: The thread that may step without the lock, if there is one.
        owner_is_stepping: Whether it is doing so.
    """

    def __init__(self) -> None:
        self.owner = _NOBODY_YET
        self.owner_is_stepping = False
        self._first_thread = _NOBODY_YET
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type["ThreadGuard"], tuple[()]]:
        return ThreadGuard, ()

    @property
    def lock(self) -> threading.RLock:
        """To be held throughout any other call."""
        thread = threading.get_ident()
        if thread != self.owner:
            with self._lock:
                is_first = self._first_thread == _NOBODY_YET
                self._first_thread = self._first_thread or thread
                self.owner = thread if is_first else _SEVERAL
            while thread != self._first_thread and self._is_stepping_unlocked():
                time.sleep(_POLL_SECONDS)
        return self._lock

    def call_as_owner(
        self, step: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        with self.lock:
            as_owner: dict[tuple[object, str], object] = {(self, "owner"): threading.get_ident()}
            return interrupts.run_with(as_owner, lambda: step(*args, **kwargs))

    def _is_stepping_unlocked(self) -> bool:
        with self._lock:
            return self.owner_is_stepping
