"""Minari's Arrow storage, which has a folder for each episode.

Minari writes in place, so a killed process would leave half an episode. Here it writes into a
scratch folder, and each episode is then moved over whole.

Minari's *id* of an episode counts them in the order they ended. Our *number* counts them in the
order they began.
"""

import functools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dmc2gym.common import arrays, extras, files
from dmc2gym.engine.spec import env_spec
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import FORMAT, Manifest

with extras.needs("minari", "A Minari dataset"):
    import minari
    import PIL  # noqa: F401 - Minari's Arrow storage imports these two
    import pyarrow  # noqa: F401
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.dataset.minari_storage import METADATA_FILE_NAME, MinariStorage
    from minari.storage.datasets_root_dir import get_dataset_path

_DATA_FOLDER = "data"
_NUMBER_KEY = "dmc2gym_episode"  # in an episode's metadata
_PROBABILITY_KEY = "action_probability"  # in its infos


class MinariStore:
    """A `Store` that `minari.load_dataset` can open."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.lengths: dict[int, int] = {}
        self._folder = folder
        self._data_folder = folder / _DATA_FOLDER
        self._scratch_folder = files.scratch_path(folder)
        self._manifest = manifest
        self._id_by_number: dict[int, int] = {}
        self._bytes_on_disk = 0
        while self._episode_folder(self._next_id).is_dir():
            self._index_episode(self._next_id)

    @staticmethod
    def check_folder(folder: Path) -> None:
        try:
            parse_dataset_id(folder.name)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Minari can't open a dataset named {folder.name!r}. Name the folder with letters, "
                "digits, hyphens and a version, such as 'walker-random-v0'."
            ) from error

    @staticmethod
    def episode_paths(folder: Path) -> Iterator[Path]:
        return folder.glob(_DATA_FOLDER)

    def prepare_to_write(self, layout: Layout) -> None:
        self._layout = layout
        # Minari describes the env and its spaces in an empty dataset, and we copy that.
        empty = self._new_scratch_storage()
        self._metadata = MinariStorage.read_raw_metadata(empty.data_path) | {
            "dataset_id": self._dataset_id(),
            "minari_version": minari.__version__,
            "algorithm_name": self._manifest["policy"],
        }
        self._data_folder.mkdir(exist_ok=True)
        files.remove_scratch(self._data_folder)
        shutil.rmtree(self._scratch_folder)
        self._write_metadata()  # a killed writer may have left the totals behind the episodes

    def write(self, episodes: list[Episode]) -> None:
        ids = range(self._next_id, self._next_id + len(episodes))
        scratch = self._new_scratch_storage()
        scratch.update_episodes(map(_to_minari, ids, episodes))
        our_metadata = [
            {_NUMBER_KEY: episode.number, "diverged": episode.diverged} for episode in episodes
        ]
        scratch.update_episode_metadata(our_metadata, ids)

        for episode_id in ids:
            (self._scratch_folder / str(episode_id)).rename(self._episode_folder(episode_id))
            self._index_episode(episode_id)
        shutil.rmtree(self._scratch_folder)
        self._write_metadata()

    def read(self, number: int) -> Episode:
        episode_id = self._id_by_number[number]
        (stored,) = self._storage.get_episodes([episode_id])
        (metadata,) = self._storage.get_episode_metadata([episode_id])
        leaves = arrays.leaves(stored["observations"])
        leaves_in_env_order = {key: leaves[key] for key in self._manifest["observations"]}
        probabilities = stored["infos"].get(_PROBABILITY_KEY)
        return Episode(
            number=number,
            seed=metadata["seed"],
            observations=arrays.from_leaves(leaves_in_env_order),
            actions=stored["actions"],
            rewards=stored["rewards"],
            terminated=bool(stored["terminations"][-1]),
            diverged=metadata["diverged"],
            action_probabilities=None if probabilities is None else probabilities[1:],
        )

    @functools.cached_property
    def _storage(self) -> MinariStorage:
        return MinariStorage.read(self._data_folder)

    @property
    def _next_id(self) -> int:
        return len(self._id_by_number)

    def _episode_folder(self, episode_id: int) -> Path:
        return self._data_folder / str(episode_id)

    def _dataset_id(self) -> str:
        """Minari knows a dataset by its place under its root folder."""
        root = get_dataset_path().resolve()
        folder = self._folder.resolve()
        return folder.relative_to(root).as_posix() if root in folder.parents else folder.name

    def _index_episode(self, episode_id: int) -> None:
        """Take note of an episode that is on disk."""
        folder = self._episode_folder(episode_id)
        try:
            metadata = json.loads((folder / METADATA_FILE_NAME).read_text())
            number = metadata[_NUMBER_KEY]
            length = metadata["total_steps"]
        except (KeyError, OSError, ValueError) as error:
            raise FORMAT.damaged(folder) from error
        self.lengths[number] = length
        self._id_by_number[number] = episode_id
        self._bytes_on_disk += sum(path.stat().st_size for path in folder.iterdir())

    def _new_scratch_storage(self) -> MinariStorage:
        layout = self._layout
        shutil.rmtree(self._scratch_folder, ignore_errors=True)
        return MinariStorage.new(
            self._scratch_folder,
            layout.observation_space,
            layout.action_space,
            env_spec(layout.config, layout.max_steps),
            data_format="arrow",
            jpeg_encoding=False,  # JPEG would change the pixels
        )

    def _write_metadata(self) -> None:
        totals = {
            "total_episodes": len(self.lengths),
            "total_steps": sum(self.lengths.values()),
            "dataset_size": round(self._bytes_on_disk / 1e6, 1),  # in MB
        }
        with files.replacing(self._data_folder / METADATA_FILE_NAME, "dataset") as file:
            file.write(json.dumps(self._metadata | totals).encode())


def _to_minari(episode_id: int, episode: Episode) -> EpisodeBuffer:
    is_last = np.arange(len(episode)) == len(episode) - 1
    infos = None
    if episode.action_probabilities is not None:
        # Minari's infos begin with the reset's, which has no action.
        infos = {_PROBABILITY_KEY: [np.nan, *episode.action_probabilities]}
    # Minari's annotations ask for lists, but it takes arrays too.
    steps: dict[str, Any] = {
        "observations": episode.observations,
        "actions": episode.actions,
        "rewards": episode.rewards,
        "terminations": is_last & episode.terminated,
        "truncations": is_last & (not episode.terminated),
    }
    return EpisodeBuffer(id=episode_id, seed=episode.seed, infos=infos, **steps)
