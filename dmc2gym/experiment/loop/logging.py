"""A loop that logs its metrics."""

import contextlib

import numpy as np

from dmc2gym.common import checks, extras
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import logs, progress
from dmc2gym.experiment.loop.loop import Loop
from dmc2gym.experiment.loop.wrapper import LoopWrapper

_METRICS_ON_THE_BAR = ("episode_return", "eval_mean")


class Logging(LoopWrapper):
    """A `Loop` that writes each step's `state.metrics` to a CSV file, which `plot` can draw.

    On a terminal it also shows a progress bar. A run that goes on from a checkpoint cuts its log
    back to that step, and continues it.

    Args:
        loop: The loop to wrap. Put this wrapper outermost, so that it sees the others' metrics.
        folder: Where to write `log.csv`, with rows of `env_steps,metric,value`.
        tensorboard: Whether to write TensorBoard's events there too. It needs that extra.
        overwrite: Whether to replace another run's log. If not, the first step raises
            `FileExistsError` at one.

    Example:
        ```python
        from pathlib import Path

        import numpy as np
        from dmc2gym.experiment import Logging, Loop, LoopConfig


        class Agent:
            def act(self, obs):
                return np.zeros((len(obs), 1))

            def observe(self, transition):
                return {"loss": 0.5}


        config = LoopConfig("cartpole-balance", total_steps=10)
        with Logging(Loop(config, Agent()), "my_run") as loop:
            while not loop.step():
                pass
        assert Path("my_run/log.csv").read_text().splitlines()[1] == "1,loss,0.5"
        ```
    """

    def __init__(
        self, loop: Loop, folder: PathLike, *, tensorboard: bool = False, overwrite: bool = False
    ) -> None:
        super().__init__(loop)
        self._overwrite = checks.flag("overwrite", overwrite)
        self._make_tensorboard = None
        if checks.flag("tensorboard", tensorboard):
            with extras.needs("tensorboard", "Logging to TensorBoard"):
                from tensorboardX import SummaryWriter
            self._make_tensorboard = SummaryWriter
        self._folder = prepare_folder(folder, "logs")
        self._files: contextlib.ExitStack | None = None  # None until the first step
        self._loaded_checksum: int | None = None  # of the log when the checkpoint was saved
        self._checkpointer.add_part("logging", self)

    def _open_files(self) -> None:
        if self._files is not None:
            return
        env_steps = self.state.env_steps
        own_rows = self._read_own_rows()
        with contextlib.ExitStack() as stack:
            self._csv = logs.Writer(self._folder / logs.NAME, own_rows or [])
            stack.callback(self._csv.close)

            self._tensorboard = None
            if self._make_tensorboard is not None:
                # TensorBoard hides the old events from `purge_step` on.
                last_kept_step = 0 if own_rows is None else env_steps
                tensorboard = self._make_tensorboard(
                    str(self._folder), purge_step=last_kept_step + 1, flush_secs=10
                )
                self._tensorboard = stack.enter_context(tensorboard)

            bar = progress.bar("Training", self.config.total_steps, "steps", initial=env_steps)
            self._bar = stack.enter_context(bar)
            self._files = stack.pop_all()

    def _read_own_rows(self) -> list[logs.Row] | None:
        """The log up to the loaded checkpoint, or None if this run has no log there to continue."""
        path = self._folder / logs.NAME
        old_rows = logs.read(path) if path.exists() else []
        # The later rows are of steps that this run is about to take again.
        rows = [row for row in old_rows if row.env_steps <= self.state.env_steps]
        if logs.checksum(rows) == self._loaded_checksum:
            return rows
        if old_rows and not self._overwrite:
            raise FileExistsError(
                f"{path} is another run's log. Load that run's checkpoint, choose another folder, "
                "or give overwrite=True."
            )
        return None

    def _after_step(self) -> None:
        if self.state.metrics:
            self._write_metrics()
            self._show_metrics()
        self._bar.update(self._core.env_steps_per_step)

    def _write_metrics(self) -> None:
        state = self.state
        self._csv.write(state.env_steps, state.metrics)
        if self._tensorboard is not None:
            for name, value in state.metrics.items():
                self._tensorboard.add_scalar(name, value, state.env_steps)

    def _show_metrics(self) -> None:
        latest = self.state.latest
        shown = {name: f"{latest[name]:.0f}" for name in _METRICS_ON_THE_BAR if name in latest}
        self._bar.set_postfix(shown, refresh=False)

    def _close_files(self) -> None:
        if self._files is not None:
            self._files.close()

    def _save_section(self) -> dict[str, Array]:
        if self._files is not None:
            checksum = self._csv.checksum
        elif self._loaded_checksum is not None:
            checksum = self._loaded_checksum
        else:
            checksum = logs.checksum([])
        return {"checksum": np.array(checksum)}

    def _load_section(self, saved: dict[str, Array]) -> None:
        self._loaded_checksum = int(saved["checksum"]) if saved else None
