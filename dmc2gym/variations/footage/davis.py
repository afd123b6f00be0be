"""The splits of DAVIS 2017, the videos of the Distracting Control Suite."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

Split: TypeAlias = Literal["train", "val"]

_RESOLUTIONS = ("480p", "Full-Resolution", "1080p")  # of several that are there, the first is read

_TRAIN = """
    bear bmx-bumps boat boxing-fisheye breakdance-flare bus car-turn cat-girl classic-car color-run
    crossing dance-jump dancing disc-jockey dog-agility dog-gooses dogs-scale drift-turn drone
    elephant flamingo hike hockey horsejump-low kid-football kite-walk koala lady-running lindy-hop
    longboard lucia mallard-fly mallard-water miami-surf motocross-bumps motorbike night-race
    paragliding planes-water rallye rhino rollerblade schoolgirls scooter-board scooter-gray sheep
    skate-park snowboard soccerball stroller stunt surf swing tennis tractor-sand train tuk-tuk
    upside-down varanus-cage walking
"""
_VAL = """
    bike-packing blackswan bmx-trees breakdance camel car-roundabout car-shadow cows dance-twirl dog
    dogs-jump drift-chicane drift-straight goat gold-fish horsejump-high india judo kite-surf
    lab-coat libby loading mbike-trick motocross-jump paragliding-launch parkour pigs scooter-black
    shooting soapbox
"""
VIDEOS = {"train": _TRAIN.split(), "val": _VAL.split()}


def frames_folder(folder: Path) -> Path:
    """Where the frames lie, from each folder that a user may call the dataset's."""
    if (folder / "DAVIS" / "JPEGImages").is_dir():
        folder /= "DAVIS"
    if (folder / "JPEGImages").is_dir():
        folder /= "JPEGImages"
    return next(filter(Path.is_dir, (folder / name for name in _RESOLUTIONS)), folder)


def is_among_masks(path: Path) -> bool:
    """The masks are images too, in folders that have the videos' names."""
    return any(
        folder.name.startswith("Annotations") and folder.with_name("JPEGImages").is_dir()
        for folder in (path, *path.parents)
    )


def is_davis(names: Sequence[str]) -> bool:
    """Whether most of these videos are. Other footage may have a "dog" or a "train" too."""
    known = {*VIDEOS["train"], *VIDEOS["val"]}
    return sum(name in known for name in names) > len(names) / 2
