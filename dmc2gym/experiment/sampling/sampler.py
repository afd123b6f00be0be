"""Drawing windows of consecutive steps, within a bounded memory."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from typing_extensions import Self

from dmc2gym.common import arrays, checks
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.sampling import gathering, transitions
from dmc2gym.experiment.sampling.windows import Windows, windows_of
from dmc2gym.experiment.transition import Transition

CACHE_BYTES = 256 * 2**20
MAX_STEPS = 10_000_000  # in the windows of one call

_OBJECT_BYTES = 4096  # of Python's own, for each episode in the cache
_INDICES_OF_A_WINDOW = 6  # that are held while it is drawn, beside those of its steps

Seed: TypeAlias = int | np.random.Generator | None
# From an episode, the starts of some windows and their length, to those windows' arrays.
_Cut: TypeAlias = Callable[[Episode, Array, int], gathering.Fields]


class Sampler:
    """Keeps the episodes that it reads first, until its cache is full.

    All episodes are drawn alike, so nothing would be gained by replacing them.
    """

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._numbers = list(contents.entries)
        self._lengths = np.array([entry.length for entry in contents.entries.values()])
        self._cache: dict[int, Episode] = {}
        self._cached_bytes = 0

    def __reduce__(self) -> tuple[type[Self], tuple[Contents]]:
        """A copy, such as a data loader's worker gets, starts with an empty cache."""
        return type(self), (self._contents,)

    def transitions(self, count: int, seed: Seed, length: int) -> Transition:
        return Transition._make(self._draw(count, seed, length, _transitions_of))

    def windows(self, count: int, seed: Seed, length: int) -> Windows:
        return Windows._make(self._draw(count, seed, length, windows_of))

    def _draw(self, count: int, seed: Seed, length: int, cut: _Cut) -> list[Any]:
        longest = int(self._lengths.max())
        length = checks.integer("length (at most the longest episode's)", length, 1, longest)
        count = checks.integer("n", count, 1)
        checks.integer("n times length", count * length, 1, MAX_STEPS)
        if not isinstance(seed, np.random.Generator):
            seed = np.random.default_rng(checks.seed(seed))

        one_window = cut(self._longest_episode, np.zeros(1, int), length)
        indices = np.zeros((1, _INDICES_OF_A_WINDOW + length), int)
        gathering.check_memory(count, [*one_window, indices], "Draw fewer or shorter windows.")

        # The windows are numbered through all episodes, so that each is as likely as any other.
        windows_in = np.maximum(self._lengths - length + 1, 0)
        first_window_of = np.cumsum(windows_in) - windows_in
        windows = seed.integers(windows_in.sum(), size=count)
        episodes = np.searchsorted(first_window_of, windows, side="right") - 1
        starts = windows - first_window_of[episodes]

        gathered = gathering.Gathered(count)
        order = np.argsort(episodes)
        drawn, first_places = np.unique(episodes[order], return_index=True)
        for index, places in zip(drawn, np.split(order, first_places[1:]), strict=True):
            episode = self._episode(self._numbers[index])
            gathered.put(places, cut(episode, starts[places], length))
        return gathered.fields

    @functools.cached_property
    def _longest_episode(self) -> Episode:
        return self._episode(self._numbers[self._lengths.argmax()])

    def _episode(self, number: int) -> Episode:
        if number in self._cache:
            return self._cache[number]
        episode = self._contents.read(number)
        size = _size(episode)
        if self._cached_bytes + size <= CACHE_BYTES:
            self._cache[number] = episode
            self._cached_bytes += size
        return episode


def _transitions_of(episode: Episode, starts: Array, length: int) -> gathering.Fields:
    steps = starts if length == 1 else starts[:, None] + np.arange(length)
    fields = transitions.steps_of(episode)
    return [None if rows is None else arrays.take(rows, steps) for rows in fields]


def _size(episode: Episode) -> int:
    """In bytes."""
    leaves = [leaf for field in vars(episode).values() for leaf in arrays.leaves(field).values()]
    return _OBJECT_BYTES + sum(leaf.nbytes for leaf in leaves if isinstance(leaf, np.ndarray))
