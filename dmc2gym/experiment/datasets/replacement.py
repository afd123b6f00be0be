"""Putting a new dataset in the place of an old one, so that a crash leaves one of the two.

The new one is written to a scratch folder inside the old one's. It counts from the moment that this
folder is renamed to `_READY`. Whoever finds that name finishes the move.
"""

from pathlib import Path

from dmc2gym.common import files, interrupts
from dmc2gym.experiment.datasets import manifest, stores
from dmc2gym.experiment.folder_lock import FolderLock

_READY = ".dmc2gym-replacement"
_LOCK_FILE = ".lock"


def lock_of(folder: Path) -> FolderLock:
    """The lock that is held for any change to a dataset."""
    return FolderLock(folder, _LOCK_FILE)


def is_pending(folder: Path) -> bool:
    return (folder / _READY).is_dir()


def replace(folder: Path, new_dataset: Path) -> None:
    """Move `new_dataset` up into `folder`, whose lock is held. The user's own files there stay."""
    new_dataset.rename(folder / _READY)
    files.sync_folder(folder)
    finish(folder)


def finish(folder: Path) -> None:
    """Do what is left of a `replace` in `folder`, if anything. Its lock is held."""
    ready = folder / _READY
    if not is_pending(folder):
        return
    if (ready / manifest.NAME).exists():
        # The old manifest goes after its episodes, and before any new one comes.
        if (folder / manifest.NAME).exists():
            for path in _episode_paths(folder):
                path.rename(files.scratch_path(folder))
            files.sync_folder(folder)
            (folder / manifest.NAME).unlink()
            files.sync_folder(folder)
        for path in _episode_paths(ready):
            path.rename(folder / path.name)
        files.sync_folder(folder)
        (ready / manifest.NAME).rename(folder / manifest.NAME)
    ready.rename(files.scratch_path(folder))
    files.sync_folder(folder)
    files.remove_scratch(folder)


def finish_abandoned(folder: Path) -> None:
    """`finish` for a reader, which has to take the lock first."""
    if not is_pending(folder):
        return
    lock = lock_of(folder)

    def lock_and_finish() -> None:
        lock.acquire()
        finish(folder)

    interrupts.run_then(lock_and_finish, lock.release)


def _episode_paths(folder: Path) -> list[Path]:
    return list(stores.store_class(manifest.read(folder)["storage"]).episode_paths(folder))
