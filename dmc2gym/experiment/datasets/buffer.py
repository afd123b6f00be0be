"""Gathering the steps of a batch into whole episodes."""

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition


class EpisodeBuffer:
    """The episode under way in each env of a batch. Its arrays are indexed `[row, step]`.

    Attributes:
        is_whole: For each row, whether its episode was followed from the start.
    """

    def __init__(self, layout: Layout, num_envs: int) -> None:
        max_steps = layout.max_steps
        action_space = layout.action_space
        self._action_space = action_space
        self._observations: Observation = arrays.from_leaves(
            {
                key: np.zeros((num_envs, max_steps + 1, *box.shape), box.dtype)
                for key, box in arrays.leaves(layout.observation_space).items()
            }
        )
        self._actions = np.zeros((num_envs, max_steps, *action_space.shape), action_space.dtype)
        self._rewards = np.zeros((num_envs, max_steps))
        self._probabilities = np.zeros((num_envs, max_steps))  # NaN where the policy gave none
        self._lengths = np.zeros(num_envs, int)
        self._terminated = np.zeros(num_envs, bool)
        self._diverged = np.zeros(num_envs, bool)
        self.is_whole = np.zeros(num_envs, bool)

    def begin(self, rows: Array, obs: Observation) -> None:
        """Start new episodes in `rows`, from their first observations."""
        arrays.put(self._observations, (rows, 0), obs)
        self._lengths[rows] = 0
        self.is_whole[rows] = True

    def add(self, rows: Array, transition: Transition) -> None:
        """Append a step to the episodes in `rows`. `transition` has just those rows."""
        steps = self._lengths[rows]
        probability = transition.action_probability
        arrays.put(self._observations, (rows, steps + 1), transition.next_obs)
        self._actions[rows, steps] = transition.action
        self._rewards[rows, steps] = transition.reward
        self._probabilities[rows, steps] = np.nan if probability is None else probability
        self._terminated[rows] = transition.terminated
        self._diverged[rows] = transition.diverged
        self._lengths[rows] = steps + 1

    def episodes(self, rows: Array, numbers: Array, seeds: EpisodeSeeds) -> list[Episode]:
        """The episodes in `rows`, under these numbers.

        They are views of the buffer, so they hold only until their rows begin again.
        """
        rows_and_numbers = zip(rows.tolist(), numbers.tolist(), strict=True)
        return [self._episode(row, number, seeds[number]) for row, number in rows_and_numbers]

    def save(self) -> dict[str, Array]:
        """The arrays for a checkpoint, without the steps that no episode has reached."""
        steps_in_use = self._lengths.max() + 1
        return {
            name: array if array.ndim == 1 else array[:, :steps_in_use]
            for name, array in self._saved_arrays().items()
        }

    def load(self, saved: dict[str, Array]) -> None:
        """Go on from what `save` returned."""
        for name, array in self._saved_arrays().items():
            saved_part = tuple(slice(size) for size in saved[name].shape)
            array[saved_part] = saved[name]

    def _episode(self, row: int, number: int, seed: int) -> Episode:
        length = self._lengths[row]
        actions = self._actions[row, :length]
        probabilities = self._probabilities[row, :length]
        return Episode(
            number=number,
            seed=seed,
            observations=arrays.take(self._observations, np.s_[row, : length + 1]),
            actions=np.clip(actions, self._action_space.low, self._action_space.high),
            rewards=self._rewards[row, :length],
            terminated=bool(self._terminated[row]),
            diverged=bool(self._diverged[row]),
            action_probabilities=None if np.isnan(probabilities).all() else probabilities,
        )

    def _saved_arrays(self) -> dict[str, Array]:
        # How an episode ended isn't here, since none that is under way has.
        leaves = arrays.leaves(self._observations)
        return {
            **{f"obs:{key}": leaf for key, leaf in leaves.items()},
            "actions": self._actions,
            "rewards": self._rewards,
            "probabilities": self._probabilities,
            "lengths": self._lengths,
            "is_whole": self.is_whole,
        }
