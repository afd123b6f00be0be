"""Starting, continuing and finishing a dataset, whatever its format."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dmc2gym.common import checks, extras, files
from dmc2gym.experiment.datasets import manifest, statistics, stores
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import Manifest

_LOCK_FILE = ".lock"
_RENUMBERING_STEP = 2**32  # above the number of any episode that a run will reach


class Writer:
    """Writes one run's episodes. The constructor only checks; `opened` first touches the folder."""

    def __init__(
        self,
        path: Path,
        storage: str,
        layout: Layout,
        *,
        seed: int,
        policy_name: str,
        overwrite: bool,
    ) -> None:
        self.path = path
        self._layout = layout
        self._store_class = stores.store_class(storage)
        self._store_class.check_folder(path)
        self._manifest = manifest.describe(storage, layout, seed, policy_name)
        self._overwrite = checks.flag("overwrite", overwrite)
        self._episodes_in_summary: int | None = None
        self._check_existing()

    @contextlib.contextmanager
    def opened(self, is_resumed: bool = False) -> Iterator[None]:
        """Hold the dataset for writing. If the block ends without an error, add its summary.

        Args:
            is_resumed: The run goes on from a checkpoint. A dataset that it can continue is then
                kept, in spite of `overwrite`.
        """
        with self._locked():
            self._start(is_resumed)
            yield
            self._write_summary()

    @property
    def num_episodes(self) -> int:
        return len(self._store.lengths)

    def has_episode(self, number: int) -> bool:
        return number in self._store.lengths

    def add(self, episodes: list[Episode]) -> int:
        """Store those that aren't stored yet, and return how many they were."""
        new_episodes = [episode for episode in episodes if not self.has_episode(episode.number)]
        if new_episodes:
            self._store.write(new_episodes)
        return len(new_episodes)

    def renumber_if_different(self, episode: Episode) -> Episode:
        """The episode under another number, if its own is taken by one with other actions."""
        while self.has_episode(episode.number):
            stored = self._store.read(episode.number)
            if np.array_equal(stored.actions, episode.actions):
                break
            episode = dataclasses.replace(episode, number=episode.number + _RENUMBERING_STEP)
        return episode

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        with extras.needs("parquet", "Writing a dataset"):
            import filelock

        files.prepare_folder(self.path, "a dataset")
        lock = filelock.FileLock(self.path / _LOCK_FILE, thread_local=False)
        try:
            lock.acquire(blocking=False)  # the system lets go of it however the process ends
        except filelock.Timeout as error:
            raise FileExistsError(
                f"Another run is writing to {self.path}. Wait for it, or choose another folder."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def _check_existing(self) -> Manifest | None:
        """Refuse a folder that this run may not write to. Return the manifest in it, if any."""
        if not (self.path / manifest.NAME).exists():
            has_visible_files = any(not path.name.startswith(".") for path in self.path.glob("*"))
            if self.path.is_file() or has_visible_files:
                raise FileExistsError(
                    f"{self.path} holds something other than a dmc2gym dataset, which is never "
                    "overwritten. Choose a new or empty folder."
                )
            return None
        old = manifest.read(self.path)
        differences = manifest.differences(old, self._manifest)
        if differences and not self._overwrite:
            raise FileExistsError(
                f"{self.path} holds a dataset with {'; '.join(differences)}. Choose another "
                "folder, or ask to overwrite it."
            )
        return old

    def _start(self, is_resumed: bool) -> None:
        old = self._check_existing()  # again, now that nobody else can change it
        if old is not None and self._overwrite:
            is_this_runs = is_resumed and not manifest.differences(old, self._manifest)
            if not is_this_runs:
                self._discard_episodes(old)
                old = None
        files.remove_scratch(self.path)

        if old is None:
            manifest.write(self.path, self._manifest)
            self._episodes_in_summary = None
        else:
            self._manifest = manifest.without_summary(old)
            self._episodes_in_summary = old.get("episodes")
        self._store = self._store_class(self.path, self._manifest)
        self._store.prepare_to_write(self._layout)

    def _discard_episodes(self, old: Manifest) -> None:
        """If the process dies in here, what is left is still a sound dataset."""
        manifest.write(self.path, manifest.without_summary(old))
        old_paths = list(stores.store_class(old["storage"]).episode_paths(self.path))
        for path in old_paths:
            # Renaming takes one step, so that none is ever seen half deleted.
            path.rename(files.scratch_path(self.path))

    def _write_summary(self) -> None:
        lengths = self._store.lengths
        if not lengths or len(lengths) == self._episodes_in_summary:
            return
        # Read back in order, so that the statistics don't depend on how the run was interrupted.
        episodes = map(self._store.read, sorted(lengths))
        summarized = self._manifest.copy()
        summarized["episodes"] = len(lengths)
        summarized["steps"] = sum(lengths.values())
        summarized["statistics"] = statistics.measure(episodes, self._manifest["options"])
        manifest.write(self.path, summarized)
