"""Writing users' files so that nothing is lost, and reading our archives of arrays."""

import contextlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array

PathLike: TypeAlias = str | os.PathLike[str]
Header: TypeAlias = dict[str, Any]  # what JSON can hold

_SCRATCH_NAME = ".dmc2gym-{}.part"  # hidden, and never the name of a file of the user's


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
        path.mkdir(parents=True, exist_ok=True)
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
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextlib.contextmanager
def replacing(path: Path, contents: str) -> Iterator[IO[bytes]]:
    """Open a file that takes the name `path` once it is whole. Until then, any old one stays.

    Args:
        path: Where the file belongs.
        contents: What it holds, such as "snapshot", for the error message.

    Yields:
        The file, open for writing bytes. It is deleted if the `with` block fails.
    """
    partial = scratch_path(path.parent)  # a rename is atomic only within one file system
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        partial.replace(path)
    except OSError as error:
        reason = f"Can't save the {contents} to {path}: {error.strerror or error}"
        raise OSError(error.errno, reason) from error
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

    def save_arrays(self, path: PathLike, header: Header, arrays: dict[str, Array]) -> None:
        """Write an .npz archive of `arrays`, with `header` as JSON in one more array."""
        header_text = np.array(json.dumps(self.header() | header))
        destination = as_path(path, f"{self.kind}'s file")
        with replacing(destination, self.kind) as file:
            np.savez_compressed(file, header=header_text, **arrays)  # type: ignore[arg-type]

    def load_arrays(self, path: PathLike) -> tuple[Header, dict[str, Array]]:
        """Read the header and arrays that `save_arrays` wrote. Nothing is run or unpickled."""
        source = as_path(path, f"{self.kind}'s file")
        with source.open("rb") as file:  # outside the `try`, since a missing file isn't damaged
            try:
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                    arrays = {name: np.asarray(archive[name]) for name in archive.files}
                header = json.loads(arrays.pop("header").item())
            except Exception as error:  # zipfile, zlib, NumPy and json each have several kinds
                raise self.damaged(path) from error
        self.check(header, path)
        return header, arrays
