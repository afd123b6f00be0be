"""One episode as ExORL, URLB, DrQ-v2, DreamerV2 and V-D4RL store it: an .npz file.

Its arrays have a row for each observation. A row holds the action and the reward that led to its
observation, so those of the first row mean nothing.
"""

import io
import math
import zipfile
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets import entries
from dmc2gym.experiment.datasets.manifest import FORMAT

MAX_STEPS = 1_000_000
MAX_BYTES = 2 * 2**30  # unpacked

_MAX_HEADER_BYTES = 16_384  # NumPy allows less, but reads a header whole before it refuses
_OBSERVATION_KEYS = ("observation", "image")
_NEEDED_KEYS = ("action", "reward")
_OPTIONAL_KEYS = ("physics", "discount", "is_first", "is_last", "is_terminal")


class Header(NamedTuple):
    """What a file says of one array, before that is unpacked."""

    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]


class EpisodeFile:
    """Reads only the headers at first, since a small file may unpack to any size.

    Attributes:
        headers: Of the numeric arrays that have a row for each observation.
        observation_key: The name of the array of observations.
        steps: One fewer than the rows.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with FORMAT.reading(path), zipfile.ZipFile(path) as archive:
            found = {}
            for name in archive.namelist():
                if name.endswith(".npy"):
                    with archive.open(name) as member:
                        found[name.removesuffix(".npy")] = _read_header(
                            io.BytesIO(member.read(_MAX_HEADER_BYTES))
                        )

        self.observation_key = next(
            (key for key in _OBSERVATION_KEYS if key in found), "observation"
        )
        if missing := [key for key in (self.observation_key, *_NEEDED_KEYS) if key not in found]:
            raise ValueError(
                f"{path} has no {', '.join(missing)}, which the episodes of ExORL, DrQ-v2 and "
                "V-D4RL have. Give their folder."
            )
        rows = found[self.observation_key].shape[:1]
        self.headers = {
            key: header
            for key, header in found.items()
            if header.shape[:1] == rows and header.dtype.kind in "biuf" and all(header.shape)
        }
        for key in (self.observation_key, *_NEEDED_KEYS, *_OPTIONAL_KEYS):
            if key in found and (key not in self.headers or not rows):
                raise ValueError(
                    f"The {key} in {path} is not an array of numbers with a row for each "
                    f"observation: it has shape {found[key].shape} and type {found[key].dtype}."
                )
        self.steps = rows[0] - 1
        self._check_size()

    @property
    def info_keys(self) -> list[str]:
        """The further arrays, such as URLB's "skill"."""
        known = {self.observation_key, *_NEEDED_KEYS, *_OPTIONAL_KEYS}
        return sorted(self.headers.keys() - known)

    def row_shape(self, key: str) -> tuple[int, ...]:
        return self.headers[key].shape[1:]

    def read(self) -> dict[str, Array]:
        with FORMAT.reading(self.path), np.load(self.path, allow_pickle=False) as file:
            return {key: file[key] for key in self.headers}

    def _check_size(self) -> None:
        size = sum(math.prod(shape) * dtype.itemsize for shape, dtype in self.headers.values())
        if not 1 <= self.steps <= MAX_STEPS or size > MAX_BYTES:
            raise ValueError(
                f"{self.path} has {self.steps} steps in {size / 2**30:.1f} GiB. An episode may "
                f"have from 1 to {MAX_STEPS} steps, in {MAX_BYTES // 2**30} GiB. Move it out."
            )
        entries.check_fits(self.path, size)


def _read_header(member: IO[bytes]) -> Header:
    npy = np.lib.format
    is_version_1 = npy.read_magic(member) == (1, 0)
    read = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read(member)
    return Header(shape, dtype)
