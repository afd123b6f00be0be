"""Keeping a second run out of a folder that one is writing to."""

import errno
import gc
from pathlib import Path
from typing import TYPE_CHECKING

from dmc2gym.common import errors, files

if TYPE_CHECKING:
    from filelock import BaseFileLock

_NO_LOCKS_HERE = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)  # as on NFS without a lock daemon


class FolderLock:
    """The system's lock on a hidden file. It ends with the process, however that ends.

    A forked child neither holds it nor can release it.

    Attributes:
        is_held: Whether `acquire` has succeeded since the last `release`.
    """

    def __init__(self, folder: Path, file_name: str) -> None:
        self.is_held = False
        self._path = folder / file_name
        self._lock: BaseFileLock | None = None

    def acquire(self) -> None:
        """Take the lock, or raise `FileExistsError`. Taking it again does nothing."""
        if self.is_held:
            return
        if not self._try_to_lock():
            gc.collect()  # a run that was dropped without `close` holds it until it is freed
            if not self._try_to_lock():
                raise FileExistsError(
                    f"Another run is writing to {self._path.parent}. Wait for it, close it, or "
                    "choose another folder."
                )
        self.is_held = True

    def release(self) -> None:
        """Let go of it. This does no harm at any moment."""
        self.is_held = False
        if self._lock is not None:
            self._lock.release(force=True)
        self._lock = None

    def _try_to_lock(self) -> bool:
        import filelock  # on use, to keep `import dmc2gym` quick

        if self._lock is None:
            # A soft lock would outlast a crash.
            self._lock = filelock.FileLock(self._path, thread_local=False, fallback_to_soft=False)
        with files.saving(self._path.parent, "run's files"):
            try:
                self._lock.acquire(blocking=False)
            except filelock.Timeout:
                return False
            except OSError as error:
                if error.errno not in _NO_LOCKS_HERE:
                    raise
                errors.warn(
                    f"{self._path.parent} can't be locked ({error.strerror}), so nothing keeps a "
                    "second run from writing to it. Give each run its own folder."
                )
        return True
