"""What a loop and its wrappers have in common, the checkpoint included."""

import abc
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dmc2gym.arrays import Array
from dmc2gym.experiment.loop.state import LoopConfig, LoopState
from dmc2gym.files import Format, PathLike

if TYPE_CHECKING:
    from dmc2gym.experiment.loop.core import Loop

CHECKPOINT = Format("checkpoint", 1)


class AnyLoop(abc.ABC):
    config: LoopConfig
    state: LoopState
    envs: Any
    _core: "Loop"

    @abc.abstractmethod
    def step(self) -> bool:
        """Take one step in every env, and return whether the run is finished."""

    @abc.abstractmethod
    def close(self) -> None:
        """Finish any files and free the envs."""

    @property
    def finished(self) -> bool:
        """Whether the run has taken its `total_steps`. A further `step` then does nothing."""
        return self.state.env_steps >= self.config.total_steps

    def save(self, path: PathLike, agent_state: bytes = b"") -> None:
        """Write a checkpoint. A file already there is replaced whole, or not at all.

        `agent_state` goes into the same file, so that the two can never be out of step.
        """
        if not isinstance(agent_state, bytes):
            raise TypeError(
                f"agent_state must be bytes, such as pickle.dumps(...), got {type(agent_state)}."
            )
        header, arrays = self._core._save()
        arrays["agent"] = np.frombuffer(agent_state, np.uint8)
        CHECKPOINT.save_arrays(path, header, arrays | self._save_own())

    def load(self, path: PathLike) -> bytes:
        """Before the first step, go on from a checkpoint. Return the `agent_state` in it."""
        header, arrays = CHECKPOINT.load_arrays(path)
        if "agent" not in arrays:
            raise CHECKPOINT.damaged(path)
        self._core._load(header, arrays, path)
        self._load_own(arrays)
        return arrays["agent"].tobytes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _save_own(self) -> dict[str, Array]:
        return {}

    def _load_own(self, arrays: dict[str, Array]) -> None:  # noqa: B027 - most have nothing
        pass

    def _layers(self) -> list["AnyLoop"]:
        return [self]


class LoopWrapper(AnyLoop):
    """Shares the `config`, `state` and `envs` of the loop inside it."""

    def __init__(self, loop: AnyLoop) -> None:
        if not isinstance(loop, AnyLoop):
            raise TypeError(f"{type(self).__name__} wraps a Loop, got {loop!r}.")
        self._inner, self._core = loop, loop._core
        self.config, self.state, self.envs = loop.config, loop.state, loop.envs

    def step(self) -> bool:
        """Take one step in every env, and return whether the run is finished."""
        if self.finished:
            return True
        self._core._check_open()
        self._before_step()
        finished = self._inner.step()
        self._after_step()
        return finished

    def close(self) -> None:
        """Finish any files and free the envs."""
        try:
            self._finish()
        finally:
            self._inner.close()

    def _before_step(self) -> None:
        pass

    def _after_step(self) -> None:
        pass

    def _finish(self) -> None:
        """It may be called more than once."""

    def _save_own(self) -> dict[str, Array]:
        return self._inner._save_own()

    def _load_own(self, arrays: dict[str, Array]) -> None:
        self._inner._load_own(arrays)

    def _layers(self) -> list[AnyLoop]:
        return [*self._inner._layers(), self]
