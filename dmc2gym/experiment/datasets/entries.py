"""What is known of a stored episode before it is read."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.engine import memory
from dmc2gym.experiment.datasets import physics
from dmc2gym.experiment.datasets.episodes import Episode

_SURELY_FITS = 64 * 2**20  # bytes. Asking the system takes longer than reading a small episode


class Entry(NamedTuple):
    """Where an episode lies, and how to know it."""

    number: int
    length: int
    checksum: int | None  # None if it was written in version 1
    path: Path
    first_row: int = 0  # in a file that has several episodes
    extras_checksum: int = 0


def checksum(episode: Episode) -> int:
    """A CRC-32 of an episode, but for its extras. It is the same in every storage format."""
    facts = [episode.number, episode.seed, int(episode.terminated), int(episode.diverged)]
    parts = [*arrays.leaves(episode.observations).values(), episode.actions, episode.rewards]
    if episode.action_probabilities is not None:
        is_missing = np.isnan(episode.action_probabilities)  # NaN has many bit patterns
        parts.append(np.where(is_missing, -1.0, episode.action_probabilities))
    if episode.states is not None:
        parts.append(episode.states)

    crc = zlib.crc32(",".join(map(str, facts)).encode())
    crc = zlib.crc32(physics.to_json(episode.reset_values).encode(), crc)
    for part in parts:
        crc = zlib.crc32(np.ascontiguousarray(part).data, crc)
    return crc


def extras_checksum(episode: Episode) -> int:
    """The same of its unclipped actions and infos, which a reader may pass over. 0 for none."""
    crc = 0
    for part in (episode.unclipped_actions, *episode.infos.values()):
        if part is not None:
            crc = zlib.crc32(np.ascontiguousarray(part).data, crc)
    return crc


def check_fits(path: Path, size: int) -> None:
    """Refuse to unpack an episode of `size` bytes that the memory can't hold."""
    if size > _SURELY_FITS:
        memory.require(size, f"An episode in {path}", "Read it on a larger machine.")


def foreign(path: Path) -> ValueError:
    """The error for a file that doesn't match the manifest of its folder."""
    return ValueError(
        f"{path} is from another dataset, or it or the manifest has been changed. Put the original "
        "back, or move it out."
    )
