"""Minari's Arrow storage, which has a folder for each episode.

Each is written under a scratch name and then renamed, so a killed process leaves no half episode.

Minari's *id* of an episode counts them in the order they ended. Our *number* counts them in the
order they began.
"""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path

from gymnasium.envs.registration import EnvSpec

from dmc2gym.common import extras, files
from dmc2gym.engine.spec import env_spec
from dmc2gym.experiment.datasets import entries, minari_table
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import FORMAT, Manifest, fingerprint
from dmc2gym.experiment.seeds import EpisodeSeeds

with extras.needs("minari", "A Minari dataset"):
    import minari
    import PIL  # noqa: F401 - Minari's Arrow storage imports it
    from minari import namespace as namespaces
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.dataset.minari_storage import METADATA_FILE_NAME, MinariStorage
    from minari.storage.datasets_root_dir import get_dataset_path

_DATA_FOLDER = "data"
_TABLE_FILE = "part-0.arrow"
# Our keys in an episode's metadata. Version 1 has only the first.
_NUMBER_KEY = "dmc2gym_episode"
_CHECKSUM_KEY = "dmc2gym_checksum"
_FINGERPRINT_KEY = "dmc2gym_dataset"
_EXTRAS_KEY = "dmc2gym_extras_checksum"  # optional


