"""A loop that writes its episodes to a dataset."""

import functools

import numpy as np

from dmc2gym.common import arrays, errors
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.experiment.datasets import manifest
from dmc2gym.experiment.datasets.buffer import EpisodeBuffer
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.stores import DatasetFormat
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.experiment.loop.loop import Loop
from dmc2gym.experiment.loop.wrapper import LoopWrapper
from dmc2gym.experiment.transition import Transition
from dmc2gym.options.mix import MixedConfig


class Recording(LoopWrapper):
    """A `Loop` that writes each episode to a dataset as it ends. `Dataset` reads it.

    A run that goes on from a checkpoint continues its dataset, and stores no episode twice.

    Args:
        loop: The loop to wrap. If it has already stepped, its episodes under way are left out.
        path: The dataset's folder. For Minari, its name must end in a version, such as "-v0".
        format: "parquet" or "minari". Each needs the extra of that name.
        overwrite: Whether to replace another run's dataset. If not, one raises `FileExistsError`,
            by the first step at the latest. It stays until this run's first episode is stored.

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
        if isinstance(self._core.envs.config, MixedConfig):
            raise ValueError(
                "A dataset holds the episodes of one task, and this loop runs a list of them. "
                "Record a loop of one task, or use collect_all."
            )
        self._make_writer = functools.partial(
            Writer,
            as_path(path, "dataset's folder"),
            format,
            seed=self.config.seed,
            policy_name="a loop's agent",
            overwrite=overwrite,
        )
        self._all_rows = np.arange(self.config.num_envs)
        self._begin_run(manifest.new_id())
        self._writer.check()
        self._checkpointer.add_part("recording", self)
        self._core.listeners.append(self)

    def _begin_run(self, run: str) -> None:
        layout = Layout.of_envs(self._core.envs)
        layout.check_memory(self.config.num_envs)
        self._run = run
        self._writes_seen = self._core.engine.num_writes
        self._writer = self._make_writer(layout, run=run)
        self._buffer = EpisodeBuffer(layout, self._core.envs)

    def _before_envs_step(self) -> None:
        """Since the last step, the user may have set something in the envs, such as dynamics."""
        if not self.state.episode_lengths.all():
            self._buffer.note_physics(np.flatnonzero(self.state.episode_lengths == 0))
        self._note_edits()

    def _note_edits(self) -> None:
        num_writes = self._core.engine.num_writes
        if num_writes != self._writes_seen:
            self._buffer.note_edits(np.flatnonzero(self.state.episode_lengths))
            self._writes_seen = num_writes

    def _on_episodes_begin(self, rows: Array, obs: Observation) -> None:
        self._buffer.begin(rows, obs)

    def _on_steered(self, replaced: Array, moved: Array) -> None:
        rows = np.union1d(replaced, moved)
        is_fresh = self.state.episode_lengths[rows] == 0
        was_whole = self._buffer.is_whole.copy()
        if is_fresh.any():
            self._buffer.begin(rows[is_fresh], arrays.take(self.state.obs, rows[is_fresh]))
        self._buffer.note_edits(rows[~is_fresh], were_moved=True)
        if self._core.engine.varier is not None:
            was_whole[replaced] = False
            self._buffer.is_whole &= was_whole
            if len(replaced):
                errors.warn(
                    "The variations of an episode that you reset or restore don't follow from the "
                    "loop's seed, so it couldn't be replayed, and isn't recorded. Use set_attr and "
                    "set_state."
                )

    def _on_transition(self, transition: Transition) -> None:
        self._buffer.add(self._all_rows, transition)

    def _on_episodes_end(self, rows: Array) -> None:
        rows = rows[self._buffer.is_whole[rows]]
        self._open_files()  # in case the loop inside was stepped directly
        episodes = self._buffer.episodes(rows, self.state.episode_numbers[rows], self._core.seeds)
        # A resumed run plays some episodes again, and may play them differently.
        if self._writer.add([self._writer.renumber_if_different(each) for each in episodes]):
            self._writer.replace_old()

    def _open_files(self) -> None:
        self._writer.open()

    def _finish_files(self) -> None:
        # A run that stops before it has stored anything leaves an old dataset as it is.
        if self._core.has_all_steps or not self._writer.is_replacing:
            self._writer.finish()

    def _release_files(self) -> None:
        self._writer.release()

    def _save_section(self) -> dict[str, Array]:
        self._note_edits()
        return self._buffer.save() | {"run": np.array(self._run)}

    def _load_section(self, saved: dict[str, Array]) -> None:
        self._release_files()
        if saved:
            self._begin_run(str(saved.get("run", manifest.RUN_OF_VERSION_1)))
            self._buffer.load(saved)
            return
        if self._core.just_loaded:  # a run that wasn't recorded, so no dataset is its own
            self._begin_run(manifest.new_id())
        # Episodes that are under way began unseen, so only those yet to take a step are followed.
        self._buffer.is_whole[:] = False
        fresh_rows = np.flatnonzero(self.state.episode_lengths == 0)
        self._buffer.begin(fresh_rows, arrays.take(self.state.obs, fresh_rows))
