"""Starting, continuing and finishing a dataset, whatever its format."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dmc2gym.common import checks, files, interrupts
from dmc2gym.experiment.datasets import manifest, replacement, statistics, stores
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import Manifest, Source
from dmc2gym.experiment.datasets.stores import Store

_RENUMBERING_STEP = 2**32  # above the number of any episode that a run will reach


class Writer:
    """Writes one run's episodes, from `open` to `release`.

    After an exception, call `release`. It may then be opened again, and goes on from the disk.

    Args:
        run: A loop's name for its run, which continues only the dataset of that name. Without one,
            any dataset with the same settings is continued.
        source: The dataset that the episodes are converted from, if any.
        policy_weights: The checksums by which a later run knows the policy.

    Attributes:
        is_replacing: Whether the episodes go to a scratch folder, while an old dataset stays.
    """

    # Of the dataset that is open.
    _manifest: Manifest
    _store: Store
    _contents: Contents
    _unlisted: set[int]
    _tally: statistics.Tally  # of the episodes that were added since it was opened

    def __init__(
        self,
        path: Path,
        storage: str,
        layout: Layout,
        *,
        seed: int,
        policy_name: str,
        overwrite: bool,
        run: str | None = None,
        source: Source | None = None,
        policy_weights: dict[str, int] | None = None,
    ) -> None:
        self.path = path
        self.is_replacing = False
        self._layout = layout
        self._store_class = stores.store_class(storage)
        self._store_class.check_folder(path)
        self._new_manifest = manifest.describe(storage, layout, seed, policy_name, run)
        if source is not None:
            self._new_manifest["source"] = source
        if policy_weights:
            self._new_manifest["policy_weights"] = policy_weights
        self._run = run
        self._overwrite = checks.flag("overwrite", overwrite)
        self._lock = replacement.lock_of(path)
        self._is_open = False

    def check(self, find_difference: Callable[[Contents], str | None] | None = None) -> None:
        """Refuse a folder with other things or other settings, as `open` would.

        `find_difference` is shown the episodes that this run would keep. It says in words what
        they have that this run wouldn't give them, such as "the actions of another policy".
        """
        replacement.finish_abandoned(self.path)
        old = self._read_existing()
        if find_difference is None or old is None or not self._continues(old):
            return
        kept = Contents(self.path, old, self._store_class(self.path, old))
        if kept.entries and (difference := find_difference(kept)):
            raise self._holds_another(difference)

    def open(self) -> None:
        """Take the folder for writing. This does nothing while it is open."""
        if self._is_open:
            return
        files.prepare_folder(self.path, "a dataset")
        self._lock.acquire()
        replacement.finish(self.path)
        old = self._read_existing()
        files.remove_scratch(self.path)

        if old is None:
            self._begin_in(self.path)
        elif self._continues(old):
            self._take_up(self.path, old)
            if self._run is not None:  # `collect` plays missing episodes again, and a loop can't
                self._contents.check_none_missing()
            elif not self._contents.entries:  # so the policy may be another by now
                self._manifest["policy_weights"] = self._new_manifest.get("policy_weights", {})
        elif self._overwrite or not stores.store_class(old["storage"])(self.path, old).find():
            self.is_replacing = True
            self._begin_in(files.prepare_folder(files.scratch_path(self.path), "a dataset"))
        else:
            raise FileExistsError(
                f"{self.path} already has another run's episodes. Load the checkpoint of the run "
                "that wrote them, choose another folder, or give overwrite=True."
            )
        self._is_open = True

    def has_episode(self, number: int) -> bool:
        return number in self._contents.entries

    def add(self, episodes: list[Episode]) -> int:
        """Store those that aren't stored yet, and return how many they were."""
        new_episodes = [episode for episode in episodes if not self.has_episode(episode.number)]
        if not new_episodes:
            return 0
        new_entries = {entry.number: entry for entry in self._store.write(new_episodes)}
        self._contents.entries.update(new_entries)
        # They are listed only now that they are on the disk, so a listed one must be there.
        self._manifest = manifest.with_numbers(self._manifest, [*self._unlisted, *new_entries])
        self._unlisted = set()
        manifest.write(self._contents.folder, self._manifest)
        for episode in new_episodes:
            self._tally.add(episode)
        return len(new_episodes)

    def renumber_if_different(self, episode: Episode) -> Episode:
        """The episode under another number, if its own is taken by one with other actions."""
        while self.has_episode(episode.number):
            stored = self._contents.read(episode.number)
            if np.array_equal(stored.actions, episode.actions):
                break
            episode = dataclasses.replace(episode, number=episode.number + _RENUMBERING_STEP)
        return episode

    def replace_old(self) -> None:
        """If an old dataset is still there, put the episodes so far in its place."""
        if self.is_replacing:
            replacement.replace(self.path, self._contents.folder)
            self.is_replacing = False
            self._take_up(self.path, self._manifest)

    def finish(self) -> None:
        """Add the summary, and replace any old dataset. This does nothing unless it is open."""
        if self._is_open:
            self._contents.check_none_missing()
            self._write_summary()
            self.replace_old()

    def release(self) -> None:
        """Let go of the folder. Episodes that have not yet replaced an old dataset are dropped."""
        self._is_open = False
        interrupts.run_then(self._tidy_up, self._lock.release)

    def _tidy_up(self) -> None:
        if self._lock.is_held and self.is_replacing:
            replacement.finish(self.path)
            files.remove_scratch(self.path)
        self.is_replacing = False

    def _read_existing(self) -> Manifest | None:
        """Refuse a folder that this run may not write to. Return the manifest in it, if any."""
        if not (self.path / manifest.NAME).exists():
            has_visible_files = any(not path.name.startswith(".") for path in self.path.glob("*"))
            if self.path.is_file() or has_visible_files:
                raise self._holds_other_things()
            return None
        old = manifest.read(self.path)
        differences = manifest.differences(old, self._new_manifest)
        if differences and not self._overwrite:
            raise self._holds_another("; ".join(differences))
        changes_format = old["storage"] != self._new_manifest["storage"]
        if changes_format and any(self._store_class.episode_paths(self.path)):
            raise self._holds_other_things()
        return old

    def _holds_another(self, difference: str) -> FileExistsError:
        return FileExistsError(
            f"{self.path} holds a dataset with {difference}. Go on with what it was made with, "
            "choose another folder, or ask to overwrite it."
        )

    def _holds_other_things(self) -> FileExistsError:
        return FileExistsError(
            f"{self.path} holds something other than a dmc2gym dataset, which is never "
            "overwritten. Choose a new or empty folder."
        )

    def _continues(self, old: Manifest) -> bool:
        if manifest.differences(old, self._new_manifest):
            return False
        return not self._overwrite if self._run is None else old["run"] == self._run

    def _begin_in(self, folder: Path) -> None:
        manifest.write(folder, self._new_manifest)
        self._take_up(folder, self._new_manifest)

    def _take_up(self, folder: Path, its_manifest: Manifest) -> None:
        self._manifest = its_manifest
        self._store = self._store_class(folder, its_manifest)
        self._contents = Contents(folder, its_manifest, self._store)
        self._tally = statistics.Tally(its_manifest["options"])
        # What a killed writer left, or one of version 1.
        self._unlisted = manifest.unlisted(its_manifest, self._contents.entries)
        self._store.prepare_to_write(self._layout, home=self.path)
        if not self.is_replacing:
            self._overwrite = False  # any other dataset that is here later is newer than this one

    def _write_summary(self) -> None:
        contents = self._contents
        num_episodes = len(contents.entries)
        if not num_episodes or manifest.has_summary(self._manifest, num_episodes):
            return
        numbers = sorted(contents.entries)
        if self._tally.numbers == numbers:
            measured = self._tally.statistics()
        else:  # read back in order, so that they don't depend on how the run was interrupted
            measured = statistics.measure(map(contents.read, numbers), self._manifest["options"])
        listed = manifest.with_numbers(self._manifest, self._unlisted)
        self._manifest = manifest.with_summary(listed, num_episodes, contents.total_steps, measured)
        manifest.write(contents.folder, self._manifest)
