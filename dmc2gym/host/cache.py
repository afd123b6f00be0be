"""What is slow to work out, kept for the user's later processes."""

import hashlib
import os
from pathlib import Path

from dmc2gym.common import errors, files

_DIGEST_BYTES = hashlib.sha256().digest_size


def read(name: str) -> bytes | None:
    """None unless it is there and whole."""
    try:
        stored = (_folder() / name).read_bytes()
    except (OSError, RuntimeError):  # the second if the user has no home
        return None
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def keep(name: str, content: bytes, work: str) -> None:
    """`work`, such as "compile the GPU's kernels", is for the warning if it can't be kept."""
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        with files.replacing(_folder() / name, "result") as file:
            file.write(hashlib.sha256(content).digest() + content)
    except (OSError, RuntimeError) as error:
        errors.warn(
            f"Each process has to {work}, since the result can't be kept ({error}). Set "
            "XDG_CACHE_HOME to a folder that you may write to.",
            errors.SlowPathWarning,
        )


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "dmc2gym"
