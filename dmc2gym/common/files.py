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

_SCRATCH = ".dmc2gym-{}.part"  # hidden, and never the name of a file of the user's


def as_path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"The {name} must be a path, got {value!r}.")
    return Path(value).expanduser().absolute()


def prepare_folder(folder: object, contents: str) -> Path:
    """Create `folder` and try writing in it, so that a mistake shows now and not mid-run."""
    path = as_path(folder, f"folder for {contents}")
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        reason = f"Can't write {contents} to {path}: {error.strerror}. Choose another folder"
        raise OSError(error.errno, reason) from error
    return path


def scratch_path(folder: Path) -> Path:
    return folder / _SCRATCH.format(secrets.token_hex(8))


def remove_scratch(folder: Path) -> None:
    """Also what a killed process left. Only for a folder that nobody else is writing to."""
    for path in folder.glob(_SCRATCH.format("*")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextlib.contextmanager
def replacing(path: Path, contents: str) -> Iterator[IO[bytes]]:
    """A file that takes the name `path` once it is whole. Until then, any old one stays."""
    partial = scratch_path(path.parent)
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        reason = f"Can't save the {contents} to {path}: {error.strerror or error}"
        raise OSError(error.errno, reason) from error
    finally:
        if partial.exists():
            partial.unlink()


class Format(NamedTuple):
    """A kind of stored thing, and the newest version of it that this release knows."""

    kind: str
    version: int

    def header(self) -> dict[str, Any]:
        return {"format": f"dmc2gym-{self.kind}", "version": self.version}

    def check(self, header: Any, path: PathLike) -> None:
        fields = header if isinstance(header, dict) else {}
        version = fields.get("version")
        if fields.get("format") != self.header()["format"] or not isinstance(version, int):
            raise self.damaged(path)
        if version > self.version:
            raise ValueError(
                f"{path} has {self.kind} format {version}. Upgrade dmc2gym to read it."
            )

    def damaged(self, path: PathLike) -> ValueError:
        return ValueError(f"{path} is cut off, damaged or not a {self.kind}. Use another copy.")

    def save_arrays(self, path: PathLike, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        text = np.array(json.dumps(self.header() | header))
        with replacing(as_path(path, f"{self.kind}'s file"), self.kind) as file:
            np.savez_compressed(file, header=text, **arrays)  # type: ignore[arg-type]

    def load_arrays(self, path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
        """What `save_arrays` was given. Nothing in the file is run or unpickled."""
        with as_path(path, f"{self.kind}'s file").open("rb") as file:
            try:
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                    arrays = {name: np.asarray(archive[name]) for name in archive.files}
                header = json.loads(arrays.pop("header").item())
            except Exception as error:  # zipfile, zlib, NumPy and json each have several kinds
                raise self.damaged(path) from error
        self.check(header, path)
        return header, arrays
