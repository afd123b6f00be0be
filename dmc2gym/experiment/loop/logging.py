"""A loop that logs its figures."""

import contextlib
from typing import Any

import numpy as np

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import logs, progress
from dmc2gym.experiment.loop.interface import AnyLoop, LoopWrapper

_ON_THE_BAR = ("episode_return", "eval_mean")


class Logging(LoopWrapper):
    """Writes each step's `state.metrics` to `folder/log.csv`, and shows a bar on a terminal.

    With `tensorboard` it writes TensorBoard's events there too. A run that goes on from a
    checkpoint continues its own log from that step. Any other log that is there is refused, unless
    `overwrite` is true.
    """

    _name = "logging"

    def __init__(
        self, loop: AnyLoop, folder: PathLike, *, tensorboard: bool = False, overwrite: bool = False
    ) -> None:
        super().__init__(loop)
        self._overwrite = checks.flag("overwrite", overwrite)
        self._summary_writer: Any = None
        if checks.flag("tensorboard", tensorboard):
            with extras.needs("tensorboard", "Logging to TensorBoard"):
                from tensorboardX import SummaryWriter
            self._summary_writer = SummaryWriter
        self._folder = prepare_folder(folder, "logs")
        self._open: contextlib.ExitStack | None = None
        self._join()

    def _before_step(self) -> None:
        if self._open is not None:
            return
        steps, path = self.state.env_steps, self._folder / logs.NAME
        old = logs.read(path) if path.exists() else []
        kept = [row for row in old if row.env_steps <= steps]  # later ones died with their run
        is_ours = logs.checksum(kept) == self._saved_checksum
        if old and not is_ours and not self._overwrite:
            raise FileExistsError(
                f"{path} is another run's log. Load that run's checkpoint, choose another folder, "
                "or give overwrite=True."
            )
        with contextlib.ExitStack() as stack:
            self._csv = stack.enter_context(contextlib.closing(logs.Writer(path, kept * is_ours)))
            self._board = None
            if self._summary_writer is not None:
                board = self._summary_writer(
                    str(self._folder), purge_step=steps * is_ours + 1, flush_secs=10
                )
                self._board = stack.enter_context(board)
            bar = progress.bar("Training", self.config.total_steps, "steps", initial=steps)
            self._bar = stack.enter_context(bar)
            self._open = stack.pop_all()

    def _after_step(self) -> None:
        state = self.state
        if state.metrics:
            self._csv.write(state.env_steps, state.metrics)
            if self._board is not None:
                for name, value in state.metrics.items():
                    self._board.add_scalar(name, value, state.env_steps)
            shown = {
                name: f"{state.latest[name]:.0f}" for name in _ON_THE_BAR if name in state.latest
            }
            self._bar.set_postfix(shown, refresh=False)
        self._bar.update(self._core._steps_at_once)

    def _finish(self) -> None:
        if self._open is not None:
            self._open.close()

    def _save_own(self) -> dict[str, Array]:
        checksum = self._saved_checksum if self._open is None else self._csv.checksum
        return {"checksum": np.array(logs.checksum([]) if checksum is None else checksum)}

    def _load_own(self, saved: dict[str, Array]) -> None:
        self._saved_checksum = int(saved["checksum"]) if saved else None
