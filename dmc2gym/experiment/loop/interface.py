"""What a loop and its wrappers have in common, the checkpoint included."""

import abc
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import files
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import Format, PathLike
from dmc2gym.experiment.loop.state import LoopConfig, LoopState

if TYPE_CHECKING:
    from dmc2gym.experiment.loop.core import Loop

CHECKPOINT = Format("checkpoint", 1)


class AnyLoop(abc.ABC):
    config: LoopConfig
    state: LoopState
    envs: Any
    _core: "Loop"

    def step(self) -> bool:
        """Take one step in every env, and return whether the run is finished."""
        if not self.finished:
            core = self._core
            core._check_open()
            core._is_mid_step = True
            self._advance()
            core._is_mid_step = False
        return self.finished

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
        for wrapper in self._core._wrappers:
            arrays |= {f"{wrapper._section}/{k}": each for k, each in wrapper._save_own().items()}
        files.prepare_folder(files.as_path(path, "checkpoint's file").parent, "checkpoints")
        CHECKPOINT.save_arrays(path, header, arrays)

    def load(self, path: PathLike) -> bytes:
        """Before the first step, go on from a checkpoint. Return the `agent_state` in it."""
        header, arrays = CHECKPOINT.load_arrays(path)
        self._core._load(header, arrays, path)
        for wrapper in self._core._wrappers:
            wrapper._catch_up()
        return arrays["agent"].tobytes()

    @abc.abstractmethod
    def close(self) -> None:
        """Finish any files and free the envs."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abc.abstractmethod
    def _advance(self) -> None: ...


class LoopWrapper(AnyLoop):
    """Shares the `config`, `state` and `envs` of the loop inside it."""

    _name: str  # of its section in a checkpoint

    def __init__(self, loop: AnyLoop) -> None:
        if not isinstance(loop, AnyLoop):
            raise TypeError(f"{type(self).__name__} wraps a Loop, got {loop!r}.")
        self._inner, self._core = loop, loop._core
        self.config, self.state, self.envs = loop.config, loop.state, loop.envs

    def close(self) -> None:
        """Finish any files and free the envs."""
        try:
            self._finish()
        finally:
            self._inner.close()

    def _join(self) -> None:
        """A constructor's last deed. From here on, checkpoints include this wrapper."""
        wrappers = self._core._wrappers
        earlier = sum(each._name == self._name for each in wrappers)
        self._section = f"{self._name}{earlier or ''}"
        wrappers.append(self)
        self._catch_up()

    def _catch_up(self) -> None:
        self._load_own(snapshot.section(self._core._just_loaded, self._section))

    def _advance(self) -> None:
        self._before_step()
        self._inner._advance()
        self._after_step()
        if self.finished:
            self._finish()

    def _before_step(self) -> None:
        pass

    def _after_step(self) -> None:
        pass

    def _finish(self) -> None:
        """It may be called more than once."""

    def _save_own(self) -> dict[str, Array]:
        return {}

    def _load_own(self, saved: dict[str, Array]) -> None:
        """`saved` is empty unless the run has just loaded a checkpoint that had this wrapper."""
