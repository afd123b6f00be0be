"""Keeping a second run out of a folder that one is writing to."""

import errno
import gc
import inspect
import os
import uuid
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from dmc2gym.common import errors, files

if TYPE_CHECKING:
    from filelock import BaseFileLock

_NO_LOCKS_HERE = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)  # as on NFS without a lock daemon
_unaware_of_forks: "weakref.WeakSet[BaseFileLock]" = weakref.WeakSet()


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
        if self._lock is None:
            self._lock = _make_lock(self._path)
        with files.saving(self._path.parent, "run's files"):
            try:
                if _try(self._lock):
                    return True
                if _can_be_locked(self._path):
                    return False
            except NotImplementedError:
                pass
            except OSError as error:
                if error.errno not in _NO_LOCKS_HERE:
                    raise
        errors.warn(
            f"{self._path.parent} can't be locked, so nothing keeps a second run from writing to "
            "it. Give each run its own folder."
        )
        return True


def _make_lock(path: Path) -> "BaseFileLock":
    import filelock  # on use, to keep `import dmc2gym` quick

    if "fallback_to_soft" in inspect.signature(filelock.FileLock.__init__).parameters:
        # A soft lock would outlast a crash.
        return filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
    lock = filelock.FileLock(path, thread_local=False)
    _unaware_of_forks.add(lock)
    return lock


def _try(lock: "BaseFileLock") -> bool:
    import filelock

    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        return False
    return True


def _can_be_locked(path: Path) -> bool:
    """Try a file beside it that nobody holds: early filelocks call a lock that fails a busy one."""
    unused = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
    lock = _make_lock(unused)
    try:
        return _try(lock)
    finally:
        lock.release()
        unused.unlink(missing_ok=True)


def _forget_parents_locks() -> None:
    """With an early filelock, a child would keep its parent's lock, or release it as it ends."""
    for lock in _unaware_of_forks:
        if lock._context.lock_file_fd is not None:
            os.close(lock._context.lock_file_fd)
            lock._context.lock_file_fd = None


os.register_at_fork(after_in_child=_forget_parents_locks)
