"""Playing episodes back under other options, a batch at a time."""

import contextlib
import copy
import dataclasses
import json
from collections.abc import Callable
from typing import cast

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import ALL_ROWS, Observation
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import runs
from dmc2gym.experiment.conversion import recovery, stored_actions
from dmc2gym.experiment.conversion.target import as_played, is_same_task, under_other_variations
from dmc2gym.experiment.datasets import physics, replay
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.info_trail import InfoTrail
from dmc2gym.options.config import Config
from dmc2gym.sim.motion import reset_values
from dmc2gym.sim.motion.bodies import Body
from dmc2gym.sim.motion.playback import Motions, Needs, Playback
from dmc2gym.sim.simulator import Simulator
from dmc2gym.variations import option


class StrayError(ValueError):
    """Simulated steps have missed their recorded ends."""


class Converter:
    """Turns episodes of `source` into those of `target`. What stays the same is copied.

    Args:
        other_release: What simulated the motions, as `manifest.other_release` words it.

    Attributes:
        computes_rewards: Whether rewards and endings are computed, and not copied.
        computes_observations: The same for the observations.
        checks_dynamics: Whether every step is simulated, even where the states would do.
        body: That of `target`.
    """

    def __init__(
        self, source: Config, target: Config, other_release: str | None, num_threads: int | None
    ) -> None:
        self._source = source
        self._target = target
        self._other_release = other_release
        self._num_threads = num_threads
        self.body = Body(target)
        self._source_body = None if is_same_task(source, target) else Body(source)
        # A user's task may have been edited since, whatever its name.
        may_be_edited = not runs.is_shipped(target)
        self.computes_rewards = may_be_edited or self._source_body is not None
        self.computes_observations = may_be_edited or source != target
        self.checks_dynamics = False
        if self._source_body is None:
            return

        if difference := self.body.difference_from(self._source_body):
            raise ValueError(
                f"{target.name} has another body than {source.name}: their {difference} differ. "
                "Choose a task of the same body."
            )
        renamed = dataclasses.replace(
            source, domain_name=target.domain_name, task_name=target.task_name
        )
        if renamed == target and target.obs_type in ("state", "dict"):
            self.computes_observations = not self.body.observes_like(self._source_body)

    def check_needs_no_goal(self) -> None:
        """For episodes that have neither their own seeds nor reset values."""
        with contextlib.closing(SelectiveEnvs.from_config(self._target, 2, 1)) as envs:
            envs.reset(seeds=[0, 1])
            first, second = physics.read_reset_values(envs, np.arange(2))
        for key in filter(reset_values.may_be_goal, first):
            if not np.array_equal(first[key], second.get(key, first[key])):
                raise ValueError(
                    f"{self._target.name} draws a goal at each reset, in {key}, and these files "
                    "don't say where it was. Choose a task whose goal is fixed."
                )

    def convert(
        self, episodes: list[Episode], on_steps: Callable[[int], object] = lambda count: None
    ) -> list[Episode]:
        """`on_steps` is told of the progress, in agent steps."""
        episodes = recovery.with_states(
            episodes, self._source, self._other_release, self._num_threads
        )
        if not (self.computes_rewards or self.computes_observations):
            return episodes
        texts = [str((each.reset_values or {}).get(physics.VARIATIONS, "")) for each in episodes]
        converted: dict[int, Episode] = {}
        for text in dict.fromkeys(texts):
            places = [place for place, own in enumerate(texts) if own == text]
            convert = self._convert_as_played if text else self._convert_alike
            results = convert([episodes[place] for place in places], on_steps)
            converted.update(zip(places, results, strict=True))
        return [converted[place] for place in range(len(episodes))]

    def _convert_as_played(
        self, episodes: list[Episode], on_steps: Callable[[int], object]
    ) -> list[Episode]:
        """For episodes that share variations which were set in mid-run."""
        other = copy.copy(self)
        other._source = as_played(self._source, episodes[0])
        other._target = under_other_variations(self._source, self._target, other._source)
        stored = option.to_stored(other._target.variations)
        note = {physics.VARIATIONS: np.array(json.dumps(stored, sort_keys=True))}
        return [
            dataclasses.replace(each, reset_values=(each.reset_values or {}) | note)
            for each in other._convert_alike(episodes, on_steps)
        ]

    def _convert_alike(
        self, episodes: list[Episode], on_steps: Callable[[int], object]
    ) -> list[Episode]:
        envs = SelectiveEnvs.from_config(self._target, len(episodes), self._num_threads)
        with contextlib.closing(envs):
            playback = self._start_playback(envs, episodes)
            try:
                converted = self._play(envs, playback, episodes, on_steps)
            except reset_values.NoPlaceError as error:
                if self._other_release is None:
                    raise
                raise ValueError(
                    f"{error} They were recorded with {self._other_release}."
                ) from None
        if playback.num_strays and (self._other_release is None or playback.needs_exact_steps):
            raise self._strayed(playback.num_strays)
        return converted

    def first_difference(
        self, episodes: list[Episode], expected: list[Episode], first_obs: int = 0
    ) -> str | None:
        """In words, where converting `episodes` departs from `expected` by more than rounding."""
        try:
            converted = self.convert(episodes)
        except StrayError:
            return "a step doesn't lead to the next state"
        for computed, stored in zip(converted, expected, strict=True):
            if difference := replay.difference_beyond_rounding(computed, stored, first_obs):
                return difference
        return None

    def _start_playback(self, envs: SelectiveEnvs, episodes: list[Episode]) -> Playback:
        motions = Motions(
            states=arrays.padded([np.asarray(episode.states) for episode in episodes]),
            reset_values=[_numbers_of(episode) for episode in episodes],
            broken_off_at=np.array(
                [len(each) if each.terminated or each.diverged else 0 for each in episodes]
            ),
        )
        engine = engine_of(envs.batch)
        needs = Needs(
            rewards=self.computes_rewards,
            state_observations=self.computes_observations and self._target.has_state,
            # A delayed observation may be of a state between the stored ones.
            every_step=self.checks_dynamics or engine.disturbances is not None,
            frame_skip=self._target.frame_skip,
        )
        playback = Playback(
            envs.simulator, engine.mover, motions, needs, self.body, self._source_body
        )
        engine.simulator = engine.mover = cast(Simulator, playback)
        return playback

    def _play(
        self,
        envs: SelectiveEnvs,
        playback: Playback,
        episodes: list[Episode],
        on_steps: Callable[[int], object],
    ) -> list[Episode]:
        num_envs = len(episodes)
        longest = max(map(len, episodes))
        rewards = np.zeros((num_envs, longest))
        lengths = np.zeros(num_envs, int)
        terminated = np.zeros(num_envs, bool)
        first_obs = envs.reset(seeds=[episode.seed for episode in episodes])
        observations = _room_for(first_obs, longest if self.computes_observations else 0)
        trail = InfoTrail(envs)
        trail.note()

        for step, rows, outcome in stored_actions.play(envs, episodes):
            trail.note()
            rewards[rows, step] = outcome.reward
            lengths[rows] = step + 1
            terminated[rows] = outcome.terminated
            if self.computes_observations:
                arrays.put(observations, (rows, step + 1), outcome.obs)
            on_steps(len(outcome.reward))

        infos = trail.of_episodes(np.arange(num_envs), lengths)
        converted = []
        for row, episode in enumerate(episodes):
            changed = dataclasses.replace(
                episode, states=playback.states[row], reset_values=playback.reset_values[row]
            )
            if self.computes_observations:
                changed = dataclasses.replace(changed, observations=arrays.take(observations, row))
            if self.computes_rewards:
                changed = dataclasses.replace(
                    changed,
                    rewards=rewards[row],
                    terminated=bool(terminated[row]),
                    diverged=episode.diverged and int(lengths[row]) == len(episode),
                    infos=episode.infos | {name: each[row] for name, each in infos.items()},
                )
            converted.append(self._finished(changed, int(lengths[row])))
        return converted

    def _finished(self, episode: Episode, length: int) -> Episode:
        """The episode's first `length` steps, of which a diverged one is as an env gives it."""
        assert episode.states is not None
        probabilities = episode.action_probabilities
        unclipped = episode.unclipped_actions
        if episode.diverged and self.computes_observations:
            arrays.put(episode.observations, length, arrays.take(episode.observations, length - 1))
        if episode.diverged and self.computes_rewards and self._target.frame_skip == 1:
            episode.rewards[length - 1] = 0.0
        return dataclasses.replace(
            episode,
            observations=arrays.take(episode.observations, slice(length + 1)),
            actions=episode.actions[:length],
            rewards=episode.rewards[:length],
            terminated=episode.terminated and not episode.diverged,
            action_probabilities=None if probabilities is None else probabilities[:length],
            states=episode.states[: length + 1],
            unclipped_actions=None if unclipped is None else unclipped[:length],
            infos={name: rows[: length + 1] for name, rows in episode.infos.items()},
        )

    def _strayed(self, count: int) -> StrayError:
        symptom = (
            f"Simulated under {self._target.name}, {count} steps don't lead from their stored "
            "state to the next"
        )
        if self._other_release is None:
            return StrayError(
                f"{symptom}. The task has other dynamics or obstacles than the episodes had. "
                "Collect new episodes of it."
            )
        return StrayError(
            f"{symptom}. They were recorded with {self._other_release}, so force sensors and the "
            "rewards within a frame skip can't be computed here. Convert them under the release "
            "that recorded them, or ask only for pictures."
        )


def _numbers_of(episode: Episode) -> reset_values.ResetValues:
    stored = episode.reset_values or {}
    return {key: value for key, value in stored.items() if key != physics.VARIATIONS}


def _room_for(first_obs: Observation, steps: int) -> Observation:
    """Arrays indexed `[row, step]`, which start with `first_obs`."""
    room = arrays.from_leaves(
        {
            key: np.empty((len(leaf), steps + 1, *leaf.shape[1:]), leaf.dtype)
            for key, leaf in arrays.leaves(first_obs).items()
        }
    )
    arrays.put(room, (ALL_ROWS, 0), first_obs)
    return room
