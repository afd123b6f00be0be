"""Reading the frames of one video, at a given size."""

import dataclasses
import stat
import subprocess
import tempfile
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from typing_extensions import Self

from dmc2gym.common.arrays import Array

_CHUNK = 2**20  # bytes
_MAX_PIXELS = 2**26  # of a stored frame, as in 8192 by 8192

_checksums: dict["File", int] = {}


class Video(Protocol):
    """It is hashable, and equal to another that has the same frames."""

    @property
    def least_length(self) -> int:
        """How many frames it is known to have before any is read."""

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        """Each is uint8, of shape `(height, width, 3)`."""


class File(NamedTuple):
    """A file as it was when it was found. One that has been edited since is another."""

    path: Path
    size: int
    modified: int

    @classmethod
    def at(cls, path: Path) -> Self:
        try:
            status = path.stat()
        except OSError as error:
            raise _unreadable(path, error) from error
        if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device might never end
            raise _unreadable(path, "it is no ordinary file")
        return cls(path, status.st_size, status.st_mtime_ns)

    def checksum(self) -> int:
        if self not in _checksums:
            checksum = 0
            with self.path.open("rb") as file:
                while chunk := file.read(_CHUNK):
                    checksum = zlib.crc32(chunk, checksum)
            _checksums[self] = checksum
        return _checksums[self]


@dataclasses.dataclass(frozen=True)
class VideoFile:
    """Anything that ffmpeg reads."""

    name: str
    files: tuple[File]
    least_length = 1

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        import imageio_ffmpeg  # on use, to keep `import dmc2gym` quick

        path = self.files[0].path
        # Without the last two flags, the result would depend on the processor.
        scale = f"scale={width}:{height}:flags=bilinear+accurate_rnd+bitexact"
        # ffmpeg repeats or drops frames to keep a rate, so each is given one second.
        each_once = ("-vf", f"settb=1,setpts=N,{scale}", "-r", "1")
        # imageio's own reader ignores how ffmpeg ends, so it takes a cut-off file as whole.
        command = [
            *(imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-loglevel", "error", "-xerror"),
            *("-max_pixels", str(_MAX_PIXELS), "-i", str(path)),
            *(*each_once, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"),
        ]
        frame_bytes = height * width * 3
        has_frames = False
        with tempfile.TemporaryFile() as log:
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as ffmpeg:
                assert ffmpeg.stdout is not None
                while len(content := ffmpeg.stdout.read(frame_bytes)) == frame_bytes:
                    has_frames = True
                    yield np.frombuffer(content, np.uint8).reshape(height, width, 3)
            log.seek(0)
            complaint = log.readline().decode(errors="replace").rpartition("] ")[2].strip()
        if ffmpeg.returncode or complaint or not has_frames:
            raise _unreadable(path, complaint or "it has no frames")


@dataclasses.dataclass(frozen=True)
class FrameFiles:
    """An image file for each frame. Their sizes and formats may differ."""

    name: str
    files: tuple[File, ...]

    @property
    def least_length(self) -> int:
        return len(self.files)

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        for file in self.files:
            try:
                yield _read_image(file.path, height, width)
            except (OSError, SyntaxError, ValueError) as error:  # Pillow raises all three
                raise _unreadable(file.path, error) from error


def _read_image(path: Path, height: int, width: int) -> Array:
    from PIL import Image, ImageOps  # on use, to keep `import dmc2gym` quick

    try:
        stored = Image.open(path)
    except Image.DecompressionBombError as error:
        raise ValueError(f"it has over {_MAX_PIXELS} pixels") from error
    with stored:
        if stored.width * stored.height > _MAX_PIXELS:
            raise ValueError(f"it has over {_MAX_PIXELS} pixels")
        if stored.format in ("PNG", "WEBP") and getattr(stored, "is_animated", False):
            raise ValueError("it is animated; save it as a gif or an mp4")
        stored.draft("RGB", (max(height, width),) * 2)  # a JPEG decodes quicker to a smaller size
        if stored.format == "TIFF" and stored.mode in ("F", "I"):
            raise ValueError("its 32-bit values have no fixed white; save it with 8 or 16 bits")
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR))


def _unreadable(path: Path, cause: object) -> ValueError:
    return ValueError(f"Can't read the footage {path} ({cause}). Replace that file, or remove it.")
