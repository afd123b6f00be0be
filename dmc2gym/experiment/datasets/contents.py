"""The episodes in a dataset's folder, and the checks that they are what was written."""

from pathlib import Path

from dmc2gym.experiment.datasets import entries
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.manifest import FORMAT, Manifest, listed_numbers
from dmc2gym.experiment.datasets.stores import Reader

_EPISODES_NAMED = 8  # in an error


class Contents:
    """Finds the episodes in a folder, and changes nothing there.

    Attributes:
        entries: Those episodes, by their numbers.
    """

    def __init__(self, folder: Path, manifest: Manifest, reader: Reader) -> None:
        self.folder = folder
        self._reader = reader
        self.entries: dict[int, Entry] = {}
        self.manifest = manifest
        for entry in self._reader.find():
            if entry.number in self.entries:
                raise ValueError(
                    f"{self.entries[entry.number].path} and {entry.path} both hold episode "
                    f"{entry.number}. Move the copy out of the folder."
                )
            self.entries[entry.number] = entry

    @property
    def total_steps(self) -> int:
        return sum(entry.length for entry in self.entries.values())

    def check_none_missing(self) -> None:
        missing = sorted(listed_numbers(self.manifest) - self.entries.keys())
        num_written = self.manifest.get("episodes", 0)  # which is all that version 1 knows
        if missing or len(self.entries) < num_written:
            count = len(missing) or num_written - len(self.entries)
            which = f", such as the numbers {missing[:_EPISODES_NAMED]}" if missing else ""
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
        with FORMAT.reading(entry.path):
            return self._reader.read(entry)

    def check(self, episode: Episode) -> None:
        entry = self.entries[episode.number]
        if entry.checksum is not None and entry.checksum != entries.checksum(episode):
            raise ValueError(
                f"Episode {episode.number} in {entry.path} is damaged, or has been changed since "
                "it was written. Use another copy."
            )
