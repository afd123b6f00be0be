"""The published benchmarks, as lists of variations."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from dmc2gym.common.files import PathLike
from dmc2gym.variations.background import Background
from dmc2gym.variations.camera import Camera
from dmc2gym.variations.colors import Colors
from dmc2gym.variations.footage import generated
from dmc2gym.variations.palette import Palette
from dmc2gym.variations.variation import Variation

Source: TypeAlias = PathLike | Sequence[PathLike]

# DMControl-GB: the deviation of each channel, and the floor's opacity.
_COLOR_DEVIATIONS = {"color_easy": 0.1, "color_hard": 0.2}
_VIDEO_FLOORS = {"video_easy": 1.0, "video_hard": 0.0}
# The Distracting Control Suite: the scale, and the number of videos.
_DIFFICULTIES = {
    "distracting_easy": (0.1, 4),
    "distracting_medium": (0.2, 8),
    "distracting_hard": (0.3, None),
}
_DISTRACTING_FLOORS = {
    **dict.fromkeys(("ball_in_cup", "cartpole", "finger"), 0.3),
    # Of the domains that are seen from above, it has only reacher.
    **dict.fromkeys(("reacher", "fish", "point_mass", "swimmer"), 0.0),
}

NAMES = (
    *_COLOR_DEVIATIONS,
    *_VIDEO_FLOORS,
    *_DIFFICULTIES,
    *(f"{name}_dynamic" for name in _DIFFICULTIES),
)


def variations_of(name: str, domain_name: str, backgrounds: Source | None) -> list[Variation]:
    """`name` is one of `NAMES`."""
    if name in _COLOR_DEVIATIONS:
        return [Palette(_COLOR_DEVIATIONS[name])]
    if name in _VIDEO_FLOORS:
        source = real_footage(f"variations={name!r}", backgrounds, "DMControl-GB's mp4 files")
        # DMControl-GB's data folder has a folder for each of the two.
        if not isinstance(source, Sequence) or isinstance(source, str):
            own_folder = Path(source).expanduser() / name
            source = own_folder if own_folder.is_dir() else source
        floor = _VIDEO_FLOORS[name]
        return [
            Background(source, dynamic=True, place="screen", floor=floor, play="loop", period=None)
        ]

    source = real_footage(f"variations={name!r}", backgrounds, "DAVIS 2017")
    scale, num_videos = _DIFFICULTIES[name.removesuffix("_dynamic")]
    return distractions(domain_name, source, scale, num_videos, name.endswith("_dynamic"))


def distractions(
    domain_name: str,
    source: Source,
    scale: float,
    num_videos: int | None,
    dynamic: bool,
    period: int = 1,
) -> list[Variation]:
    """The three of the Distracting Control Suite."""
    floor = _DISTRACTING_FLOORS.get(domain_name, 1.0)
    return [
        Background(
            source, dynamic=dynamic, period=period, floor=floor, split="train", videos=num_videos
        ),
        Camera(scale, dynamic=dynamic, period=period),
        Colors(scale, dynamic=dynamic, period=period),
    ]


def real_footage(
    request: str, source: Source | None, original: str, option: str = "backgrounds"
) -> Source:
    """Refuse a benchmark without files to show."""
    if source is None or source == []:
        raise ValueError(
            f"{request} needs footage, and dmc2gym ships none. Give the folder of {original}, or "
            f"of your own videos, as {option}."
        )
    if generated.is_kind(source):
        raise ValueError(
            f"{request} is a benchmark on real footage, and {source!r} is generated. Give the "
            f"folder of {original} as {option}, or use variations=Background({source!r})."
        )
    if not isinstance(source, str | os.PathLike | list | tuple):
        raise TypeError(f"{option} must be a path, a glob or a list of those, got {source!r}.")
    return source
