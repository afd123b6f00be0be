"""Giving a batch of envs the stored actions of some episodes, one episode to a row."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Rows, padded
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment.datasets.episodes import Episode

if TYPE_CHECKING:
    from dmc2gym.engine.engine import Step  # it loads MuJoCo


def play(envs: SelectiveEnvs, episodes: Sequence[Episode]) -> Iterator[tuple[int, Rows, "Step"]]:
    """Step envs that have been reset, each until its actions run out or it ends its episode.

    Yields:
        The step's number from 0, the rows that took it, and their outcome.
    """
    actions = padded([episode.actions for episode in episodes])
    lengths = np.array([len(episode) for episode in episodes])
    running = np.arange(len(episodes))
    step = 0
    while len(running):
        all_are_running = len(running) == len(episodes)
        rows = ALL_ROWS if all_are_running else running
        outcome = envs.step(actions[rows, step], None if all_are_running else running)
        yield step, rows, outcome
        step += 1
        running = running[(lengths[rows] > step) & ~outcome.terminated & ~outcome.truncated]
