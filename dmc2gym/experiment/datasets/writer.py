"""Starting, continuing and finishing a dataset, whatever its format."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dmc2gym.common import checks, extras, files
from dmc2gym.experiment.datasets import manifest, statistics, stores
from dmc2gym.experiment.datasets.episodes import Episode, Layout

_LOCK = ".lock"
_NEXT_ATTEMPT = 2**32


class Writer:
    """The constructor only checks. `opened` is the first to touch the folder."""

    def __init__(
        self, path: Path, storage: str, layout: Layout, source: dict[str, Any], overwrite: object
    ) -> None:
        self.path, self._layout = path, layout
        self._kind = stores.kind(storage)
        self._kind.check_place(path)
        self._manifest = manifest.describe(storage, layout, source)
        self._overwrite = checks.flag("overwrite", overwrite)
        self._check_existing()

    @contextlib.contextmanager
    def opened(self, keeps_its_own: bool = False) -> Iterator[None]:
        """With `keeps_its_own`, a dataset that this run can continue is never overwritten."""
        with extras.needs("parquet", "Writing a dataset"):
            import filelock

        files.prepare_folder(self.path, "a dataset")
        lock = filelock.FileLock(self.path / _LOCK, thread_local=False)
        try:
            lock.acquire(blocking=False)  # the system lets go of it however the process ends
        except filelock.Timeout as error:
            raise FileExistsError(
                f"Another run is writing to {self.path}. Wait for it, or choose another folder."
            ) from error
        try:
            self._start(keeps_its_own)
            yield
            self._summarize()
        finally:
            lock.release()

    @property
    def num_episodes(self) -> int:
        return len(self._store.lengths)

    def missing(self, numbers: Iterable[int]) -> int:
        return sum(number not in self._store.lengths for number in numbers)

    def add(self, episodes: list[Episode]) -> int:
        """Store those that aren't stored yet, and return how many they were."""
        new = [episode for episode in episodes if self.missing([episode.number])]
        if new:
            self._store.write(new)
        return len(new)

    def told_apart(self, episode: Episode) -> Episode:
        """Under another number, if its own is taken by an episode with other actions."""
        while not self.missing([episode.number]):
            if np.array_equal(self._store.read(episode.number).actions, episode.actions):
                break
            episode = dataclasses.replace(episode, number=episode.number + _NEXT_ATTEMPT)
        return episode

    def _check_existing(self) -> manifest.Manifest | None:
        if not (self.path / manifest.NAME).exists():
            if self.path.is_file() or any(p.name[0] != "." for p in self.path.glob("*")):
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

    def _start(self, keeps_its_own: bool) -> None:
        old = self._check_existing()  # again, now that nobody else can change it
        is_own = old is not None and not manifest.differences(old, self._manifest)
        if old is not None and self._overwrite and not (is_own and keeps_its_own):
            manifest.write(self.path, _without_summary(old))
            for path in list(stores.kind(old["storage"]).contents(self.path)):
                path.rename(files.scratch_path(self.path))  # so that none is seen half deleted
            old = None
        files.remove_scratch(self.path)
        self._summarized = None
        if old is None:
            manifest.write(self.path, self._manifest)
        else:
            self._manifest, self._summarized = _without_summary(old), old.get("episodes")
        self._store = self._kind(self.path, self._manifest)
        self._store.prepare(self._layout)

    def _summarize(self) -> None:
        lengths = self._store.lengths
        if lengths and len(lengths) != self._summarized:
            # Read back in order, so that the figures don't depend on how the run was interrupted.
            episodes = map(self._store.read, sorted(lengths))
            summary = {
                "episodes": len(lengths),
                "steps": sum(lengths.values()),
                "statistics": statistics.measure(episodes, self._manifest["options"]),
            }
            manifest.write(self.path, self._manifest | summary)


def _without_summary(described: manifest.Manifest) -> manifest.Manifest:
    return {k: v for k, v in described.items() if k not in ("episodes", "steps", "statistics")}
