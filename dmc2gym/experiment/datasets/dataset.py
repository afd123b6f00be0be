"""A dataset, as its user holds it."""

import copy
import functools
import operator
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numpy as np
from typing_extensions import Unpack

from dmc2gym.common.files import PathLike, as_path
from dmc2gym.experiment.datasets import manifest, opening, statistics, verification
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.stores import FORMATS, DatasetFormat
from dmc2gym.experiment.sampling import transitions
from dmc2gym.experiment.sampling.sampler import Sampler
from dmc2gym.experiment.sampling.windows import Windows
from dmc2gym.experiment.transition import Transition
from dmc2gym.options.keywords import RunOptions
from dmc2gym.options.mix import TaskName

Field = TypeVar("Field")


class Dataset:
    """The episodes that `collect` or `Recording` has written, or a folder of other people's.

    It is a sequence of `Episode`s, in the order of their numbers. Each is read from disk when you
    ask for it, so a dataset may be larger than the memory. A slice of it is a `Dataset` too.

    Args:
        path: The dataset's folder.
        task: For the .npz files of ExORL, URLB, DrQ-v2 or V-D4RL: the task that they were
            collected on, such as "walker-walk", since they don't say.

    Attributes:
        path: That folder, as an absolute path.
        format: "parquet" or "minari"; for .npz files, "exorl" or "dreamer", by their names.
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

    def __init__(self, path: PathLike, task: TaskName | None = None) -> None:
        self.path: Path = as_path(path, "dataset's folder")
        self._take_up(opening.open_folder(self.path, task))

    def _take_up(self, contents: Contents) -> None:
        self._contents = contents
        self._manifest = self._contents.manifest
        self.format: str = self._manifest["storage"]
        # A copy, so that changing it to make another env doesn't change what `verify` replays.
        self.options: dict[str, Any] = copy.deepcopy(self._manifest["options"])
        self.seed: int = self._manifest["seed"]
        self.versions: dict[str, str] = self._manifest["versions"]
        self._episode_numbers = list(contents.entries)
        self._sampler = Sampler(self._contents)

    def __len__(self) -> int:
        """The number of episodes that were there when the dataset was opened."""
        return len(self._episode_numbers)

    @overload
    def __getitem__(self, index: int) -> Episode: ...

    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...

    def __getitem__(self, index: int | slice) -> "Episode | Dataset":
        """Read one episode, or choose some without reading them.

        Args:
            index: An episode's place in the dataset, or a slice. A negative one counts from the
                end.

        Returns:
            The episode with all its steps, or a dataset that has the slice's episodes alone.
        """
        if not isinstance(index, slice):
            return self._read(self._number_at(index))
        part = copy.copy(self)
        vars(part).pop("statistics", None)
        part._take_up(self._contents.only(self._episode_numbers[index]))
        return part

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
        self._check_has_episodes("statistics")
        if manifest.has_summary(self._manifest, len(self)):
            return self._manifest["statistics"]
        # The summary is missing or stale, since the writer is still at work or has died.
        return statistics.measure(self, self._manifest["options"])

    def verify(self, indices: int | Iterable[int] | None = None) -> None:
        """Replay episodes from their seeds and actions, and compare them bit for bit.

        That needs the same kind of processor and MuJoCo version as wrote them. A converted episode,
        or one whose env the user changed as with `set_dynamics`, is played back from its states
        instead, and compared but for rounding.

        Args:
            indices: One episode's index, or several. By default, all.

        Raises:
            ValueError: An observation, a reward or an ending is not as stored.
        """
        if indices is None:
            indices = range(len(self))
        indices = indices if isinstance(indices, Iterable) else [indices]
        verification.verify(self._contents, {index: self._number_at(index) for index in indices})

    def transitions(self) -> Transition:
        """Load every step into memory, episode after episode.

        Returns:
            Arrays with `total_steps` rows. On an episode's last row, `next_obs` is its true last
                observation, and a time-out is `truncated` and not `terminated`.

        Example:
            ```python
            from dmc2gym.experiment import collect

            dataset = collect("random", "pendulum-swingup", path="d", episodes=2, episode_length=5)
            steps = dataset.transitions()
            assert steps.obs.shape == steps.next_obs.shape == (10, 3)
            assert steps.truncated.sum() == 2 and not steps.terminated.any()
            ```
        """
        self._check_has_episodes("transitions")
        return transitions.read_all(self._contents)

    def sample(
        self, n: int, seed: int | np.random.Generator | None = None, length: int = 1
    ) -> Transition:
        """Draw steps, or windows of consecutive steps, uniformly and with replacement.

        It reads one episode at a time, and keeps up to 256 MiB of them for later calls.

        Args:
            n: How many to draw. `n * length` may be up to 10 million.
            seed: Chooses them. It may be a NumPy generator. With None, each call draws others.
            length: The steps in a window. None crosses an episode's end.

        Returns:
            Arrays of shape `(n, ...)`, or `(n, length, ...)` if `length` is above 1.

        Example:
            ```python
            from dmc2gym.experiment import collect

            dataset = collect("random", "pendulum-swingup", path="d", episodes=2, episode_length=9)
            assert dataset.sample(32, seed=0).obs.shape == (32, 3)
            assert dataset.sample(32, seed=0, length=4).reward.shape == (32, 4)
            ```
        """
        self._check_has_episodes("samples")
        return self._sampler.transitions(n, seed, length)

    def windows(
        self, n: int, length: int, seed: int | np.random.Generator | None = None
    ) -> Windows:
        """Draw the windows that `sample` would, with each observation once, and all else stored.

        Args:
            n: How many to draw. `n * length` may be up to 10 million.
            length: The steps in a window, which has one observation more.
            seed: As for `sample`.

        Returns:
            Their arrays, among them the states, the infos and the episodes' numbers.
        """
        self._check_has_episodes("windows")
        return self._sampler.windows(n, seed, length)

    def convert(
        self,
        path: PathLike,
        task: TaskName | None = None,
        *,
        format: DatasetFormat | None = None,
        overwrite: bool = False,
        batch_size: int | None = None,
        **options: Unpack[RunOptions],
    ) -> "Dataset":
        """Write a new dataset of the same motions, with other rewards or observations.

        This one is never changed. Run again, it adds only the episodes that are missing.

        Args:
            path: The new dataset's folder.
            task: Another task of the same body, such as "walker-run", whose rewards, endings and
                observations the episodes get.
            format: "parquet" or "minari". By default this dataset's, or Parquet for .npz files.
            overwrite: Whether to replace another dataset that is at `path`.
            batch_size: The most episodes held at once. By default 256, or as many as fit in
                256 MiB.
            **options: The env's options that are to change, such as visual `variations`,
                `obs_type`, `camera_id` or a `preset`, and `num_threads`. Those that time the
                actions, such as `frame_skip`, can't.

        Returns:
            The new dataset, open for reading.

        Raises:
            ValueError: The task has another body, or an episode without states doesn't replay.
            FileExistsError: As for `collect`.

        Example:
            ```python
            from dmc2gym.experiment import collect

            walk = collect("random", "walker-walk", path="walk", episodes=2, episode_length=5)
            run = walk.convert("run", "walker-run", obs_type="pixels")
            assert run[0].observations.shape == (6, 3, 84, 84)
            assert (run[0].states == walk[0].states).all()
            ```
        """
        from dmc2gym.experiment.conversion import run  # on use, since it loads MuJoCo

        self._check_has_episodes("motions to convert")
        own_format = self.format if self.format in FORMATS else "parquet"
        run.convert(
            self._contents,
            as_path(path, "new dataset's folder"),
            task,
            options,
            storage=own_format if format is None else format,
            overwrite=overwrite,
            batch_size=batch_size,
        )
        return Dataset(path)

    def _check_has_episodes(self, wanted: str) -> None:
        if not len(self):
            raise ValueError(f"{self.path} has no episodes, and so no {wanted}.")

    def _number_at(self, index: int) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no episode {index}: {self.path} has {len(self)}.")
        return self._episode_numbers[index]

    def _read(self, number: int) -> Episode:
        """An episode whose arrays the user may change."""
        episode = self._contents.read(number)
        return Episode(**{name: _writable(value) for name, value in vars(episode).items()})


def _writable(value: Field) -> Field:
    if isinstance(value, dict):
        return cast(Field, {key: _writable(each) for key, each in value.items()})
    if isinstance(value, np.ndarray):
        return cast(Field, np.require(value, requirements="W"))
    return value
