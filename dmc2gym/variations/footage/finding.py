"""Finding the videos in the files and folders that a user names."""

import itertools
import re
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from dmc2gym.common import errors
from dmc2gym.common.files import PathLike
from dmc2gym.variations.footage import davis
from dmc2gym.variations.footage.videos import File, FrameFiles, VideoFile

Found: TypeAlias = VideoFile | FrameFiles

_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".gif")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_HIDDEN = (".", "__MACOSX", "@eaDir")  # what systems and archives leave beside a user's files


def absolute(path: PathLike) -> str:
    return str(Path(path).expanduser().absolute())


def find(
    source: str | Sequence[str], split: str | None, wanted: int | Sequence[str] | None
) -> list[Found]:
    """The videos at `source` in order of name, as `Background`'s arguments select them."""
    sources = [source] if isinstance(source, str) else source
    videos = [video for each in sources for video in _videos_at(each)]
    if split is not None:
        videos = _in_split(videos, split, wanted, source)
    if wanted is None:
        return videos
    if isinstance(wanted, int):
        if len(videos) < wanted:
            raise ValueError(
                f"{wanted} videos were asked for, but {source} has only {len(videos)}. Add some, "
                "or give Background a smaller number as videos."
            )
        return videos[:wanted]

    by_name = {video.name: video for video in videos}
    for name in wanted:
        if name not in by_name:
            raise ValueError(f"At {source}: {errors.unknown_name('video', name, by_name)}")
    return [by_name[name] for name in wanted]


def checksum(videos: Sequence[Found]) -> int:
    """Of their files' contents and order, but not of their names."""
    of_files = [[file.checksum() for file in video.files] for video in videos]
    return zlib.crc32(repr(of_files).encode())


def _videos_at(source: str) -> list[Found]:
    path = Path(source)
    paths = [path] if path.exists() else _matches(path)
    if not paths:
        raise FileNotFoundError(
            f"There is no footage at {source}. Give a video, a folder of videos or frames, or a "
            "glob that matches some. If a dataset has stored this path, put or link its footage "
            "there."
        )
    videos = _videos_among([path for path in paths if not davis.is_among_masks(path)], set())
    if not videos:
        raise ValueError(
            f"{source} holds no footage. It needs videos ({', '.join(_VIDEO_SUFFIXES)}), frames "
            f"({', '.join(_IMAGE_SUFFIXES)}), or folders of those. DAVIS's masks don't count."
        )
    return list(dict.fromkeys(videos))  # a glob may match both a folder and what is in it


def _matches(pattern: Path) -> list[Path]:
    """The part of it that exists is no pattern, even if a folder has brackets in its name."""
    root = next(filter(Path.exists, pattern.parents), Path())
    found = root.glob(str(pattern.relative_to(root)))
    return _visible(
        path
        for path in found
        if not any(part.startswith(_HIDDEN) for part in path.relative_to(root).parts)
    )


def _videos_among(paths: list[Path], ancestors: set[Path]) -> list[Found]:
    """A link back to one of `ancestors`, the folders that are being read, is not followed."""
    videos: list[Found] = []
    images = []
    for path in paths:
        if path.is_dir():
            folder = davis.frames_folder(path)
            if folder.resolve() not in ancestors:
                videos += _videos_among(_visible(folder.iterdir()), ancestors | {folder.resolve()})
        elif path.suffix.lower() in _VIDEO_SUFFIXES:
            videos.append(VideoFile(path.stem, (File.at(path),)))
        elif path.suffix.lower() in _IMAGE_SUFFIXES:
            images.append(path)
    if videos:  # images beside videos are their thumbnails or covers
        if len(images) > len(videos) + 1:
            raise ValueError(
                f"{images[0].parent} has {len(images)} images beside videos or folders of frames. "
                "Move them into a folder of their own, or choose with a glob."
            )
        return videos
    by_folder = itertools.groupby(images, key=lambda image: image.parent)
    return [FrameFiles(folder.name, tuple(map(File.at, frames))) for folder, frames in by_folder]


def _visible(paths: Iterable[Path]) -> list[Path]:
    """In natural order, in which "video2" comes before "video10"."""

    def natural(path: Path) -> tuple[list[str], str]:
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]
        return padded, str(path)

    return sorted((path for path in paths if not path.name.startswith(_HIDDEN)), key=natural)


def _in_split(
    videos: list[Found], split: str, wanted: int | Sequence[str] | None, source: object
) -> list[Found]:
    names = [video.name for video in videos]
    if split == "train" and not davis.is_davis(names):
        return videos
    kept = [video for video in videos if video.name in davis.VIDEOS[split]]
    if not kept:
        raise ValueError(
            f"{source} has none of the {split} videos of DAVIS 2017. Leave split out. If it is "
            "other footage, which a benchmark took for DAVIS by its videos' names, rename those."
        )
    expected = davis.VIDEOS[split][: wanted if isinstance(wanted, int) else None]
    missing = [name for name in expected if name not in names]
    if missing and isinstance(wanted, int | None):
        raise ValueError(
            f"{source} lacks {len(missing)} of the {split} videos of DAVIS 2017, such as "
            f"{missing[0]!r}, so results wouldn't compare with published ones. Use the whole "
            "TrainVal download, or give Background these videos without a split."
        )
    return kept
