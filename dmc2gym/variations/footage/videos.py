"""Reading the frames of one video, at a given size."""

import contextlib
import dataclasses
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from dmc2gym.common.arrays import Array

_CHUNK = 2**20  # bytes

_checksums: dict["File", int] = {}


class Video(Protocol):
    """It is hashable, and equal to another that has the same frames."""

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

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        import imageio_ffmpeg  # on use, to keep `import dmc2gym` quick

        path = self.files[0].path
        # Without the last two flags, the result would depend on the processor.
        scale = f"scale={width}:{height}:flags=bilinear+accurate_rnd+bitexact"
        reader = imageio_ffmpeg.read_frames(
            str(path),
            input_params=["-xerror"],  # else a file that is cut off passes for a shorter video
            output_params=["-vf", scale, "-vsync", "passthrough"],
        )
        with contextlib.closing(reader):
            try:
                next(reader)  # the metadata
                for content in reader:
                    yield np.frombuffer(content, np.uint8).reshape(height, width, 3)
            except (OSError, RuntimeError, IndexError) as error:
                raise _unreadable(path, str(error).strip().splitlines()[-1]) from error


@dataclasses.dataclass(frozen=True)
class FrameFiles:
    """An image file for each frame. Their sizes and formats may differ."""

    name: str
    files: tuple[File, ...]

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        for file in self.files:
            try:
                yield _read_image(file.path, height, width)
            except (OSError, SyntaxError, ValueError) as error:  # Pillow raises all three
                raise _unreadable(file.path, error) from error


def _read_image(path: Path, height: int, width: int) -> Array:
    from PIL import Image, ImageOps  # on use, to keep `import dmc2gym` quick

    with Image.open(path) as stored:
        stored.draft("RGB", (max(height, width),) * 2)  # a JPEG decodes quicker to a smaller size
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR))


def _unreadable(path: Path, cause: object) -> ValueError:
    return ValueError(f"Can't read the footage {path} ({cause}). Replace that file, or remove it.")
