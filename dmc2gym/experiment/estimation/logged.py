"""A dataset's episodes as padded arrays, and what a policy makes of them."""

import dataclasses
from collections.abc import Callable

import numpy as np
from gymnasium.spaces import Box

from dmc2gym.common import arrays, errors
from dmc2gym.common.arrays import Array, Observation, padded
from dmc2gym.engine import memory
from dmc2gym.engine.actions import as_array, check_finite
from dmc2gym.experiment import policies
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.policies import ResolvedPolicy
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.options.config import Config

_DRAWS = 4  # of the policy's action at each observation, over which Q is averaged


class Logged:
    """All episodes of a dataset. The shorter ones are padded, with rewards of 0.

    Attributes:
        max_steps: The agent steps of an episode that runs its whole length.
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

    def log_ratios(self, policy: ResolvedPolicy, seed: int, steps: int) -> Array:
        """Of the policy's densities over the logger's. They are 0 after an episode's end."""
        is_real = self.is_real[:, :steps]
        loggers = np.where(is_real, self.probabilities[:, :steps], 1.0)
        if not (loggers > 0).all():
            raise ValueError(
                "This method needs the logging policy's probability of every action, and the "
                "dataset has none, or 0, for some. Collect with a policy that returns (actions, "
                "probabilities), or use method='direct'."
            )
        probability = self._probability_of(policy)
        policies.start(policy, self._seeds(seed, 0), self.action_space)
        own = np.ones(loggers.shape)
        for step in range(steps):
            given = probability(self.observations_at(step), self.actions[:, step].copy())
            densities = as_array(given, (len(own),), "policy's probability")
            own[:, step] = np.where(is_real[:, step], densities, 1.0)
        if not (np.isfinite(own) & (own >= 0)).all():
            raise ValueError(
                "The policy's probability is negative or not finite. Give densities, not their "
                "logarithms."
            )
        self._warn_of_clipping(self.actions[:, :steps][is_real])
        with np.errstate(divide="ignore"):
            return np.log(own) - np.log(loggers)

    def _probability_of(self, policy: ResolvedPolicy) -> Callable[[Observation, Array], object]:
        if isinstance(policy, str):
            volume = np.prod(self.action_space.high - self.action_space.low, dtype=np.float64)
            return lambda observations, actions: np.full(len(actions), 1 / volume)
        owner = getattr(policy, "__self__", policy)
        if not hasattr(owner, "probability"):
            raise TypeError(
                "This method needs the policy's density of the logged actions. Give the policy a "
                "method probability(observations, actions), or use method='direct'."
            )
        return owner.probability

    def _warn_of_clipping(self, actions: Array) -> None:
        space = self.action_space
        count = ((actions == space.low) | (actions == space.high)).any(axis=1).sum()
        if count:
            errors.warn(
                f"{count} of {len(actions)} logged actions lie on a bound, and may have been "
                "clipped. Their weights are right only if both policies give the probability of "
                "being clipped there, and not a density."
            )

    def _seeds(self, seed: int, draw: int) -> list[int]:
        seeds = EpisodeSeeds(seed, for_evaluation=True)
        first = draw * self.num_episodes
        return [seeds[first + row] for row in range(self.num_episodes)]


def _prolonged(sequences: list[Array]) -> Array:
    """The shorter ones repeat their last row, so that the user's code sees only real inputs."""
    stacked = padded(sequences)
    for row, sequence in zip(stacked, sequences, strict=True):
        row[len(sequence) :] = sequence[-1]
    return stacked
