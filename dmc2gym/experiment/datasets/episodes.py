"""Whole episodes: their shapes, and gathering them step by step."""

import dataclasses
import math
from typing import Any, Self

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.engine import memory
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment.rollouts import check_episodes_end
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition
from dmc2gym.options.config import Config


@dataclasses.dataclass(frozen=True, eq=False)
class Episode:
    """One episode of a dataset.

    Attributes:
        number: Its place among the episodes that its run began.
        seed: With `actions`, it replays the episode.
        observations: One more than the steps, from the first to the true last.
        actions: As the env took them, clipped to the action space.
        terminated: Whether it ended by its own rules. If not, it was cut off.
        diverged: Whether it was cut off because the physics blew up.
        action_probabilities: The policy's for each step, or None if it gave none.
    """

    number: int
    seed: int
    observations: Observation
    actions: Array
    rewards: Array
    terminated: bool
    diverged: bool
    action_probabilities: Array | None

    def __len__(self) -> int:
        return len(self.rewards)


@dataclasses.dataclass(frozen=True)
class Layout:
    """What the episodes of some env look like."""

    config: Config
    observation_space: Any
    action_space: Any
    max_steps: int

    @classmethod
    def of(cls, config: Config) -> Self:
        envs = SelectiveEnvs.from_config(config, num_envs=1, num_threads=1)
        envs.close()
        return cls.of_envs(envs)

    @classmethod
    def of_envs(cls, envs: SelectiveEnvs) -> Self:
        batch = envs.batch
        check_episodes_end(envs.config)
        assert envs.max_episode_steps is not None
        # "auto" depends on the machine, and a replay has to draw as this one does.
        renderer = envs.renderer_name if envs.config.has_pixels else "auto"
        config = dataclasses.replace(envs.config, renderer=renderer)
        spaces = batch.single_observation_space, batch.single_action_space
        return cls(config, *spaces, envs.max_episode_steps)

    @property
    def episode_bytes(self) -> int:
        boxes = [*arrays.leaves(self.observation_space).values(), self.action_space]
        return (self.max_steps + 1) * sum(math.prod(b.shape) * b.dtype.itemsize for b in boxes)

    def check_memory(self, num_envs: int) -> None:
        memory.require(
            num_envs * self.episode_bytes,
            f"Holding {num_envs} episodes of {self.config.name} until they end",
            "Play fewer at once, or lower episode_length, frame_stack, height or width.",
        )


class EpisodeBuffer:
    """The episodes under way in a batch."""

    def __init__(self, layout: Layout, num_envs: int) -> None:
        steps, self._space = (num_envs, layout.max_steps), layout.action_space
        self._observations = arrays.from_leaves(
            {
                key: np.zeros((num_envs, layout.max_steps + 1, *box.shape), box.dtype)
                for key, box in arrays.leaves(layout.observation_space).items()
            }
        )
        self._actions = np.zeros((*steps, *self._space.shape), self._space.dtype)
        self._rewards, self._probabilities = np.zeros(steps), np.zeros(steps)
        self._terminated, self._diverged = np.zeros((2, num_envs), bool)
        self._lengths = np.zeros(num_envs, int)
        self.is_whole = np.zeros(num_envs, bool)  # whether each was followed from its start

    def begin(self, rows: Any, obs: Observation) -> None:
        arrays.put(self._observations, (rows, 0), obs)
        self._lengths[rows], self.is_whole[rows] = 0, True

    def add(self, rows: Array, transition: Transition) -> None:
        steps, probability = self._lengths[rows], transition.action_probability
        arrays.put(self._observations, (rows, steps + 1), transition.next_obs)
        self._actions[rows, steps], self._rewards[rows, steps] = (
            transition.action,
            transition.reward,
        )
        self._probabilities[rows, steps] = np.nan if probability is None else probability
        self._terminated[rows], self._diverged[rows] = transition.terminated, transition.diverged
        self._lengths[rows] = steps + 1

    def episodes(self, rows: Array, numbers: Array, seeds: EpisodeSeeds) -> list[Episode]:
        """They look into the buffer, so they hold only until their rows begin again."""
        pairs = zip(rows.tolist(), numbers.tolist(), strict=True)
        return [self._episode(row, number, seeds[number]) for row, number in pairs]

    def _episode(self, row: int, number: int, seed: int) -> Episode:
        length = self._lengths[row]
        probabilities = self._probabilities[row, :length]
        return Episode(
            number,
            seed,
            arrays.take(self._observations, np.s_[row, : length + 1]),
            np.clip(self._actions[row, :length], self._space.low, self._space.high),
            self._rewards[row, :length],
            bool(self._terminated[row]),
            bool(self._diverged[row]),
            None if np.isnan(probabilities).all() else probabilities,
        )

    def save(self) -> dict[str, Array]:
        end = self._lengths.max() + 1
        return {
            name: each if each.ndim == 1 else each[:, :end] for name, each in self._all().items()
        }

    def load(self, saved: dict[str, Array]) -> None:
        for name, array in self._all().items():
            array[tuple(map(slice, saved[name].shape))] = saved[name]

    def _all(self) -> dict[str, Array]:
        observations = arrays.leaves(self._observations)
        return {f"obs:{key}": leaf for key, leaf in observations.items()} | {
            "actions": self._actions,
            "rewards": self._rewards,
            "probabilities": self._probabilities,
            "lengths": self._lengths,
            "is_whole": self.is_whole,
        }
