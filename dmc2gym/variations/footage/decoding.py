"""Decoding videos into one array, which all the envs of a process share."""

import contextlib
import dataclasses
import itertools
import math
import weakref
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.variations.footage.videos import Video

DEFAULT_LIMIT = 2048  # MiB

_MIB = 2**20
_LUMA = np.array([299, 587, 114])  # thousandths of red, green and blue


class Request(NamedTuple):
    height: int
    width: int
    gray: bool
    max_frames: int | None


@dataclasses.dataclass(frozen=True)
class Footage:
    """Some videos, end to end.

    Attributes:
        frames: Read-only uint8, of shape `(count, height, width, 3)`.
        starts: Where each video begins among them.
        lengths: How many each has.
    """

    frames: Array
    starts: Array
    lengths: Array

    def locate(self, numbers: Array) -> tuple[Array, Array]:
        """For each of some frames, its video and its place there."""
        videos = np.searchsorted(self.starts, numbers, side="right") - 1
        return videos, numbers - self.starts[videos]


_Key: TypeAlias = tuple[tuple[Video, ...], Request]

_in_use = weakref.WeakValueDictionary[_Key, Footage]()
# Each evaluation makes new envs, so footage outlives its envs. The oldest comes first.
_recent: dict[_Key, Footage] = {}


def decode(videos: Sequence[Video], request: Request, memory_limit: int) -> Footage:
    """`memory_limit` is in MiB. Footage that no env uses is let go to stay under it."""
    key = (tuple(videos), request)
    footage = _in_use.get(key)
    if footage is None:
        footage = _decode(videos, request, memory_limit)
    elif footage.frames.nbytes > memory_limit * _MIB:
        raise _too_large(request, memory_limit)
    _in_use[key] = footage
    _recent.pop(key, None)
    _recent[key] = footage
    return footage


def _decode(videos: Sequence[Video], request: Request, memory_limit: int) -> Footage:
    least_frames = min(sum(video.least_length for video in videos), request.max_frames or math.inf)
    if least_frames * request.height * request.width * 3 > memory_limit * _MIB:
        raise _too_large(request, memory_limit)
    content = bytearray()  # which grows in place, where joining arrays would need twice the memory
    lengths: list[int] = []
    num_frames = 0
    for video in videos:
        if num_frames == request.max_frames:
            break
        frames_left = None if request.max_frames is None else request.max_frames - num_frames
        lengths.append(0)
        with contextlib.closing(video.frames(request.height, request.width)) as frames:
            for frame in itertools.islice(frames, frames_left):
                if not _make_room(len(content) + frame.nbytes, memory_limit):
                    raise _too_large(request, memory_limit)
                content += (_without_color(frame) if request.gray else frame).tobytes()
                lengths[-1] += 1
        num_frames += lengths[-1]

    all_frames = np.frombuffer(content, np.uint8).reshape(-1, request.height, request.width, 3)
    all_frames.flags.writeable = False
    return Footage(all_frames, np.cumsum(lengths) - lengths, np.array(lengths))


def _make_room(needed: int, memory_limit: int) -> bool:
    """Return whether so many bytes fit."""
    spare = memory_limit * _MIB - needed
    if spare < 0:
        return False
    for key in list(_recent):
        if sum(footage.frames.nbytes for footage in list(_recent.values())) <= spare:
            break
        _recent.pop(key, None)
    return True


def _without_color(frame: Array) -> Array:
    return (frame @ _LUMA // 1000).astype(np.uint8)[..., None].repeat(3, axis=2)


def _too_large(request: Request, memory_limit: int) -> ValueError:
    return ValueError(
        f"At {request.height}x{request.width} pixels this footage takes over {memory_limit} MiB. "
        "Use fewer files, or give Background fewer videos or max_frames, a smaller size, or a "
        "higher memory_limit."
    )
