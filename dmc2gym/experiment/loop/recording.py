"""A loop that writes its episodes to a dataset."""

import contextlib

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.experiment.datasets.episodes import EpisodeBuffer, Layout
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.experiment.loop.interface import AnyLoop, LoopWrapper
from dmc2gym.experiment.transition import Transition


class Recording(LoopWrapper):
    """Writes each episode to the dataset in the folder `path` as it ends.

    A run that goes on from a checkpoint continues its dataset, and stores no episode twice. Any
    other run refuses a dataset that has episodes, unless `overwrite` is true. `format` is "parquet"
    or "minari".
    """

    _name = "recording"

    def __init__(
        self, loop: AnyLoop, path: PathLike, *, format: str = "parquet", overwrite: bool = False
    ) -> None:
        super().__init__(loop)
        count, layout = self.config.num_envs, Layout.of_envs(self._core._envs)
        layout.check_memory(count)
        source = {"seed": self.config.seed, "policy": "a loop's agent"}
        self._writer = Writer(as_path(path, "dataset's folder"), format, layout, source, overwrite)
        self._buffer, self._rows = EpisodeBuffer(layout, count), np.arange(count)
        self._open: contextlib.ExitStack | None = None
        self._core._witnesses.append(self)
        self._join()

    def _on_begin(self, rows: Array, obs: Observation) -> None:
        self._buffer.begin(rows, obs)

    def _on_transition(self, transition: Transition) -> None:
        buffer = self._buffer
        buffer.add(self._rows, transition)
        ended = transition.terminated | transition.truncated
        if np.count_nonzero(ended):
            self._before_step()  # in case the loop inside was stepped directly
            rows = np.flatnonzero(ended & buffer.is_whole)
            episodes = buffer.episodes(rows, self.state.episode_numbers[rows], self._core._seeds)
            self._writer.add(list(map(self._writer.told_apart, episodes)))

    def _before_step(self) -> None:
        if self._open is not None:
            return
        writer = self._writer
        with contextlib.ExitStack() as stack:
            stack.enter_context(writer.opened(keeps_its_own=self._is_resumed))
            if writer.num_episodes and not self._is_resumed:
                raise FileExistsError(
                    f"{writer.path} already has episodes. Load the checkpoint of the run that "
                    "wrote them, choose another folder, or give overwrite=True."
                )
            self._open = stack.pop_all()

    def _finish(self) -> None:
        if self._open is not None:
            self._open.close()

    def _save_own(self) -> dict[str, Array]:
        return self._buffer.save()

    def _load_own(self, saved: dict[str, Array]) -> None:
        self._is_resumed = bool(saved)
        if saved:
            self._buffer.load(saved)
            return
        # Episodes that are under way began unseen, so they are left out.
        rows = np.flatnonzero(self.state.episode_lengths == 0)
        self._buffer.is_whole[:] = False
        self._buffer.begin(rows, arrays.take(self.state.obs, rows))
