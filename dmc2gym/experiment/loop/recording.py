"""A loop that writes its episodes to a dataset."""

import contextlib

import numpy as np

from dmc2gym import arrays, snapshot
from dmc2gym.arrays import Array, Observation
from dmc2gym.experiment import policies
from dmc2gym.experiment.datasets.episodes import EpisodeBuffer, Layout
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.experiment.loop.interface import AnyLoop, LoopWrapper
from dmc2gym.experiment.transition import Transition
from dmc2gym.files import PathLike, as_path

_SECTION = "recording"


class Recording(LoopWrapper):
    """Writes each episode to the dataset in the folder `path` as it ends.

    A run that goes on from a checkpoint continues the dataset, and stores no episode twice. A new
    run refuses a dataset that has episodes, unless `overwrite` is true. `format` is "parquet" or
    "minari".
    """

    def __init__(
        self, loop: AnyLoop, path: PathLike, *, format: str = "parquet", overwrite: bool = False
    ) -> None:
        super().__init__(loop)
        core, count = self._core, self.config.num_envs
        layout = Layout.of_envs(core._envs)
        layout.check_memory(count)
        source = {"seed": self.config.seed, "policy": policies.describe(core._agent.act)}
        self._writer = Writer(as_path(path, "dataset's folder"), format, layout, source, overwrite)
        self._buffer, self._rows = EpisodeBuffer(layout, count), np.arange(count)
        self._open: contextlib.ExitStack | None = None
        self._follow_new_episodes()
        core._witnesses.append(self)

    def _on_begin(self, rows: Array, obs: Observation) -> None:
        self._buffer.begin(rows, obs)

    def _on_transition(self, transition: Transition) -> None:
        buffer = self._buffer
        buffer.add(self._rows, transition)
        ended = transition.terminated | transition.truncated
        if np.count_nonzero(ended):
            self._before_step()  # in case the loop inside was stepped directly
            rows = np.flatnonzero(ended & buffer.is_whole)
            self._writer.add(
                buffer.episodes(rows, self.state.episode_numbers[rows], self._core._seeds)
            )

    def _before_step(self) -> None:
        if self._open is not None:
            return
        writer, is_new_run = self._writer, not self.state.env_steps
        writer.overwrite &= is_new_run
        with contextlib.ExitStack() as stack:
            stack.enter_context(writer.opened())
            if is_new_run and writer.num_episodes:
                raise FileExistsError(
                    f"{writer.path} already has episodes. Load the checkpoint of the run that "
                    "wrote them, choose another folder, or give overwrite=True."
                )
            self._open = stack.pop_all()

    def _after_step(self) -> None:
        if self.finished:
            self._finish()

    def _finish(self) -> None:
        if self._open is not None:
            self._open.close()

    def _save_own(self) -> dict[str, Array]:
        own = {f"{_SECTION}/{name}": array for name, array in self._buffer.save().items()}
        return super()._save_own() | own

    def _load_own(self, arrays: dict[str, Array]) -> None:
        super()._load_own(arrays)
        if own := snapshot.section(arrays, _SECTION):
            self._buffer.load(own)
        else:
            self._follow_new_episodes()

    def _follow_new_episodes(self) -> None:
        """Episodes that are under way began unseen, so they are left out."""
        rows = np.flatnonzero(self.state.episode_lengths == 0)
        self._buffer.is_whole[:] = False
        self._buffer.begin(rows, arrays.take(self.state.obs, rows))
