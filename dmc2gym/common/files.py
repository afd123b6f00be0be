"""Writing users' files so that nothing is lost, and reading our archives of arrays."""

import contextlib
import errno
import json
import math
import os
import secrets
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array

PathLike: TypeAlias = str | os.PathLike[str]
Header: TypeAlias = dict[str, Any]  # what JSON can hold

_SCRATCH_NAME = ".dmc2gym-{}.part"  # hidden, and never the name of a file of the user's

# A zip file ends in a record that counts its members. A comment may follow it.
_ZIP_END_MARK = b"PK\x05\x06"
_ZIP_END_MAX_BYTES = 22 + 0xFFFF
_ZIP_COUNT = slice(10, 12)  # of that record
_ZIP_MAX_COUNT = 0xFFFF
# An archive may unpack to the larger of these. It takes nearly all zeros to reach the second.
_HARMLESS_BYTES = 2**28
_MAX_EXPANSION = 500  # times its own size


def as_path(value: object, name: str) -> Path:
    """A user's path, made absolute so that a later `chdir` can't move it. Errors call it `name`."""
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"The {name} must be a path, got {value!r}.")
    return Path(value).expanduser().absolute()


def prepare_folder(folder: object, contents: str) -> Path:
    """Create `folder` and try writing in it, so that a mistake shows now and not mid-run.

    Args:
        folder: The path that the user gave.
        contents: What will be written there, such as "videos", for the error message.

    Returns:
        The absolute path.
    """
    path = as_path(folder, f"folder for {contents}")
    try:
        new_folders = [each for each in (path, *path.parents) if not each.exists()]
        path.mkdir(parents=True, exist_ok=True)
        for new_folder in new_folders:
            sync_folder(new_folder.parent)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        reason = f"Can't write {contents} to {path}: {error.strerror}. Choose another folder"
        raise OSError(error.errno, reason) from error
    return path


def scratch_path(folder: Path) -> Path:
    """A new name in `folder`, for a file or a folder that is still being written."""
    return folder / _SCRATCH_NAME.format(secrets.token_hex(8))


def remove_scratch(folder: Path) -> None:
    """Delete all that has a `scratch_path` in `folder`, such as what a killed process left.

    Call it only for a folder that nobody else is writing to.
    """
    for path in folder.glob(_SCRATCH_NAME.format("*")):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def sync_folder(folder: Path) -> None:
    """Put the names in `folder` on the disk, so that a power cut can't undo a rename."""
    if sys.platform == "win32":  # which can't open a folder
        return
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # it may be written to, but not listed
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems have no such call
            raise
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def saving(path: Path, contents: str) -> Iterator[None]:
    """Make an `OSError` in the block say that `contents`, such as "log", can't go to `path`."""
    try:
        yield
    except OSError as error:
        reason = f"Can't save the {contents} to {path}: {error.strerror or error}"
        raise OSError(error.errno, reason) from error


