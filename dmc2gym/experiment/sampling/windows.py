"""Windows of consecutive steps, with all that their episodes hold."""

from typing import NamedTuple

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, UserObservation
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.sampling import transitions


class Windows(NamedTuple):
    """What `Dataset.windows` draws: `n` windows of `length` steps, each within one episode.

    Attributes:
        observations: Each once, from before the first action to after the last. Shape
            `(n, length + 1, *obs_shape)`, or a dict of such arrays.
        actions: Shape `(n, length, action_size)`.
        rewards: Shape `(n, length)`, as are the flags and the probabilities.
        terminated: Whether the episode ended by its own rules at that step.
        truncated: Whether it was cut off there.
        diverged: Whether that is because the physics blew up.
        action_probabilities: The logging policy's densities, or None.
        states: The physics at each observation, of shape `(n, length + 1, state_size)`. None if no
            episode that was drawn has them, and else NaN for those without.
        infos: The episodes' infos by name, each with a row for each observation.
        episode_numbers: The `number` of each window's episode. Shape `(n,)`.
        starts: The step of that episode at which each window begins. Shape `(n,)`.

    Example:
        ```python
        from dmc2gym.experiment import collect

        dataset = collect("random", "pendulum-swingup", path="d", episodes=2, episode_length=9)
        windows = dataset.windows(32, length=4, seed=0)
        assert windows.observations.shape == (32, 5, 3) and windows.rewards.shape == (32, 4)
        ```
    """

    observations: UserObservation
    actions: Array
    rewards: Array
    terminated: Array
    truncated: Array
    diverged: Array
    action_probabilities: Array | None
    states: Array | None
    infos: dict[str, Array]
    episode_numbers: Array
    starts: Array


def windows_of(episode: Episode, starts: Array, length: int) -> Windows:
    """The windows of one episode that begin at `starts`, in new arrays."""
    rows = starts[:, None] + np.arange(length + 1)
    steps = rows[:, :-1]
    all_steps = transitions.steps_of(episode)
    probabilities = episode.action_probabilities
    return Windows(
        observations=arrays.take(episode.observations, rows),
        actions=episode.actions[steps],
        rewards=episode.rewards[steps],
        terminated=all_steps.terminated[steps],
        truncated=all_steps.truncated[steps],
        diverged=all_steps.diverged[steps],
        action_probabilities=None if probabilities is None else probabilities[steps],
        states=None if episode.states is None else episode.states[rows],
        infos={name: values[rows] for name, values in episode.infos.items()},
        episode_numbers=np.full(len(starts), episode.number),
        starts=starts,
    )
