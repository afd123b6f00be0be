"""Drawing windows of consecutive steps, within a bounded memory."""

import numpy as np
from typing_extensions import Self

from dmc2gym.common import arrays, checks
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.sampling import transitions
from dmc2gym.experiment.transition import Transition

CACHE_BYTES = 256 * 2**20

_OBJECT_BYTES = 4096  # of Python's own, for each episode in the cache


class Sampler:
    """Keeps the episodes that it reads first, until its cache is full.

    All episodes are drawn alike, so nothing would be gained by replacing them.
    """

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._numbers = sorted(contents.entries)
        self._lengths = np.array([contents.entries[number].length for number in self._numbers])
        self._cache: dict[int, Transition] = {}
        self._cached_bytes = 0

    def __reduce__(self) -> tuple[type[Self], tuple[Contents]]:
        """A copy, such as a data loader's worker gets, starts with an empty cache."""
        return type(self), (self._contents,)

    def sample(self, count: int, seed: int | np.random.Generator | None, length: int) -> Transition:
        count = checks.integer("n", count, 1)
        longest = int(self._lengths.max())
        length = checks.integer("length (at most the longest episode's)", length, 1, longest)
        if not isinstance(seed, np.random.Generator):
            seed = np.random.default_rng(checks.seed(seed))

        # The windows are numbered through all episodes, so that each is as likely as any other.
        windows_in = np.maximum(self._lengths - length + 1, 0)
        first_window_of = np.cumsum(windows_in) - windows_in
        windows = seed.integers(windows_in.sum(), size=count)
        episodes = np.searchsorted(first_window_of, windows, side="right") - 1
        starts = windows - first_window_of[episodes]
        steps = starts if length == 1 else starts[:, None] + np.arange(length)

        gathered = transitions.Gathered(steps.shape, "Draw fewer or shorter windows.")
        order = np.argsort(episodes)
        drawn, first_places = np.unique(episodes[order], return_index=True)
        for episode, places in zip(drawn, np.split(order, first_places[1:]), strict=True):
            gathered.put(places, self._steps_of(self._numbers[episode]), steps[places])
        return gathered.transition()

    def _steps_of(self, number: int) -> Transition:
        if number in self._cache:
            return self._cache[number]
        steps = transitions.steps_of(self._contents.read(number))
        size = _size(steps)
        if self._cached_bytes + size <= CACHE_BYTES:
            self._cache[number] = steps
            self._cached_bytes += size
        return steps


def _size(steps: Transition) -> int:
    """In bytes. `next_obs` is a view of the same memory as `obs`, and adds one row to it."""
    distinct = steps._replace(next_obs=arrays.take(steps.next_obs, slice(-1, None)))
    fields = [field for field in distinct if field is not None]
    leaves = [leaf for field in fields for leaf in arrays.leaves(field).values()]
    return _OBJECT_BYTES + sum(leaf.nbytes for leaf in leaves)
