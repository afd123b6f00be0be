"""A loop that logs its metrics."""

import contextlib
import secrets
from typing import NamedTuple

import numpy as np

from dmc2gym.common import checks, extras, files, interrupts
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import logs, progress, run_record
from dmc2gym.experiment.folder_lock import FolderLock
from dmc2gym.experiment.loop.evaluating import Evaluating
from dmc2gym.experiment.loop.loop import Loop
from dmc2gym.experiment.loop.wrapper import LoopWrapper

_METRICS_ON_THE_BAR = ("episode_return", "eval_mean")
_LOCK_FILE = ".log.lock"
_RUN_FILE = ".log.run"  # names the run that wrote the log


class _Logged(NamedTuple):
    """How far this run's log goes."""

    env_steps: int
    checksum: int  # of the rows up to there


class Logging(LoopWrapper):
    """A `Loop` that writes each step's `state.metrics` to a CSV file, which `plot` can draw.

    On a terminal it also shows a progress bar. A run that goes on from a checkpoint cuts its log
    back to that step, and continues it.

    Args:
        loop: The loop to wrap. Put this wrapper outermost, so that it sees the others' metrics.
        folder: Where to write `log.csv`, with rows of `env_steps,metric,value`, and `run.json`,
            with the run's task, options, test sets, seed and versions.
        tensorboard: Whether to write TensorBoard's events there too. It needs that extra.
        overwrite: Whether to replace another run's log. If not, the first step raises
            `FileExistsError` at one. It stays until this run has a row to write. The log of a run
            that is still under way is never replaced.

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
        parts = self._checkpointer.parts.values()
        evaluators = [part for part in parts if isinstance(part, Evaluating)]
        if len(evaluators) > 1:
            raise TypeError(
                "Two Evaluating wrappers would log under the same names. Use one, with option_sets."
            )
        self._test_configs = evaluators[0]._test_configs() if evaluators else {}
        self._overwrite = checks.flag("overwrite", overwrite)
        self._make_tensorboard = None
        if checks.flag("tensorboard", tensorboard):
            with extras.needs("tensorboard", "Logging to TensorBoard"):
                from tensorboardX import SummaryWriter
            self._make_tensorboard = SummaryWriter
        self._folder = prepare_folder(folder, "logs")
        self._path = self._folder / logs.NAME
        self._lock = FolderLock(self._folder, _LOCK_FILE)
        self._run = secrets.token_hex(8)
        self._logged: _Logged | None = None  # None until the first step, unless the run is resumed
        self._csv: logs.Writer | None = None  # None while the files aren't open
        self._displays = contextlib.ExitStack()  # the bar and TensorBoard
        self._checkpointer.add_part("logging", self)

    def _open_files(self) -> None:
        if self._csv is not None:
            return
        self._lock.acquire()
        own_rows = self._read_own_rows()
        self._spares_old_log = own_rows is None and self._path.exists()
        self._last_kept_step = 0
        if own_rows is None or self._logged is None:
            self._logged = _Logged(-1, logs.checksum([]))
        else:
            self._last_kept_step = max(0, self._logged.env_steps)

        total_steps = self.config.total_steps
        bar = progress.bar("Training", total_steps, "steps", initial=self.state.env_steps)
        self._bar = self._displays.enter_context(bar)
        self._tensorboard = None
        self._csv = logs.Writer(self._path, own_rows or [])

    def _read_own_rows(self) -> list[logs.Row] | None:
        """The log as far as this run has come, or None if it has no log there to continue."""
        if not self._path.exists() or (self._overwrite and self._logged is None):
            return None
        old_rows = logs.read(self._path)
        if self._logged is not None:
            # The later rows are of steps that this run is about to take again.
            rows = [row for row in old_rows if row.env_steps <= self._logged.env_steps]
            is_known = bool(rows) or self._run == self._read_logs_run()  # no rows match any log
            if is_known and logs.checksum(rows) == self._logged.checksum:
                return rows
        if old_rows and not self._overwrite:
            raise FileExistsError(
                f"{self._path} is another run's log. Load that run's checkpoint, choose another "
                "folder, or give overwrite=True."
            )
        return None

    def _read_logs_run(self) -> str:
        path = self._folder / _RUN_FILE
        return path.read_text(errors="replace") if path.exists() else ""

    def _after_step(self) -> None:
        self._open_files()
        assert self._csv is not None and self._logged is not None
        state = self.state
        if not self._csv.has_begun:
            if self._spares_old_log and not (state.metrics or self._core.has_all_steps):
                self._show_progress()
                return
            self._claim_folder()
        if self._logged.env_steps < state.env_steps:  # or else this step is being done again
            self._csv.write(state.env_steps, state.metrics)
            self._overwrite = False  # any other log that is here later is newer than this one
            if self._tensorboard is not None:
                for name, value in state.metrics.items():
                    self._tensorboard.add_scalar(name, value, state.env_steps)
            self._logged = _Logged(state.env_steps, self._csv.checksum)
        self._show_progress()

    def _claim_folder(self) -> None:
        config, timesteps = self._core.engine.config, self._core.envs.control_timesteps
        run_record.write(self._folder, self.config.seed, config, self._test_configs, timesteps)
        if self._read_logs_run() != self._run:
            with files.replacing(self._folder / _RUN_FILE, "log") as file:
                file.write(self._run.encode())
        if self._make_tensorboard is not None and self._tensorboard is None:
            # TensorBoard hides the old events from `purge_step` on.
            tensorboard = self._make_tensorboard(
                str(self._folder), purge_step=self._last_kept_step + 1, flush_secs=10
            )
            self._tensorboard = self._displays.enter_context(tensorboard)

    def _show_progress(self) -> None:
        if self._bar.disable:
            return
        if self.state.metrics:
            latest = self.state.latest
            shown = {name: f"{latest[name]:.0f}" for name in _METRICS_ON_THE_BAR if name in latest}
            self._bar.set_postfix(shown, refresh=False)
        self._bar.update(self.state.env_steps - self._bar.n)

    def _finish_files(self) -> None:
        if self._logged is not None and self._path.exists():
            logs.sync(self._path)

    def _release_files(self) -> None:
        interrupts.run_then(self._close_writers, self._lock.release)

    def _close_writers(self) -> None:
        csv = self._csv
        self._csv = None
        if csv is not None:
            csv.close()
        self._displays.close()

    def _save_section(self) -> dict[str, Array]:
        self._finish_files()  # or a power cut could leave the checkpoint ahead of its log
        checksum = logs.checksum([]) if self._logged is None else self._logged.checksum
        return {"checksum": np.array(checksum), "run": np.array(self._run)}

    def _load_section(self, saved: dict[str, Array]) -> None:
        self._release_files()
        self._logged = None
        if saved:
            self._run = str(saved.get("run", ""))  # version 1 named no run
            self._logged = _Logged(self.state.env_steps, int(saved["checksum"]))
