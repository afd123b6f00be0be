"""What a dataset asks of its storage format, and which class does that for each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, get_args

from dmc2gym.common import checks
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import Manifest

DatasetFormat: TypeAlias = Literal["parquet", "minari"]
FORMATS: tuple[str, ...] = get_args(DatasetFormat)


class Reader(Protocol):
    """The files of the episodes in one dataset's folder."""

    def find(self) -> list[Entry]:
        """The episodes that are there. A file that is not this dataset's raises `ValueError`."""

    def read(self, entry: Entry) -> Episode:
        """The episode as its file has it now. Its arrays may be read-only."""


class Store(Reader, Protocol):
    """The same for a format that can be written."""

    def __init__(self, folder: Path, manifest: Manifest) -> None: ...

    @staticmethod
    def check_folder(folder: Path) -> None:
        """Refuse a folder that this format can't use."""

    @staticmethod
    def episode_paths(folder: Path) -> Iterator[Path]:
        """The files and folders that hold episodes. Overwriting a dataset deletes these."""

    def prepare_to_write(self, layout: Layout, home: Path) -> None:
        """After `find`, get ready for `write`, and fix what a killed writer left undone.

        `home` is where the dataset will lie, which isn't its folder while it replaces another.
        """

    def write(self, episodes: list[Episode]) -> list[Entry]:
        """Put episodes on the disk. If the process dies, each is there whole or not at all."""


def store_class(storage: str) -> type[Store]:
    """The store of a format. Each is imported on use, since each needs an extra."""
    if checks.choice("format", storage, FORMATS) == "minari":
        from dmc2gym.experiment.datasets.minari_store import MinariStore

        return MinariStore
    from dmc2gym.experiment.datasets.parquet_store import ParquetStore

    return ParquetStore
