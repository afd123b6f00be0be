"""Python's side of the handler that XLA calls on the CPU, in `native/bind_relay.cpp`.

The handler takes plain steps by itself, without Python's lock. For anything else it calls back.
"""

import signal
import threading
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine.step_status import NUM_OUTCOMES, Autoreset
from dmc2gym.engine.thread_guard import ThreadGuard
from dmc2gym.integrations.jax.host import Host, Operation
from dmc2gym.sim.compiled import _stepper

if TYPE_CHECKING:
    from dmc2gym.engine.native_step import NativeStep

_NATIVE_INFOS = ["discount", "diverged"]


class _Armed(NamedTuple):
    """A step that the handler may repeat. This keeps alive what it points to."""

    native: "NativeStep"
    buffers: list[Array]
    sources: list[Array]  # of XLA's outputs, among those buffers


class NativeRelay:
    """Its methods from `prepare` on are for the handler, which holds the batch's lock."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._operations = [host.step]
        self._armed: _Armed | None = None
        self._lock = _stepper.Relay(self, host.handle)
        host.engine.guard = _SharedGuard(self._lock)

    def route(self, operation: Operation) -> Array:
        """The input by which the handler knows what is asked of whom."""
        if operation not in self._operations:
            self._operations.append(operation)
        return np.array([self._host.number, self._operations.index(operation)], np.uint32)

    def take_ctrl_c(self) -> bool:
        """Whether one has come since the last call. Any thread may ask."""
        with self._lock:
            _watch_ctrl_c()
            return self._lock.take_ctrl_c()

    def close(self) -> None:
        with self._lock:
            self._lock.close(self._host.number)
            self._armed = None

    def prepare(self, is_step: bool) -> None:
        """Describe the next step to the handler, if Python has no part in it."""
        _watch_ctrl_c()
        engine = self._host.engine
        if not is_step or not engine.runs_without_python():
            return
        native = engine.native_step(engine.num_envs)
        if native is None:
            return
        if self._armed is None or self._armed.native is not native:
            buffers = native.new_buffers()
            self._armed = _Armed(native, buffers, self._sources(buffers))
        _, buffers, sources = self._armed
        if self._fits(sources):
            autoreset = Autoreset.SAME_STEP if native.autoresets else Autoreset.DISABLED
            self._lock.arm(native.episodes, autoreset, buffers, sources)

    def draw_early(self, rows: list[int]) -> None:
        cast(_Armed, self._armed).native.draw_early(rows)

    def finish(self, status: int) -> list[Array]:
        """The outputs of a step that the handler has begun."""
        native, buffers, _ = cast(_Armed, self._armed)
        with self._lock:  # which disarms it, since a reset may change what a step is
            status = native.run(lambda: status)
            results = self._host.engine.results_of(native, status, buffers)
            return self._host.outputs_of(results)

    def serve(self, operation: int, inputs: list[Array]) -> list[Array]:
        return self._operations[operation].run(*inputs)

    def recover(self, error: BaseException) -> str:
        """Leave each env whole or marked as needing a reset, and word the error for XLA."""
        if self._armed is not None:
            self._armed.native.abort_unfinished()
        return f"{type(error).__name__}: {error}"

    def _sources(self, buffers: list[Array]) -> list[Array]:
        """In the order of `Layout.step`."""
        outcomes, observations = buffers[:NUM_OUTCOMES], buffers[NUM_OUTCOMES:]
        half = len(observations) // 2
        return [*outcomes, *self._parts(observations[:half]), *self._parts(observations[half:])]

    def _parts(self, buffers: list[Array]) -> list[Array]:
        """A whole buffer is flat. A key of a dict is some columns, with a row for each frame."""
        engine = self._host.engine
        parts = [each.reshape(-1) for each in buffers]
        num_pictures = len(engine.config.pictures)
        keys = list(self._host.layout.obs.values())[num_pictures:]
        if len(keys) <= 1:
            return parts
        frames = parts[-1].reshape(engine.num_envs * engine.config.frame_stack, -1)
        ends = np.cumsum([each.size // len(frames) for each in keys])
        return [*parts[:num_pictures], *np.split(frames, ends[:-1], axis=1)]

    def _fits(self, sources: list[Array]) -> bool:
        """The handler has no infos of a task's own."""
        layout = self._host.layout
        return list(layout.infos) == _NATIVE_INFOS and all(
            source.size == output.size and _can_convert(source.dtype, output.dtype)
            for source, output in zip(sources, layout.step, strict=True)
        )


class _SharedGuard(ThreadGuard):
    """Has all of Python's calls to a batch take turns with the handler."""

    def __init__(self, lock: _stepper.Relay) -> None:
        super().__init__()
        self._shared_lock = lock

    @property
    def lock(self) -> threading.RLock:
        return cast("threading.RLock", self._shared_lock)


def _can_convert(source: np.dtype[np.generic], output: np.dtype[np.generic]) -> bool:
    return source == output or (source.name, output.name) == ("float64", "float32")


def _watch_ctrl_c() -> None:
    """A program that has its own handler decides for itself what Ctrl-C does."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        _stepper.watch_ctrl_c()
