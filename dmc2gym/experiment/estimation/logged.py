"""A dataset's episodes as padded arrays, and what a policy makes of them."""

import dataclasses
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from gymnasium.spaces import Box

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation, padded
from dmc2gym.engine import memory
from dmc2gym.engine.actions import as_array, check_finite
from dmc2gym.experiment import policies
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.policies import ResolvedPolicy
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.options.config import Config

_DRAWS = 4  # of the policy's action at each observation, over which Q is averaged

_Probability: TypeAlias = Callable[[Observation, Array], object]


class NoModelError(ValueError):
    """No Q-function can be fitted to these episodes."""


class Logged:
    """All episodes of a dataset. The shorter ones are padded, with rewards of 0.

    Attributes:
        max_steps: The agent steps of an episode that runs its whole length.
        actions: As the envs took them, which is clipped.
        drawn_actions: As the logger gave them. Its probabilities are of these.
        is_real: Whether the episode has that step.
        goes_on: Whether anything could follow that step. A time-out doesn't count as an end.
    """

    def __init__(self, dataset: Dataset) -> None:
        count = len(dataset)
        if count < 2:
            raise ValueError(
                f"An estimate needs at least 2 episodes, and {dataset.path} has {count}."
            )
        config = Config.from_stored(dataset.options, dataset.path)
        # Variations change no size, and their footage may be on another machine.
        layout = Layout.of_config(dataclasses.replace(config, variations=()))
        needed = 2 * count * layout.episode_bytes
        memory.require(needed, f"Estimating from {count} episodes", "Use a smaller dataset.")
        self.num_episodes = count
        self.max_steps = layout.max_steps

        episodes = list(dataset)
        leaves = [arrays.leaves(episode.observations) for episode in episodes]
        self.observations: Observation = arrays.from_leaves(
            {key: _prolonged([each[key] for each in leaves]) for key in leaves[0]}
        )
        self.actions = _prolonged([episode.actions for episode in episodes])
        self.drawn_actions = _prolonged([_as_drawn(episode) for episode in episodes])
        self.rewards = padded([episode.rewards for episode in episodes])
        self.is_real = padded([np.ones(len(episode), bool) for episode in episodes])
        self.goes_on = self.is_real.copy()
        self.probabilities = np.full(self.rewards.shape, np.nan)
        for row, episode in enumerate(episodes):
            self.goes_on[row, len(episode) - 1] = not (episode.terminated or episode.diverged)
            if episode.action_probabilities is not None:
                self.probabilities[row, : len(episode)] = episode.action_probabilities
        self.action_space: Box = layout.action_space

    def observations_at(self, step: int) -> Observation:
        """In new arrays, for the user's code."""
        return arrays.copy(arrays.take(self.observations, np.s_[:, step]))

    def draw_actions(self, policy: ResolvedPolicy, seed: int) -> Array:
        """The policy's own, clipped. Indexed `[draw, episode, observation]`."""
        num_episodes, steps, size = self.actions.shape
        space = self.action_space
        drawn = np.empty((_DRAWS, num_episodes, steps + 1, size), space.dtype)
        for draw in range(_DRAWS):
            act = policies.start(policy, self._seeds(seed, draw), space)
            for step in range(steps + 1):
                output = act(self.observations_at(step))
                actions, _ = policies.read_output(output, (num_episodes, size), space.dtype)
                check_finite(actions, "action")
                drawn[draw, :, step] = np.clip(actions, space.low, space.high)
        return drawn[:1] if (drawn == drawn[0]).all() else drawn

    def can_weigh(self, policy: ResolvedPolicy, steps: int) -> bool:
        """Whether both policies have the probabilities that `log_ratios` needs."""
        return self._has_probabilities(steps) and self._probability_of(policy) is not None

    def log_ratios(self, policy: ResolvedPolicy, seed: int, steps: int) -> Array:
        """Of the policy's densities over the logger's. They are 0 after an episode's end."""
        if not self._has_probabilities(steps):
            raise ValueError(
                "This method needs the logging policy's probability of every action, and the "
                "dataset has none, or 0, for some. Collect with a policy that returns (actions, "
                "probabilities), or use method='direct'."
            )
        probability = self._probability_of(policy)
        if probability is None:
            raise TypeError(
                "This method needs the policy's density of the logged actions. Give the policy a "
                "method probability(observations, actions), or use method='direct'."
            )
        policies.start(policy, self._seeds(seed, 0), self.action_space)
        is_real = self.is_real[:, :steps]
        loggers = np.where(is_real, self.probabilities[:, :steps], 1.0)
        own = np.ones(loggers.shape)
        for step in range(steps):
            given = probability(self.observations_at(step), self.drawn_actions[:, step].copy())
            densities = as_array(given, (len(own),), "policy's probability")
            own[:, step] = np.where(is_real[:, step], densities, 1.0)
        if not (np.isfinite(own) & (own >= 0)).all():
            raise ValueError(
                "The policy's probability is negative or not finite. Give densities, not their "
                "logarithms."
            )
        with np.errstate(divide="ignore"):
            return np.log(own) - np.log(loggers)

    def _has_probabilities(self, steps: int) -> bool:
        return bool((self.probabilities[:, :steps][self.is_real[:, :steps]] > 0).all())

    def _probability_of(self, policy: ResolvedPolicy) -> _Probability | None:
        if isinstance(policy, str):
            return self._uniform_density
        return getattr(getattr(policy, "__self__", policy), "probability", None)

    def _uniform_density(self, observations: Observation, actions: Array) -> Array:
        space = self.action_space
        is_inside = ((space.low < actions) & (actions < space.high)).all(axis=1)
        return np.where(is_inside, 1 / np.prod(space.high - space.low, dtype=np.float64), 0.0)

    def _seeds(self, seed: int, draw: int) -> list[int]:
        seeds = EpisodeSeeds(seed, for_evaluation=True)
        first = draw * self.num_episodes
        return [seeds[first + row] for row in range(self.num_episodes)]


def _as_drawn(episode: Episode) -> Array:
    return episode.actions if episode.unclipped_actions is None else episode.unclipped_actions


def _prolonged(sequences: list[Array]) -> Array:
    """The shorter ones repeat their last row, so that the user's code sees only real inputs."""
    stacked = padded(sequences)
    for row, sequence in zip(stacked, sequences, strict=True):
        row[len(sequence) :] = sequence[-1]
    return stacked
