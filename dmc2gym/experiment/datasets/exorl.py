"""Reading a folder of ExORL's episode files.

Each is `<prefix>_<index>_<steps>.npz`, with a row for each observation. A row holds the action and
the reward that led to its observation, so those of the first row mean nothing.
"""

import re
from pathlib import Path

import numpy as np

from dmc2gym.experiment.datasets import manifest
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import FORMAT
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.options.config import Config

STORAGE = "exorl"

_FILE_NAME = re.compile(r".*_(?P<number>\d+)_(?P<steps>[1-9]\d*)\.npz")
_KEYS = ("observation", "action", "reward", "discount", "physics")


class ExorlContents(Contents):
    """The files have no checksums, so each episode is checked against `task` as it is read."""

    def __init__(self, folder: Path, task: tuple[str, str]) -> None:
        found = [_entry(path) for path in episode_paths(folder)]
        longest = max(entry.length for entry in found)
        self._layout = Layout.of_config(Config.for_batch(*task, {"episode_length": longest}))
        described = manifest.describe(STORAGE, self._layout, seed=0, policy_name="ExORL", run=None)
        described["id"] = None
        described["versions"] = {}
        super().__init__(folder, described, _Reader(found, described["seed"]))
        _check_has_keys(found[0].path)
        self.read(found[0].number)

    def check(self, episode: Episode) -> None:
        entry = self.entries[episode.number]
        layout = self._layout
        steps = entry.length
        arrays_and_shapes = {
            "observation": (episode.observations, layout.observation_space.shape),
            "action": (episode.actions, layout.action_space.shape),
            "physics": (episode.states, (layout.state_size,)),
        }
        for key, (stored, shape) in arrays_and_shapes.items():
            values = np.asarray(stored)
            if values.shape[1:] != shape:
                raise ValueError(
                    f"{entry.path} is not of {layout.config.name}: its {key} has shape "
                    f"{values.shape[1:]}, not {shape}. Give the task that the files were "
                    "collected on, from states."
                )
            if not np.isfinite(values).all():
                raise ValueError(f"{entry.path} has NaN or infinity in its {key}. Move it out.")
        if len(episode) != steps:
            raise ValueError(
                f"{entry.path} has {len(episode)} steps, and its name says {steps}. Rename it."
            )


class _Reader:
    """A `Reader`. The files name no seeds, so each episode gets one from its number."""

    def __init__(self, found: list[Entry], seed: int) -> None:
        self._found = found
        self._seeds = EpisodeSeeds(seed)

    def find(self) -> list[Entry]:
        return self._found

    def read(self, entry: Entry) -> Episode:
        with np.load(entry.path, allow_pickle=False) as file:
            stored = {key: file[key] for key in _KEYS}
        num_rows = len(stored["observation"])
        if any(len(rows) != num_rows for rows in stored.values()):
            raise ValueError("The file's arrays differ in length.")
        return Episode(
            number=entry.number,
            seed=self._seeds[entry.number],
            observations=stored["observation"].astype(np.float32, copy=False),
            actions=stored["action"][1:].astype(np.float32, copy=False),
            rewards=stored["reward"].reshape(num_rows)[1:].astype(np.float64),
            terminated=stored["discount"][-1].item() == 0,
            diverged=False,
            action_probabilities=None,
            states=stored["physics"].astype(np.float64, copy=False),
        )


def episode_paths(folder: Path) -> list[Path]:
    """ExORL keeps them in a folder named `buffer`, which may be `folder` or lie in it."""
    paths = [*folder.glob("*.npz"), *folder.glob("buffer/*.npz")]
    return sorted(path for path in paths if not path.name.startswith("."))


def _entry(path: Path) -> Entry:
    name = _FILE_NAME.fullmatch(path.name)
    if name is None:
        raise ValueError(
            f"{path} isn't named as ExORL's episodes are, such as episode_000007_1000.npz. Rename "
            "it, or move it out."
        )
    return Entry(int(name["number"]), int(name["steps"]), checksum=None, path=path)


def _check_has_keys(path: Path) -> None:
    with FORMAT.reading(path), np.load(path, allow_pickle=False) as file:
        missing = [key for key in _KEYS if key not in file]
    if missing:
        raise ValueError(
            f"{path} has no {', '.join(missing)}, which ExORL's episodes have. Give their folder."
        )
