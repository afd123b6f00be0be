"""One H.264 mp4, streamed to ffmpeg and given its name only once it is complete."""

import contextlib
import functools
import os
import subprocess
import tempfile
import weakref
from fractions import Fraction
from pathlib import Path
from typing import IO

import imageio_ffmpeg

from dmc2gym.common.arrays import Array

# The ffmpeg options that make a file which browsers play: H.264 in 4:2:0, which needs even sides,
# with the index at the front.
_FOR_BROWSERS = (
    *("-c:v", "libx264", "-pix_fmt", "yuv420p", "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2"),
    *("-movflags", "+faststart", "-f", "mp4"),
)
_QUALITY = ("-preset", "veryfast", "-crf", "20", "-threads", "1")

_open_pipes: weakref.WeakSet[IO[bytes]] = weakref.WeakSet()


class VideoFile:
    """If it is never finished, it finishes when it is collected or the interpreter exits."""

    def __init__(self, path: Path, height: int, width: int, frames_per_second: float) -> None:
        self.path = path
        partial = path.with_name(f".{path.name}.part")
        rate = Fraction(frames_per_second).limit_denominator(10_000)
        command = [
            *(imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", "-n"),
            *("-f", "rawvideo", "-pix_fmt", "rgb24", "-video_size", f"{width}x{height}"),
            *("-framerate", str(rate), "-i", "pipe:0", *_FOR_BROWSERS, *_QUALITY),
            f"file:{partial}",
        ]
        log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the encoder
        # In its own session, the encoder outlives a Ctrl-C and can complete the file.
        self._encoder = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        assert self._encoder.stdin is not None
        self._pipe = self._encoder.stdin
        _open_pipes.add(self._pipe)
        self._finish = functools.partial(_finish, self._encoder, log, partial, path, os.getpid())
        weakref.finalize(self, self._finish)

    def write(self, frame: Array) -> None:
        """If this fails, `finish` gives the encoder's own account."""
        remaining = memoryview(frame.tobytes())
        while remaining:
            remaining = remaining[self._pipe.write(remaining) :]

    def finish(self) -> None:
        self._finish()


def _finish(
    encoder: subprocess.Popen[bytes], log: IO[bytes], partial: Path, path: Path, owner_pid: int
) -> None:
    """Once it has succeeded or failed, calling it again does nothing."""
    if os.getpid() != owner_pid or log.closed:
        return
    assert encoder.stdin is not None
    encoder.stdin.close()
    if encoder.wait() == 0:
        if not path.exists():
            partial.rename(path)
        log.close()
        return
    with log:
        with contextlib.suppress(OSError):
            partial.unlink()
        log.seek(0)
        account = log.read().decode(errors="replace").strip() or "it gave no reason"
    raise OSError(
        f"Could not write the video {path}: ffmpeg ended with status {encoder.returncode} "
        f"({account}). Check the folder's free space and permissions. Earlier videos are intact."
    )


def _drop_inherited_pipes() -> None:
    """An encoder waits until every copy of its pipe is closed, a forked worker's too."""
    for pipe in list(_open_pipes):
        pipe.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_inherited_pipes)
