"""The options that DMControl-GB's and DBC's forks added to `dmc2gym.make`, as variations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, get_args

from numpy.typing import ArrayLike

from dmc2gym.common import checks
from dmc2gym.common.files import PathLike
from dmc2gym.variations import benchmarks
from dmc2gym.variations.background import Background
from dmc2gym.variations.palette import Palette
from dmc2gym.variations.variation import Variation

ImgSource: TypeAlias = Literal["color", "noise", "images", "video"]

# DMControl-GB's number of videos at each intensity. None is all.
_NUM_VIDEOS = {0.025: 2, 0.05: 2, 0.1: 4, 0.15: 6, 0.2: 8, 0.3: None, 0.4: None, 0.5: None}
_DISTRACTION_PERIOD = 2  # its copy of the Distracting Control Suite moves at every second step

# DBC replaces what is blue. So it made some floors grey, and else the decoration orange.
_GREY_FLOOR_DOMAINS = ("cheetah", "hopper", "stacker", "walker")
_GREY_FLOOR = {"grid_rgb1": (0.1,) * 3, "grid_rgb2": (0.2,) * 3, "grid_markrgb": (0.1,) * 3}
_ORANGE_DECORATION = {"decoration_rgb": (0.7, 0.5, 0.3)}


class ForkOptions(TypedDict, total=False):
    """DMControl-GB's four, and DBC's three."""

    is_distracting_cs: bool | None
    distracting_cs_intensity: float | None
    background_dataset_paths: Sequence[PathLike] | PathLike | None
    setting_kwargs: Mapping[str, ArrayLike] | None
    resource_files: PathLike | None
    img_source: ImgSource | None
    total_frames: int | None


def variations_of(options: ForkOptions, domain_name: str) -> list[Variation]:
    """As in the forks, an option that is switched off leaves its companions unread."""
    variations: list[Variation] = []
    if settings := options.get("setting_kwargs"):
        variations.append(Palette(settings=settings))
    if checks.flag("is_distracting_cs", options.get("is_distracting_cs") or False):
        variations += _distracting_cs(options, domain_name)
    if options.get("img_source") is not None:
        variations += _dbc(options, domain_name)
    return variations


def _distracting_cs(options: ForkOptions, domain_name: str) -> list[Variation]:
    intensity = options.get("distracting_cs_intensity")
    if intensity is None or intensity not in _NUM_VIDEOS:
        raise ValueError(
            f"distracting_cs_intensity must be one of {', '.join(map(str, _NUM_VIDEOS))}, got "
            f"{intensity!r}. For another, give Background, Camera and Colors as variations."
        )
    paths = options.get("background_dataset_paths")
    first = paths
    if isinstance(paths, list | tuple) and paths:  # the fork lists a place for each machine
        first = next((path for path in paths if Path(path).expanduser().exists()), paths[0])
    source = benchmarks.real_footage(
        "is_distracting_cs=True", first or None, "DAVIS 2017", "background_dataset_paths"
    )
    return benchmarks.distractions(
        domain_name, source, intensity, _NUM_VIDEOS[intensity], True, _DISTRACTION_PERIOD
    )


def _dbc(options: ForkOptions, domain_name: str) -> list[Variation]:
    kind = checks.choice("img_source", options["img_source"], get_args(ImgSource))
    has_files = kind in ("images", "video")
    source: benchmarks.Source = kind
    max_frames = None
    if has_files:
        source = benchmarks.real_footage(
            f"img_source={kind!r}", options.get("resource_files"), "DBC's files", "resource_files"
        )
        max_frames = checks.integer("total_frames", options.get("total_frames") or 0, 0) or None

    keeps_floor = domain_name in _GREY_FLOOR_DOMAINS
    background = Background(
        source,
        dynamic=kind in ("noise", "video"),
        place="screen",
        floor=keeps_floor,
        play="joined",
        period=None,
        max_frames=max_frames,
        gray=has_files,
    )
    return [Palette(settings=_GREY_FLOOR if keeps_floor else _ORANGE_DECORATION), background]