@contextlib.contextmanager
def creating(path: Path) -> Iterator[IO[bytes]]:
    """Open a new file, whose bytes are on the disk once the block has ended."""
    with path.open("xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def replacing(path: Path, contents: str) -> Iterator[IO[bytes]]:
    """Open a file that takes the name `path` once it is whole. Until then, any old one stays.

    As with a plain write, a symlink is followed, and an old file's permissions are kept.

    Args:
        path: Where the file belongs.
        contents: What it holds, such as "snapshot", for the error message.

    Yields:
        The file, open for writing bytes. It is deleted if the `with` block fails.
    """
    target = Path(os.path.realpath(path))
    partial = scratch_path(target.parent)  # a rename is atomic only within one file system
    with saving(path, contents):
        if target.exists() and not target.is_file():
            code = errno.EISDIR if target.is_dir() else errno.EINVAL
            raise OSError(code, "It is a folder or a device. Give a file's name")
        try:
            with creating(partial) as file:
                if target.exists():
                    with contextlib.suppress(OSError):  # not every file system has permissions
                        shutil.copymode(target, partial)
                yield file
            partial.replace(target)
            sync_folder(target.parent)
        finally:
            if partial.exists():
                partial.unlink()


class Format(NamedTuple):
    """A kind of stored thing, and the newest version of it that this release knows.

    Attributes:
        kind: Its name in headers and in error messages, such as "snapshot".
        version: The version that is written. Older ones are read too, and newer ones refused.
    """

    kind: str
    version: int

    def header(self) -> Header:
        """The entries by which `check` knows a file of this format."""
        return {"format": f"dmc2gym-{self.kind}", "version": self.version}

    def check(self, header: object, path: PathLike) -> None:
        """Raise `ValueError` unless `header`, read from `path`, is one that this release knows."""
        fields = header if isinstance(header, dict) else {}
        version = fields.get("version")
        is_this_kind = fields.get("format") == self.header()["format"]
        if not is_this_kind or not isinstance(version, int):
            raise self.damaged(path)
        if version > self.version:
            raise ValueError(
                f"{path} has {self.kind} format {version}. Upgrade dmc2gym to read it."
            )

    def damaged(self, path: PathLike) -> ValueError:
        """The error to raise for a file that can't be read as this format."""
        return ValueError(f"{path} is cut off, damaged or not a {self.kind}. Use another copy.")

    @contextlib.contextmanager
    def reading(self, path: PathLike) -> Iterator[None]:
        """Report a parser's error in the block as damage to `path`. Each has several kinds."""
        try:
            yield
        except PermissionError:
            raise
        except Exception as error:
            raise self.damaged(path) from error

    def save_arrays(self, path: PathLike, header: Header, arrays: dict[str, Array]) -> None:
        """Write an .npz archive of `arrays`, with `header` as JSON in one more array."""
        header_text = np.array(json.dumps(self.header() | header | {"arrays": list(arrays)}))
        destination = as_path(path, f"{self.kind}'s file")
        with replacing(destination, self.kind) as file:
            np.savez_compressed(file, header=header_text, **arrays)  # type: ignore[arg-type]

    def load_arrays(
        self, path: PathLike, max_bytes: float = math.inf
    ) -> tuple[Header, dict[str, Array]]:
        """Read the header and arrays that `save_arrays` wrote. Nothing is run or unpickled.

        A file whose arrays take over `max_bytes` is refused before any is unpacked.
        """
        source = as_path(path, f"{self.kind}'s file")
        limit = min(max_bytes, max(_HARMLESS_BYTES, _MAX_EXPANSION * source.stat().st_size))
        with source.open("rb") as file:  # a missing file isn't damaged
            with self.reading(path), zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size > limit:
                raise ValueError(
                    f"{path} is cut off, damaged or too large: it unpacks to {size / 2**20:.0f} "
                    f"MiB, and the limit for this {self.kind} is {limit / 2**20:.0f} MiB."
                )
            with self.reading(path):
                arrays = _read_archive(file)
                header = json.loads(arrays.pop("header").item())
        self.check(header, path)
        with self.reading(path):
            names = set(header["arrays"] if header["version"] > 1 else arrays)
        if names != arrays.keys():
            raise self.damaged(path)
        return header, arrays


def _read_archive(file: IO[bytes]) -> dict[str, Array]:
    """Every array of an .npz file. Unlike `np.load`, this makes all the checks that zip offers."""
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # a member's checksum is compared only at its end
                    raise ValueError(f"{name} is longer than its array.")
            arrays[name.removesuffix(".npy")] = array
    if min(len(arrays), _ZIP_MAX_COUNT) != _count_members(file):
        raise ValueError("The zip directory has lost some entries.")
    return arrays


def _count_members(file: IO[bytes]) -> int:
    """What a zip file's last record says. `zipfile` doesn't compare it with what it found."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _ZIP_END_MAX_BYTES))
    tail = file.read()
    record = tail[tail.rindex(_ZIP_END_MARK) :]
    return int.from_bytes(record[_ZIP_COUNT], "little")
