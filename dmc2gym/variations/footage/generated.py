"""Footage for those who have none. It is the same in every process."""

import dataclasses
from collections.abc import Callable, Generator

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.variations import streams
from dmc2gym.variations.footage.videos import Video
from dmc2gym.variations.streams import Streams

MAX_VIDEOS = 65_536

_NOISE_FRAMES = 256
_SHAPE_FRAMES = 64
_SHAPES_IN_A_VIDEO = 12
_SHAPE_RADII = (0.04, 0.12)  # as shares of the frame
_SHAPE_SWING = 0.25  # likewise


@dataclasses.dataclass(frozen=True)
class _Generated:
    number: int

    def _streams(self) -> Streams:
        """NumPy's generators may change between its versions, and stored datasets must replay."""
        return Streams(np.array([streams.key_of(repr(self))], np.uint64))


class _Noise(_Generated):
    """Each channel of each pixel is uniform."""

    least_length = _NOISE_FRAMES

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        random = self._streams()
        for _ in range(_NOISE_FRAMES):
            yield (256 * random.uniform((height, width, 3))[0]).astype(np.uint8)


class _Color(_Generated):
    """One frame of one uniform colour."""

    least_length = 1

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        color = 256 * self._streams().uniform((3,))[0]
        yield np.full((height, width, 3), color).astype(np.uint8)


class _Shapes(_Generated):
    """Discs and squares that swing over a plain ground, and end where they began."""

    least_length = _SHAPE_FRAMES

    def frames(self, height: int, width: int) -> Generator[Array, None, None]:
        random = self._streams()
        ground, *colors = (256 * random.uniform((1 + _SHAPES_IN_A_VIDEO, 3))[0]).astype(np.uint8)
        centres, phases = random.uniform((2, _SHAPES_IN_A_VIDEO, 2))[0]
        radii = np.interp(random.uniform((_SHAPES_IN_A_VIDEO,))[0], (0, 1), _SHAPE_RADII)
        rows = np.linspace(0, 1, height)[:, None]
        columns = np.linspace(0, 1, width)

        for step in range(_SHAPE_FRAMES):
            frame = np.tile(ground, (height, width, 1))
            places = centres + _SHAPE_SWING * np.sin(2 * np.pi * (phases + step / _SHAPE_FRAMES))
            for shape, (row, column) in enumerate(places):
                down = (rows - row) ** 2
                across = (columns - column) ** 2
                squared_distance = down + across if shape % 2 else np.maximum(down, across)
                frame[squared_distance < radii[shape] ** 2] = colors[shape]
            yield frame


# With the number of videos that each has by default.
KINDS: dict[str, tuple[Callable[[int], Video], int]] = {
    "noise": (_Noise, 1),
    "shapes": (_Shapes, 16),
    "color": (_Color, 4096),
}


def is_kind(source: object) -> bool:
    return isinstance(source, str) and source in KINDS


def videos(kind: str, count: int | None) -> list[Video]:
    video_class, default_count = KINDS[kind]
    return [video_class(number) for number in range(count or default_count)]
