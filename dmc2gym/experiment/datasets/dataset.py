"""Reading a dataset, and checking it against the simulator."""

import contextlib
import copy
import dataclasses
import functools
import operator
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import progress
from dmc2gym.experiment.datasets import manifest, replacement, replay, statistics
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.host import versions
from dmc2gym.options.config import Config


class Dataset:
    """The episodes that `collect` or `Recording` has written, in either format.

    It is a sequence of `Episode`s, in the order of their numbers. Each is read from disk when you
    ask for it, so a dataset may be larger than the memory.

    Args:
        path: The dataset's folder.

    Attributes:
        path: That folder, as an absolute path.
        format: "parquet" or "minari".
        options: The task and its options. `dmc2gym.make(**dataset.options)` makes the env.
        seed: The seed of the run that it came from.
        versions: The version of each library that wrote it, by the library's name.

    Raises:
        FileNotFoundError: The folder holds no dataset.
        ValueError: A file is missing, damaged or from another dataset, or the dataset needs a later
            release of dmc2gym. Damage within an episode shows when that is read.

    Example:
        ```python
        from dmc2gym.experiment import Dataset, collect

        collect("random", "cartpole", "balance", path="cartpole", episodes=2, frame_skip=50)

        dataset = Dataset("cartpole")
        returns = [episode.rewards.sum() for episode in dataset]
        assert len(returns) == 2
        assert dataset.total_steps == 40
        dataset.verify()
        ```
    """

    def __init__(self, path: PathLike) -> None:
        self.path: Path = as_path(path, "dataset's folder")
        replacement.finish_abandoned(self.path)
        self._manifest = manifest.read(self.path)
        self.format: str = self._manifest["storage"]
        # A copy, so that changing it to make another env doesn't change what `verify` replays.
        self.options: dict[str, Any] = copy.deepcopy(self._manifest["options"])
        self.seed: int = self._manifest["seed"]
        self.versions: dict[str, str] = self._manifest["versions"]
        self._contents = Contents(self.path, self._manifest)
        self._contents.check_none_missing()
        self._episode_numbers = sorted(self._contents.entries)

    def __len__(self) -> int:
        """The number of episodes that were there when the dataset was opened."""
        return len(self._episode_numbers)

    def __getitem__(self, index: int) -> Episode:
        """Read one episode.

        Args:
            index: Its place in the dataset. A negative one counts from the end.

        Returns:
            The episode, with all its steps.
        """
        return self._read(self._number_at(index))

    def __iter__(self) -> Iterator[Episode]:
        """Read the episodes one at a time."""
        return map(self._read, self._episode_numbers)

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r}, {len(self)} episodes, {self.total_steps} steps)"

    @property
    def total_steps(self) -> int:
        """The number of transitions, which are agent steps."""
        return self._contents.total_steps

    @functools.cached_property
    def statistics(self) -> dict[str, Any]:
        """The "mean" and "std" of each observation feature, for `DMC2GymEnv`'s `norm_obs`.

        Each is a list that is shaped for one frame, whatever `frame_stack` is. Pixels have one
        value for each colour. A dict observation gives dicts of such lists.
        """
        if not len(self):
            raise ValueError(f"{self.path} has no episodes, and so no statistics.")
        if manifest.has_summary(self._manifest, len(self)):
            return self._manifest["statistics"]
        # The summary is missing or stale, since the writer is still at work or has died.
        return statistics.measure(self, self._manifest["options"])

    def verify(self, indices: int | Iterable[int] | None = None) -> None:
        """Replay episodes from their seeds and actions, and compare them bit for bit.

        That needs the same kind of processor and MuJoCo version as wrote them.

        Args:
            indices: One episode's index, or several. By default, all.

        Raises:
            ValueError: An observation, a reward or an ending is not as stored.
        """
        if indices is None:
            indices = range(len(self))
        indices = list(indices) if isinstance(indices, Iterable) else [indices]
        config = Config.from_stored(self._manifest["options"], "This dataset")
        with (
            contextlib.closing(SelectiveEnvs.from_config(config, 1, num_threads=1)) as env,
            progress.bar("Replaying", len(indices), "episodes") as bar,
        ):
            for index in indices:
                # The checksum comes second, since a replay can say which value has changed.
                episode = self._contents.read_unchecked(self._number_at(index))
                difference = replay.first_difference(env, episode)
                if difference is not None:
                    raise ValueError(
                        f"Episode {index} of {self.path} doesn't replay: {difference}. "
                        f"{self._likely_cause()}"
                    )
                self._contents.check(episode)
                bar.update()

    def _number_at(self, index: int) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no episode {index}: {self.path} has {len(self)}.")
        return self._episode_numbers[index]

    def _read(self, number: int) -> Episode:
        """An episode whose arrays the user may change."""
        episode = self._contents.read(number)
        leaves = arrays.leaves(episode.observations)
        probabilities = episode.action_probabilities
        return dataclasses.replace(
            episode,
            observations=arrays.from_leaves({key: _writable(leaves[key]) for key in leaves}),
            actions=_writable(episode.actions),
            rewards=_writable(episode.rewards),
            action_probabilities=None if probabilities is None else _writable(probabilities),
        )

    def _likely_cause(self) -> str:
        for name in ("mujoco", "dm_control"):
            if self.versions[name] != versions.installed(name):
                return f"It was collected with {name} {self.versions[name]}; install that version."
        return "It was changed, or collected on another kind of processor or with other dynamics."


def _writable(array: Array) -> Array:
    return np.require(array, requirements="W")
