"""The episodes in a dataset's folder, and the checks that they are what was written."""

import bisect
import copy
import itertools
from collections.abc import Iterable
from pathlib import Path

from typing_extensions import Self

from dmc2gym.experiment.datasets import entries
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.manifest import FORMAT, Manifest, observation_bytes, with_numbers
from dmc2gym.experiment.datasets.stores import Reader

_EPISODES_NAMED = 8  # in an error


class Contents:
    """Finds the episodes in a folder, and changes nothing there.

    Attributes:
        entries: Those episodes, by their numbers, in the order in which a `Dataset` gives them.
    """

    def __init__(self, folder: Path, manifest: Manifest, reader: Reader) -> None:
        self.folder = folder
        self._reader = reader
        self.entries: dict[int, Entry] = {}
        self.manifest = manifest
        for entry in sorted(self._reader.find(), key=lambda entry: entry.number):
            if entry.number in self.entries:
                raise ValueError(
                    f"{self.entries[entry.number].path} and {entry.path} both hold episode "
                    f"{entry.number}. Move the copy out of the folder."
                )
            self.entries[entry.number] = entry

    @property
    def total_steps(self) -> int:
        return sum(entry.length for entry in self.entries.values())

    def only(self, numbers: Iterable[int]) -> Self:
        """The same folder, as if it held these episodes alone."""
        part = copy.copy(self)
        part.entries = {number: self.entries[number] for number in numbers}
        part.manifest = with_numbers(self.manifest, [])  # the summary is of all episodes
        return part

    def check_none_missing(self) -> None:
        listed = [range(start, stop) for start, stop in self.manifest["numbers"]]
        found = sorted(self.entries)
        count = 0
        for numbers in listed:  # which are counted, since a damaged range may be of any size
            num_found = bisect.bisect_left(found, numbers.stop)
            num_found -= bisect.bisect_left(found, numbers.start)
            count += numbers.stop - numbers.start - num_found
        num_written = self.manifest.get("episodes", 0)  # which is all that version 1 knows
        count = count or num_written - len(found)
        if count > 0:
            missing = (each for each in itertools.chain(*listed) if each not in self.entries)
            named = list(itertools.islice(missing, _EPISODES_NAMED))
            which = f", such as the numbers {named}" if named else ""
            raise ValueError(
                f"{self.folder} lacks {count} of the episodes that were written to it{which}. Put "
                "their files back, or collect them again."
            )

    def read(self, number: int) -> Episode:
        """One episode, exactly as it was written. Its arrays may be read-only."""
        episode = self.read_unchecked(number)
        self.check(episode)
        return episode

    def read_unchecked(self, number: int) -> Episode:
        entry = self.entries[number]
        entries.check_fits(entry.path, entry.length * observation_bytes(self.manifest))
        with FORMAT.reading(entry.path):
            return self._reader.read(entry)

    def is_as_written(self, episode: Episode) -> bool:
        """As far as is known: version 1 has no checksums."""
        entry = self.entries[episode.number]
        if entry.checksum is None:
            return True
        found = (entries.checksum(episode), entries.extras_checksum(episode))
        return found == (entry.checksum, entry.extras_checksum)

    def check(self, episode: Episode) -> None:
        entry = self.entries[episode.number]
        if not self.is_as_written(episode):
            raise ValueError(
                f"Episode {episode.number} in {entry.path} is damaged, or has been changed since "
                "it was written. Use another copy."
            )
