"""Reading a dataset, and checking it against the simulator."""

import contextlib
import copy
import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import progress
from dmc2gym.experiment.datasets import manifest, statistics, stores
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.host import versions
from dmc2gym.options.config import Config


class Dataset:
    """The episodes that `collect` or `Recording` has written to the folder `path`, in any format.

    `len`, indexing and iteration give `Episode`s in the order of their numbers, read on demand.

    Attributes:
        format: "parquet" or "minari".
        options: The task and its options. `dmc2gym.make(**dataset.options)` makes the env.
        seed: The seed of the run that it came from.
        versions: Of the libraries that wrote it, by name.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = as_path(path, "dataset's folder")
        described = self._manifest = manifest.read(self.path)
        self.format: str = described["storage"]
        self.options: dict[str, Any] = copy.deepcopy(described["options"])
        self.seed: int = described["seed"]
        self.versions: dict[str, str] = described["versions"]
        self._store = stores.kind(self.format)(self.path, described)
        self._numbers = sorted(self._store.lengths)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: int) -> Episode:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no episode {index}: {self.path} has {len(self)}.")
        return self._store.read(self._numbers[index])

    def __iter__(self) -> Iterator[Episode]:
        return map(self._store.read, self._numbers)

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r}, {len(self)} episodes, {self.total_steps} steps)"

    @property
    def total_steps(self) -> int:
        """The number of transitions, which are agent steps."""
        return sum(self._store.lengths.values())

    @functools.cached_property
    def statistics(self) -> dict[str, Any]:
        """The "mean" and "std" of each feature, as `DMC2GymEnv`'s `norm_obs` takes them."""
        if not len(self):
            raise ValueError(f"{self.path} has no episodes, and so no statistics.")
        if self._manifest.get("episodes") == len(self):
            return self._manifest["statistics"]
        return statistics.measure(self, self._manifest["options"])  # its writer is at work, or died

    def verify(self, indices: int | Iterable[int] | None = None) -> None:
        """Replay some episodes, or all, from their seeds and actions.

        Raises `ValueError` at the first observation, reward or ending that is not as stored.
        """
        indices = range(len(self)) if indices is None else indices
        indices = list(indices) if isinstance(indices, Iterable) else [indices]
        config = Config.from_options(**self._manifest["options"])
        with (
            contextlib.closing(SelectiveEnvs.from_config(config, 1, num_threads=1)) as env,
            progress.bar("Replaying", len(indices), "episodes") as bar,
        ):
            for index in indices:
                if fault := _first_fault(env, self[index]):
                    raise ValueError(
                        f"Episode {index} of {self.path} doesn't replay: {fault}. {self._cause()}"
                    )
                bar.update()

    def _cause(self) -> str:
        for name in ("mujoco", "dm_control"):
            if self.versions[name] != versions.installed(name):
                return f"It was collected with {name} {self.versions[name]}; install that version."
        return "It was changed, or collected on another kind of processor or with other dynamics."


def _first_fault(env: SelectiveEnvs, episode: Episode) -> str | None:
    def differs(obs: Any, step: int) -> bool:
        stored = arrays.leaves(episode.observations)
        return not all(
            np.array_equal(leaf[0], stored[key][step]) for key, leaf in arrays.leaves(obs).items()
        )

    if differs(env.reset(seeds=[episode.seed]), 0):
        return "the first observation differs"
    for step, action in enumerate(episode.actions):
        outcome, is_last = env.step(action[None]), step == len(episode) - 1
        if differs(outcome.obs, step + 1):
            return f"the observation after step {step} differs"
        if outcome.reward[0] != episode.rewards[step]:
            return f"the reward of step {step} differs"
        ending = (is_last and episode.terminated, is_last and not episode.terminated)
        if (outcome.terminated[0], outcome.truncated[0]) != ending:
            return f"the ending differs at step {step}"
    return None
