"""Reading a folder of ExORL's episode files.

Each is `<prefix>_<index>_<steps>.npz`, with a row for each observation. A row holds the action and
the reward that led to its observation, so those of the first row mean nothing.
"""

import re
from pathlib import Path

import numpy as np

from dmc2gym.experiment.datasets import manifest
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import FORMAT, Manifest
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.options.config import Config

STORAGE = "exorl"

_FILE_NAME = re.compile(r".*_(?P<number>\d+)_(?P<steps>[1-9]\d*)\.npz")
_KEYS = ("observation", "action", "reward", "discount", "physics")


class ExorlReader:
    """A `Reader`. The files name no seeds, so each episode gets one from its number."""

    def __init__(self, folder: Path, its_manifest: Manifest) -> None:
        self._folder = folder
        self._seeds = EpisodeSeeds(its_manifest["seed"])

    def find(self) -> list[Entry]:
        return [_entry(path) for path in episode_paths(self._folder)]

    def read(self, entry: Entry) -> Episode:
        with np.load(entry.path, allow_pickle=False) as file:
            stored = {key: file[key] for key in _KEYS}
        if any(len(rows) != entry.length + 1 for rows in stored.values()):
            raise ValueError("The file has other steps than its name says.")
        return Episode(
            number=entry.number,
            seed=self._seeds[entry.number],
            observations=stored["observation"].astype(np.float32, copy=False),
            actions=stored["action"][1:].astype(np.float32, copy=False),
            rewards=stored["reward"][1:].reshape(entry.length).astype(np.float64),
            terminated=stored["discount"][-1].item() == 0,
            diverged=False,
            action_probabilities=None,
            states=stored["physics"].astype(np.float64, copy=False),
        )


def episode_paths(folder: Path) -> list[Path]:
    """ExORL keeps them in a folder named `buffer`, which may be `folder` or lie in it."""
    paths = [*folder.glob("*.npz"), *folder.glob("buffer/*.npz")]
    return sorted(path for path in paths if not path.name.startswith("."))


def describe(folder: Path, task: tuple[str, str]) -> Manifest:
    """The manifest that the folder would have, once its first file is known to fit `task`."""
    found = [_entry(path) for path in episode_paths(folder)]
    longest = max(entry.length for entry in found)
    layout = Layout.of_config(Config.for_batch(*task, {"episode_length": longest}))
    _check_fits(found[0].path, layout)
    described = manifest.describe(STORAGE, layout, seed=0, policy_name="ExORL", run=None)
    described["id"] = None
    described["versions"] = {}
    return described


def _entry(path: Path) -> Entry:
    name = _FILE_NAME.fullmatch(path.name)
    if name is None:
        raise ValueError(
            f"{path} isn't named as ExORL's episodes are, such as episode_000007_1000.npz. Rename "
            "it, or move it out."
        )
    return Entry(int(name["number"]), int(name["steps"]), checksum=None, path=path)


def _check_fits(path: Path, layout: Layout) -> None:
    with FORMAT.reading(path), np.load(path, allow_pickle=False) as file:
        shapes = {key: file[key].shape[1:] for key in file}
    if missing := [key for key in _KEYS if key not in shapes]:
        raise ValueError(f"{path} is not an episode of ExORL's: it has no {', '.join(missing)}.")
    expected = {
        "observation": layout.observation_space.shape,
        "action": layout.action_space.shape,
        "physics": (layout.state_size,),
    }
    for key, shape in expected.items():
        if shapes[key] != shape:
            raise ValueError(
                f"{path} is not of {layout.config.name}: its {key} has shape {shapes[key]}, not "
                f"{shape}. Give the task that the files were collected on."
            )
