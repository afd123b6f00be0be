"""Minari's Arrow storage, which has a folder for each episode.

Minari writes in place. So it writes into a scratch folder, and each episode is then moved over.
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
from dmc2gym.experiment.datasets import manifest as manifests
from dmc2gym.experiment.datasets.episodes import Episode, Layout

with extras.needs("minari", "A Minari dataset"):
    import minari
    import PIL  # noqa: F401 - Minari's Arrow storage imports these two
    import pyarrow  # noqa: F401
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.dataset.minari_storage import METADATA_FILE_NAME, MinariStorage
    from minari.storage.datasets_root_dir import get_dataset_path

_DATA = "data"
_NUMBER, _PROBABILITY = "dmc2gym_episode", "action_probability"


class MinariStore:
    def __init__(self, folder: Path, manifest: manifests.Manifest) -> None:
        self._folder, self._data, self._manifest = folder, folder / _DATA, manifest
        self._scratch = files.scratch_path(folder)
        self.lengths: dict[int, int] = {}
        self._ids: dict[int, int] = {}  # Minari's, which count episodes in the order they ended
        self._bytes = 0
        while (self._data / str(len(self._ids))).is_dir():
            self._enter_next()

    @staticmethod
    def check_place(folder: Path) -> None:
        try:
            parse_dataset_id(folder.name)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Minari can't open a dataset named {folder.name!r}. Name the folder with letters, "
                "digits, hyphens and a version, such as 'walker-random-v0'."
            ) from error

    @staticmethod
    def contents(folder: Path) -> Iterator[Path]:
        return folder.glob(_DATA)

    def prepare(self, layout: Layout) -> None:
        self._layout = layout
        root, folder = get_dataset_path().resolve(), self._folder.resolve()
        name = folder.relative_to(root).as_posix() if root in folder.parents else folder.name
        self._metadata = MinariStorage.read_raw_metadata(self._new_scratch().data_path) | {
            "dataset_id": name,
            "minari_version": minari.__version__,
            "algorithm_name": self._manifest["policy"],
        }
        self._data.mkdir(exist_ok=True)
        files.remove_scratch(self._data)
        self._publish()

    def write(self, episodes: list[Episode]) -> None:
        scratch, ids = self._new_scratch(), range(len(self._ids), len(self._ids) + len(episodes))
        scratch.update_episodes(map(_for_minari, ids, episodes))
        ours = [{_NUMBER: each.number, "diverged": each.diverged} for each in episodes]
        scratch.update_episode_metadata(ours, ids)
        for index in ids:
            (self._scratch / str(index)).rename(self._data / str(index))
            self._enter_next()
        self._publish()

    def read(self, number: int) -> Episode:
        (stored,) = self._storage.get_episodes([self._ids[number]])
        (metadata,) = self._storage.get_episode_metadata([self._ids[number]])
        leaves, probabilities = (
            arrays.leaves(stored["observations"]),
            stored["infos"].get(_PROBABILITY),
        )
        return Episode(
            number,
            metadata["seed"],
            arrays.from_leaves({key: leaves[key] for key in self._manifest["observations"]}),
            stored["actions"],
            stored["rewards"],
            bool(stored["terminations"][-1]),
            metadata["diverged"],
            None if probabilities is None else probabilities[1:],
        )

    @functools.cached_property
    def _storage(self) -> Any:
        return MinariStorage.read(self._data)

    def _enter_next(self) -> None:
        folder = self._data / str(len(self._ids))
        try:
            metadata = json.loads((folder / METADATA_FILE_NAME).read_text())
            number, length = metadata[_NUMBER], metadata["total_steps"]
        except (KeyError, OSError, ValueError) as error:
            raise manifests.FORMAT.damaged(folder) from error
        self.lengths[number], self._ids[number] = length, int(folder.name)
        self._bytes += sum(path.stat().st_size for path in folder.iterdir())

    def _new_scratch(self) -> Any:
        layout = self._layout
        shutil.rmtree(self._scratch, ignore_errors=True)
        return MinariStorage.new(
            self._scratch,
            layout.observation_space,
            layout.action_space,
            env_spec(layout.config, layout.max_steps),
            data_format="arrow",
            jpeg_encoding=False,  # JPEG would change the pixels
        )

    def _publish(self) -> None:
        shutil.rmtree(self._scratch)
        totals = {
            "total_episodes": len(self.lengths),
            "total_steps": sum(self.lengths.values()),
            "dataset_size": round(self._bytes / 1e6, 1),
        }
        with files.replacing(self._data / METADATA_FILE_NAME, "dataset") as file:
            file.write(json.dumps(self._metadata | totals).encode())


def _for_minari(index: int, episode: Episode) -> Any:
    is_last = np.arange(len(episode)) == len(episode) - 1
    infos = None
    if episode.action_probabilities is not None:
        infos = {_PROBABILITY: [np.nan, *episode.action_probabilities]}  # the first is the reset's
    fields: dict[str, Any] = {
        "observations": episode.observations,
        "actions": episode.actions,
        "rewards": episode.rewards,
        "terminations": is_last & episode.terminated,
        "truncations": is_last & (not episode.terminated),
    }
    return EpisodeBuffer(id=index, seed=episode.seed, infos=infos, **fields)
