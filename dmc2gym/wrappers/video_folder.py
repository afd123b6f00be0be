"""The folder that videos go to."""

import os
import tempfile
from pathlib import Path


def prepare_folder(folder: str | os.PathLike[str]) -> Path:
    """Create `folder` and try writing in it, so that a mistake shows now and not mid-run."""
    if not isinstance(folder, str | os.PathLike):
        raise TypeError(f"The video folder must be a path, got {folder!r}.")
    path = Path(folder).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        reason = f"Can't write videos to {path}: {error.strerror}. Choose another folder"
        raise OSError(error.errno, reason) from error
    return path