class MinariStore:
    """A `Store` that `minari.load_dataset` can open."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder = folder
        self._data_folder = folder / _DATA_FOLDER
        self._manifest = manifest
        self._fingerprint = fingerprint(manifest)
        self._began_in_version_1 = manifest["id"] is None
        self._may_need_migrating = self._began_in_version_1
        self._total_episodes = 0
        self._total_steps = 0
        self._bytes_on_disk = 0

    @staticmethod
    def check_folder(folder: Path) -> None:
        try:
            parse_dataset_id(folder.name)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Minari can't open a dataset named {folder.name!r}. Name the folder with letters, "
                "digits, hyphens and a version, such as 'walker-random-v0'."
            ) from error
        # One id that Minari can't read fails its listing of all datasets.
        namespace = _dataset_id(folder).rpartition("/")[0]
        is_readable = namespaces.NAMESPACE_REGEX.fullmatch(namespace)
        if namespace and (not is_readable or _DATA_FOLDER in namespace.split("/")):
            raise ValueError(
                f"Minari can't list a dataset in the namespace {namespace!r}. Name the folders "
                f"below {get_dataset_path()} with two or more letters, digits, hyphens or "
                f"underscores, and none of them {_DATA_FOLDER!r}."
            )

    @staticmethod
    def episode_paths(folder: Path) -> Iterator[Path]:
        return folder.glob(_DATA_FOLDER)

    def find(self) -> list[Entry]:
        ids = [int(path.name) for path in self._data_folder.glob("*") if path.name.isdecimal()]
        return [self._take_note_of(episode_id) for episode_id in range(max(ids, default=-1) + 1)]

    def prepare_to_write(self, layout: Layout, home: Path) -> None:
        files.prepare_folder(self._data_folder, "a dataset")
        files.remove_scratch(self._data_folder)
        path = self._data_folder / METADATA_FILE_NAME
        if path.exists():  # it may have the user's own entries, such as an author
            with FORMAT.reading(path):
                self._metadata = dict(json.loads(path.read_bytes()))
        else:
            self._metadata = self._describe(layout)
        self._metadata["dataset_id"] = _dataset_id(home)
        self._write_metadata()  # a killed writer may have left the totals behind the episodes
        namespace = _dataset_id(home).rpartition("/")[0]
        if namespace and namespace not in namespaces.list_local_namespaces():
            with contextlib.suppress(ValueError):  # another run has just made it
                namespaces.create_namespace(namespace)

    def write(self, episodes: list[Episode]) -> list[Entry]:
        with files.saving(self._data_folder, "episodes"):
            if self._may_need_migrating:
                self._migrate()
            written = [self._write_episode(episode) for episode in episodes]
            files.sync_folder(self._data_folder)
        self._write_metadata()
        return written

    def read(self, entry: Entry) -> Episode:
        metadata = json.loads(entry.path.with_name(METADATA_FILE_NAME).read_bytes())
        if not self._is_of_this_dataset(metadata):
            raise entries.foreign(entry.path)  # the dataset has been overwritten meanwhile
        steps = minari_table.read(entry.path, entry.length, self._manifest["observations"])
        return Episode(
            number=entry.number,
            seed=metadata["seed"],
            diverged=metadata["diverged"],
            **steps._asdict(),
        )

    def _migrate(self) -> None:
        """Store version 1's probabilities as today's, since Minari can't read a mix of the two.

        No value changes. All new files are whole before the first is put in its place, and a run
        that is killed among those renames is finished by the next.
        """
        staged = {}
        try:
            for episode_id in range(self._total_episodes):
                entry = self._entry_of(episode_id)
                with FORMAT.reading(entry.path):
                    is_old = minari_table.has_bare_probabilities(entry.path)
                    episode = self.read(entry) if is_old else None
                if episode is not None:
                    staged[entry.path] = files.scratch_path(self._data_folder)
                    minari_table.write(staged[entry.path], episode)
            for path, new_file in staged.items():
                self._bytes_on_disk += new_file.stat().st_size - path.stat().st_size
                new_file.replace(path)
                files.sync_folder(path.parent)
        finally:
            files.remove_scratch(self._data_folder)
        self._may_need_migrating = False

    def _write_episode(self, episode: Episode) -> Entry:
        episode_id = self._total_episodes
        metadata = {
            "id": episode_id,
            "total_steps": len(episode),
            "seed": episode.seed,
            "diverged": episode.diverged,
            _NUMBER_KEY: episode.number,
            _CHECKSUM_KEY: entries.checksum(episode),
            _EXTRAS_KEY: entries.extras_checksum(episode),
            _FINGERPRINT_KEY: self._fingerprint,
        }
        scratch = files.scratch_path(self._folder)
        scratch.mkdir()
        minari_table.write(scratch / _TABLE_FILE, episode)
        with files.creating(scratch / METADATA_FILE_NAME) as file:
            file.write(json.dumps(metadata).encode())
        files.sync_folder(scratch)
        scratch.rename(self._data_folder / str(episode_id))
        return self._take_note_of(episode_id)

    def _take_note_of(self, episode_id: int) -> Entry:
        """Count an episode that is on the disk."""
        entry = self._entry_of(episode_id)
        self._total_episodes += 1
        self._total_steps += entry.length
        self._bytes_on_disk += entry.path.stat().st_size
        return entry

    def _entry_of(self, episode_id: int) -> Entry:
        folder = self._data_folder / str(episode_id)
        table_path = folder / _TABLE_FILE
        if not table_path.is_file():
            raise ValueError(f"{table_path} is missing. Put it back, or use another copy.")
        with FORMAT.reading(folder / METADATA_FILE_NAME):
            metadata = json.loads((folder / METADATA_FILE_NAME).read_bytes())
            is_of_version_1 = _FINGERPRINT_KEY not in metadata
            checksum = None if is_of_version_1 else metadata[_CHECKSUM_KEY]
            entry = Entry(metadata[_NUMBER_KEY], metadata["total_steps"], checksum, table_path)
            entry = entry._replace(extras_checksum=metadata.get(_EXTRAS_KEY, 0))
            is_in_its_place = metadata["id"] == episode_id and self._is_of_this_dataset(metadata)
        if not is_in_its_place:
            raise entries.foreign(folder)
        return entry

    def _is_of_this_dataset(self, metadata: dict[str, int]) -> bool:
        if _FINGERPRINT_KEY in metadata or not self._began_in_version_1:
            return metadata.get(_FINGERPRINT_KEY) == self._fingerprint
        return metadata["seed"] == EpisodeSeeds(self._manifest["seed"])[metadata[_NUMBER_KEY]]

    def _describe(self, layout: Layout) -> dict[str, object]:
        """Minari describes the env and its spaces in an empty dataset, and we copy that."""
        empty = MinariStorage.new(
            files.scratch_path(self._data_folder),
            layout.observation_space,
            layout.action_space,
            _spec_for_minari(layout),
            data_format="arrow",
            jpeg_encoding=False,  # JPEG would change the pixels
        )
        described = MinariStorage.read_raw_metadata(empty.data_path)
        files.remove_scratch(self._data_folder)
        return described | {
            "minari_version": minari.__version__,
            "algorithm_name": self._manifest["policy"],
        }

    def _write_metadata(self) -> None:
        totals = {
            "total_episodes": self._total_episodes,
            "total_steps": self._total_steps,
            "dataset_size": round(self._bytes_on_disk / 1e6, 1),  # in MB
        }
        with files.replacing(self._data_folder / METADATA_FILE_NAME, "dataset") as file:
            file.write(json.dumps(self._metadata | totals).encode())


def _dataset_id(folder: Path) -> str:
    """Minari knows a dataset by its place under its root folder."""
    root = get_dataset_path().resolve()
    folder = folder.resolve()
    return folder.relative_to(root).as_posix() if root in folder.parents else folder.name


def _spec_for_minari(layout: Layout) -> EnvSpec:
    """The env that `recover_environment` makes."""
    config = layout.config
    # Minari combines datasets whose specs differ in `max_episode_steps` alone. So the limit is left
    # to that, unless the last step is a short one, which only the env itself can take.
    if config.episode_length == layout.max_steps * config.frame_skip:
        config = dataclasses.replace(config, episode_length=None)
    spec = env_spec(config, layout.max_steps)
    if config.variations:  # Minari stores the spec as JSON
        spec.kwargs["variations"] = config.options()["variations"]
    return spec
