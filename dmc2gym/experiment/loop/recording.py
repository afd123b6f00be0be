"""A loop that writes its episodes to a dataset."""

import contextlib

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.experiment.datasets.buffer import EpisodeBuffer
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.stores import DatasetFormat
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.experiment.loop.loop import Loop
from dmc2gym.experiment.loop.wrapper import LoopWrapper
from dmc2gym.experiment.transition import Transition


class Recording(LoopWrapper):
    """A `Loop` that writes each episode to a dataset as it ends. `Dataset` reads it.

    A run that goes on from a checkpoint continues its dataset, and stores no episode twice.

    Args:
        loop: The loop to wrap. If it has already stepped, its episodes under way are left out.
        path: The dataset's folder. For Minari, its name must end in a version, such as "-v0".
        format: "parquet" or "minari". Each needs the extra of that name.
        overwrite: Whether to replace another run's dataset. If not, one raises `FileExistsError`,
            by the first step at the latest.

    Example:
        ```python
        import numpy as np
        from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording


        class Agent:
            def act(self, obs):
                return np.random.uniform(-1, 1, (len(obs), 1))

            def observe(self, transition):
                pass


        config = LoopConfig("cartpole-balance", total_steps=30, options={"episode_length": 10})
        with Recording(Loop(config, Agent()), "replay") as loop:
            while not loop.step():
                pass
        assert len(Dataset("replay")) == 3
        ```
    """

    def __init__(
        self,
        loop: Loop,
        path: PathLike,
        *,
        format: DatasetFormat = "parquet",
        overwrite: bool = False,
    ) -> None:
        super().__init__(loop)
        num_envs = self.config.num_envs
        layout = Layout.of_envs(self._core.envs)
        layout.check_memory(num_envs)
        self._writer = Writer(
            as_path(path, "dataset's folder"),
            format,
            layout,
            seed=self.config.seed,
            policy_name="a loop's agent",
            overwrite=overwrite,
        )
        self._buffer = EpisodeBuffer(layout, num_envs)
        self._all_rows = np.arange(num_envs)
        self._files: contextlib.ExitStack | None = None  # None until the first step
        self._is_resumed = False
        self._core.listeners.append(self)
        self._checkpointer.add_part("recording", self)

    def _on_episodes_begin(self, rows: Array, obs: Observation) -> None:
        self._buffer.begin(rows, obs)

    def _on_transition(self, transition: Transition) -> None:
        self._buffer.add(self._all_rows, transition)
        ended = transition.terminated | transition.truncated
        if np.count_nonzero(ended):  # quicker than `any`
            self._write_episodes(np.flatnonzero(ended & self._buffer.is_whole))

    def _write_episodes(self, rows: Array) -> None:
        self._open_files()  # in case the loop inside was stepped directly
        episodes = self._buffer.episodes(rows, self.state.episode_numbers[rows], self._core.seeds)
        # A resumed run plays some episodes again, and may play them differently.
        self._writer.add([self._writer.renumber_if_different(episode) for episode in episodes])

    def _open_files(self) -> None:
        if self._files is not None:
            return
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._writer.opened(is_resumed=self._is_resumed))
            if self._writer.num_episodes and not self._is_resumed:
                raise FileExistsError(
                    f"{self._writer.path} already has episodes. Load the checkpoint of the run "
                    "that wrote them, choose another folder, or give overwrite=True."
                )
            self._files = stack.pop_all()

    def _close_files(self) -> None:
        if self._files is not None:
            self._files.close()

    def _save_section(self) -> dict[str, Array]:
        return self._buffer.save()

    def _load_section(self, saved: dict[str, Array]) -> None:
        self._is_resumed = bool(saved)
        if self._is_resumed:
            self._buffer.load(saved)
            return
        # Episodes that are under way began unseen, so only those yet to take a step are followed.
        self._buffer.is_whole[:] = False
        fresh_rows = np.flatnonzero(self.state.episode_lengths == 0)
        self._buffer.begin(fresh_rows, arrays.take(self.state.obs, fresh_rows))
