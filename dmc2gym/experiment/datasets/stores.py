"""What a dataset asks of its storage format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from dmc2gym.common import checks
from dmc2gym.experiment.datasets.episodes import Episode, Layout
from dmc2gym.experiment.datasets.manifest import Manifest

FORMATS = ("parquet", "minari")


class Store(Protocol):
    lengths: dict[int, int]  # of the stored episodes, by number

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        """Find the episodes that are there. Nothing is changed."""

    @staticmethod
    def check_place(folder: Path) -> None:
        """Refuse a folder that this format can't use."""

    @staticmethod
    def contents(folder: Path) -> Iterator[Path]:
        """The files and folders that hold episodes."""

    def prepare(self, layout: Layout) -> None:
        """Get ready to write, and mend what a killed writer left undone."""

    def write(self, episodes: list[Episode]) -> None:
        """Add episodes. Whenever the process dies, each is there whole or not at all."""

    def read(self, number: int) -> Episode: ...


def kind(storage: object) -> type[Store]:
    """Imported on demand, since each needs an extra."""
    if checks.choice("format", storage, FORMATS) == "minari":
        from dmc2gym.experiment.datasets.minari_store import MinariStore

        return MinariStore
    from dmc2gym.experiment.datasets.parquet_store import ParquetStore

    return ParquetStore
