"""What the wrappers of a loop have in common."""

from dmc2gym.common import interrupts
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.loop.loop import Loop


class LoopWrapper(Loop):
    """A loop around another, whose `config`, `state` and `envs` it shares.

    A subclass overrides the hooks that it needs. Its constructor ends with
    `self._checkpointer.add_part(name, self)`, so that one that raises leaves the run unchanged.
    """

    def __init__(self, loop: Loop) -> None:
        # `Loop.__init__` isn't called, since it would make a second batch of envs.
        if not isinstance(loop, Loop):
            raise TypeError(f"{type(self).__name__} wraps a Loop, got {loop!r}.")
        self._inner = loop
        self._core = loop._core
        self._checkpointer = loop._checkpointer
        self.state = loop.state

    def close(self) -> None:
        """Finish any files and free the envs."""
        with self._core.lock:
            interrupts.run_then(self._close_files, self._inner.close)

    def _take_step(self) -> None:
        self._open_files()
        self._inner._take_step()
        self._after_step()
        if self._core.has_all_steps:
            self._close_files()

    def _close_files(self) -> None:
        interrupts.run_then(self._finish_files, self._release_files)

    def _open_files(self) -> None:
        """Called before every step, and not sooner: until then, `load` may make this a resumed run.

        It must do nothing while the files are open.
        """

    def _after_step(self) -> None:
        """Called once the loop inside has taken its step, and again if that step is interrupted."""

    def _finish_files(self) -> None:
        """Called after the run's last step, and by `close`. The files may not be open."""

    def _release_files(self) -> None:
        """Let go of any files. Called after `_finish_files`, and after a step that raised."""

    def _save_section(self) -> dict[str, Array]:
        """This wrapper's arrays for a checkpoint."""
        return {}

    def _load_section(self, saved: dict[str, Array]) -> None:
        """Called when the wrapper is made, and at each `load`.

        `saved` is empty unless the run has just loaded a checkpoint that had this wrapper.
        """
