"""An episode's steps as a `Transition`, and the arrays that gather those of many episodes."""

import math

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Index, Observation
from dmc2gym.engine import memory
from dmc2gym.experiment import progress
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.transition import Transition


def read_all(contents: Contents) -> Transition:
    """Every step, in the order of the episodes."""
    gathered = Gathered((contents.total_steps,), "Draw them in batches with sample().")
    start = 0
    with progress.bar("Reading", len(contents.entries), "episodes") as bar:
        for number in sorted(contents.entries):
            steps = steps_of(contents.read(number))
            stop = start + len(steps.reward)
            gathered.put(slice(start, stop), steps, slice(None))
            start = stop
            bar.update()
    return gathered.transition()


def steps_of(episode: Episode) -> Transition:
    """A row for each step. The observations are views of the episode's."""
    is_last = np.arange(len(episode)) == len(episode) - 1
    return Transition(
        obs=arrays.take(episode.observations, slice(None, -1)),
        action=episode.actions,
        reward=episode.rewards,
        next_obs=arrays.take(episode.observations, slice(1, None)),
        terminated=is_last & episode.terminated,
        truncated=is_last & (not episode.terminated),
        diverged=is_last & episode.diverged,
        action_probability=episode.action_probabilities,
    )


class Gathered:
    """Arrays whose leading axes are `shape`. They are allocated when the first steps come.

    `advice` ends the error if they don't fit in memory.
    """

    def __init__(self, shape: tuple[int, ...], advice: str) -> None:
        self._shape = shape
        self._advice = advice
        self._fields: dict[str, Observation] = {}

    def put(self, places: Index, steps: Transition, chosen: Index) -> None:
        """Copy the `chosen` rows of `steps` to `places`."""
        given = {name: rows for name, rows in steps._asdict().items() if rows is not None}
        if not self._fields:
            self._allocate(given)
        if "action_probability" in given and "action_probability" not in self._fields:
            self._fields["action_probability"] = np.full(self._shape, np.nan)
        for name, rows in given.items():
            arrays.put(self._fields[name], places, arrays.take(rows, chosen))

    def transition(self) -> Transition:
        """Its probabilities are None if no episode had any, and else NaN for those without."""
        return Transition._make(self._fields.get(name) for name in Transition._fields)

    def _allocate(self, like: dict[str, Observation]) -> None:
        count = math.prod(self._shape)
        leaves = [leaf for rows in like.values() for leaf in arrays.leaves(rows).values()]
        step_bytes = sum(leaf[:1].nbytes for leaf in leaves)
        memory.require(count * step_bytes, f"Holding {count} transitions", self._advice)
        for name in like.keys() - {"action_probability"}:
            parts = {key: self._empty(leaf) for key, leaf in arrays.leaves(like[name]).items()}
            self._fields[name] = arrays.from_leaves(parts)

    def _empty(self, like: Array) -> Array:
        return np.empty((*self._shape, *like.shape[1:]), like.dtype)
