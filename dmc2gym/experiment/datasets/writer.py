"""Starting, continuing and finishing a dataset, whatever its format."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dmc2gym import checks, extras, files
from dmc2gym.experiment.datasets import manifest, statistics, stores
from dmc2gym.experiment.datasets.episodes import Episode, Layout

_LOCK = ".lock"


class Writer:
    """The constructor only checks. `opened` is the first to touch the folder."""

    def __init__(
        self, path: Path, storage: str, layout: Layout, source: dict[str, Any], overwrite: object
    ) -> None:
        self.path, self._layout = path, layout
        self._kind = stores.kind(storage)
        self._kind.check_place(path)
        self._manifest = manifest.describe(storage, layout, source)
        self.overwrite = checks.flag("overwrite", overwrite)
        self._check_existing()

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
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
            self._start()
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
        if differences and not self.overwrite:
            raise FileExistsError(
                f"{self.path} holds a dataset with {'; '.join(differences)}. Choose another "
                "folder, or ask to overwrite it."
            )
        return old

    def _start(self) -> None:
        old = self._check_existing()  # again, now that nobody else can change it
        leftovers = list(self.path.glob(f".*{files.PARTIAL_SUFFIX}"))
        if old is not None and self.overwrite:
            manifest.write(self.path, _without_summary(old))
            for path in list(stores.kind(old["storage"]).contents(self.path)):
                # Renamed first, so that a folder is never seen half deleted.
                leftovers.append(
                    path.rename(path.with_name(f".old-{path.name}{files.PARTIAL_SUFFIX}"))
                )
        for path in leftovers:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        self._summarized = None
        if old is None or self.overwrite:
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
