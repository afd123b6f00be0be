"""Finding the states of episodes that were stored without them, by playing them again."""

import contextlib
import dataclasses

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment.conversion import stored_actions
from dmc2gym.experiment.datasets import physics, replay
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.options.config import Config


def with_states(episodes: list[Episode], config: Config, num_threads: int | None) -> list[Episode]:
    """The same episodes, all with states. `config` is the one that they were played under."""
    lacking = [episode for episode in episodes if episode.states is None]
    if not lacking:
        return episodes
    with contextlib.closing(SelectiveEnvs.from_config(config, len(lacking), num_threads)) as envs:
        recovered = {episode.number: episode for episode in _replay(envs, lacking)}
    return [recovered.get(episode.number, episode) for episode in episodes]


def _replay(envs: SelectiveEnvs, episodes: list[Episode]) -> list[Episode]:
    all_rows = np.arange(len(episodes))
    access = physics.of(envs)
    first_obs = envs.reset(seeds=[episode.seed for episode in episodes])
    _check_observations(episodes, all_rows, 0, first_obs)
    reset_values = physics.read_reset_values(envs, all_rows)
    states = [[state] for state in access.read_states(all_rows)]

    for step, rows, outcome in stored_actions.play(envs, episodes):
        _check_observations(episodes, all_rows[rows], step + 1, outcome.obs)
        reached = access.read_states(rows)
        for place, row in enumerate(all_rows[rows]):
            if not replay.is_close(outcome.reward[place], episodes[row].rewards[step]):
                raise _departure(episodes[row], f"the reward of step {step} differs")
            states[row].append(states[row][-1] if outcome.diverged[place] else reached[place])

    for episode, own_states in zip(episodes, states, strict=True):
        if len(own_states) != len(episode) + 1:
            raise _departure(episode, "it ends sooner")
        if np.isnan(own_states).any():
            raise _departure(episode, "its reset has built a model with other joints")
    return [
        dataclasses.replace(episode, states=np.array(own_states), reset_values=own_values)
        for episode, own_states, own_values in zip(episodes, states, reset_values, strict=True)
    ]


def _check_observations(episodes: list[Episode], rows: Array, index: int, obs: Observation) -> None:
    stored = arrays.stack([arrays.take(episodes[row].observations, index) for row in rows])
    is_as_stored = replay.are_close(obs, stored, is_version_1=True)
    if not is_as_stored.all():
        raise _departure(episodes[rows[is_as_stored.argmin()]], f"observation {index} differs")


def _departure(episode: Episode, how: str) -> ValueError:
    return ValueError(
        f"Episode {episode.number} has no physics states, and a replay doesn't give them back: "
        f"{how}. Convert it on the kind of processor and the MuJoCo version that collected it."
    )
