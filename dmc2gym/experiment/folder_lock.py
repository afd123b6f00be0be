"""Keeping a second run out of a folder that one is writing to."""

import contextlib
import gc
import io
import sys
from pathlib import Path

from dmc2gym.common import errors, files


class FolderLock:
    """The system's lock on a hidden file. It ends with the process, however that ends.

    Attributes:
        is_held: Whether `acquire` has succeeded since the last `release`.
    """

    def __init__(self, folder: Path, file_name: str) -> None:
        self.is_held = False
        self._folder = folder
        self._file_name = file_name
        self._file: io.FileIO | None = None

    def acquire(self) -> None:
        """Take the lock, or raise `FileExistsError`. Taking it again does nothing."""
        if self.is_held:
            return
        if not self._try_to_lock():
            gc.collect()  # a run that was dropped without `close` holds it until it is freed
            if not self._try_to_lock():
                self.release()
                raise FileExistsError(
                    f"Another run is writing to {self._folder}. Wait for it, close it, or choose "
                    "another folder."
                )
        self.is_held = True

    def release(self) -> None:
        """Let go of it. This does no harm at any moment."""
        self.is_held = False
        file = self._file
        if file is not None and not file.closed:
            with contextlib.suppress(OSError):  # it may never have been locked
                _unlock(file)  # closing isn't enough, since forked children share the file
            file.close()
        self._file = None

    def _try_to_lock(self) -> bool:
        if self._file is None or self._file.closed:
            with files.saving(self._folder, "run's files"):
                self._file = io.FileIO(self._folder / self._file_name, "a")
        try:
            _lock(self._file)
        except (BlockingIOError, PermissionError):
            return False
        except OSError as error:  # as on NFS without a lock daemon
            errors.warn(
                f"{self._folder} can't be locked ({error.strerror}), so nothing keeps a second run "
                "from writing to it. Give each run its own folder."
            )
        return True


if sys.platform == "win32":
    import msvcrt

    def _lock(file: io.FileIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

    def _unlock(file: io.FileIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(file: io.FileIO) -> None:
        fcntl.flock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _unlock(file: io.FileIO) -> None:
        fcntl.flock(file.fileno(), fcntl.LOCK_UN)
