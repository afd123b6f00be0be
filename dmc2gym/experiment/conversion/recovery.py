"""Playing episodes again from their seeds, to find their states or to check their task."""

import contextlib
import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Observation
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment.conversion import stored_actions
from dmc2gym.experiment.datasets import physics, replay
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.options.config import Config
from dmc2gym.sim.simulator import Arrival

if TYPE_CHECKING:
    from dmc2gym.engine.engine import Step  # it loads MuJoCo

_REWARD_TOLERANCE = 1e-7  # of one step that starts from the stored state


class DepartureError(ValueError):
    """A replay differs from its episode by more than rounding. The message says where."""

    def __init__(self, episode: Episode, how: str) -> None:
        super().__init__(f"in episode {episode.number}, {how}")


def with_states(
    episodes: list[Episode], config: Config, other_release: str | None, num_threads: int | None
) -> list[Episode]:
    """The same episodes, all with states. `config` is the one that they were played under."""
    lacking = [episode for episode in episodes if episode.states is None]
    if not lacking:
        return episodes
    try:
        recovered = {each.number: each for each in play_again(lacking, config, num_threads)}
        if any(np.isnan(np.asarray(each.states)).any() for each in recovered.values()):
            raise ValueError(f"The resets of {config.name} build other joints. Collect it anew.")
    except DepartureError as error:
        way_out = "Convert them on the kind of processor that collected them."
        if other_release is not None:
            way_out = f"They were recorded with {other_release}. Install that release."
        raise ValueError(
            f"Some episodes have no physics states, and a replay doesn't give them back: {error}. "
            f"{way_out}"
        ) from None
    return [recovered.get(episode.number, episode) for episode in episodes]


def play_again(episodes: list[Episode], config: Config, num_threads: int | None) -> list[Episode]:
    """The episodes with the states of a replay. It raises `DepartureError` if that differs.

    An episode that has states is put back on them after each step, so that another processor's
    rounding can't grow.
    """
    with contextlib.closing(SelectiveEnvs.from_config(config, len(episodes), num_threads)) as envs:
        all_rows = np.arange(len(episodes))
        first_obs = envs.reset(seeds=[episode.seed for episode in episodes])
        _check_observations(episodes, 0, first_obs, config)
        reset_values = physics.read_reset_values(envs, all_rows)
        states = [[state] for state in physics.read_states(envs, all_rows)]

        for step, rows, outcome in stored_actions.play(envs, episodes):
            numbers = all_rows[rows]
            running = [episodes[row] for row in numbers]
            _check_observations(running, step + 1, outcome.obs, config)
            _check_outcome(running, step, outcome)
            reached = physics.read_states(envs, rows)
            for place, row in enumerate(numbers):
                stored = episodes[row].states
                is_last = step + 1 == len(episodes[row])
                if not (
                    stored is None or is_last or np.array_equal(reached[place], stored[step + 1])
                ):
                    if not replay.is_close(reached[place], stored[step + 1]).all():
                        raise DepartureError(episodes[row], f"state {step + 1} differs")
                    state = {"state": stored[step + 1 : step + 2]}
                    envs.simulator.write(state, numbers[place : place + 1], Arrival.AS_BY_A_STEP)
                states[row].append(states[row][-1] if outcome.diverged[place] else reached[place])

    return [
        dataclasses.replace(episode, states=np.array(own_states), reset_values=own_values)
        for episode, own_states, own_values in zip(episodes, states, reset_values, strict=True)
    ]


def _check_observations(
    episodes: list[Episode], index: int, obs: Observation, config: Config
) -> None:
    stored = arrays.stack([arrays.take(episode.observations, index) for episode in episodes])
    was_drawn_otherwise = any(replay.was_drawn_otherwise(each, config) for each in episodes)
    is_as_stored = replay.are_close(obs, stored, was_drawn_otherwise)
    if not is_as_stored.all():
        raise DepartureError(episodes[is_as_stored.argmin()], f"observation {index} differs")


def _check_outcome(episodes: list[Episode], step: int, outcome: "Step") -> None:
    rewards = np.array([episode.rewards[step] for episode in episodes])
    if all(episode.states is not None for episode in episodes):
        is_as_stored = np.isclose(outcome.reward, rewards, _REWARD_TOLERANCE, _REWARD_TOLERANCE)
    else:
        is_as_stored = replay.is_close(outcome.reward, rewards)
    if not is_as_stored.all():
        raise DepartureError(episodes[is_as_stored.argmin()], f"the reward of step {step} differs")

    is_last = np.array([len(episode) == step + 1 for episode in episodes])
    terminated = is_last & [episode.terminated for episode in episodes]
    differs = (outcome.terminated != terminated) | (outcome.truncated != is_last & ~terminated)
    if differs.any():
        raise DepartureError(episodes[differs.argmax()], f"the ending differs at step {step}")
