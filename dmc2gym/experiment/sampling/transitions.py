"""An episode's steps as a `Transition`, and those of a whole dataset."""

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.experiment import progress
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.sampling import gathering
from dmc2gym.experiment.transition import Transition


def read_all(contents: Contents) -> Transition:
    """Every step, in the order of the episodes."""
    gathered = gathering.Gathered(contents.total_steps)
    start = 0
    with progress.bar("Reading", len(contents.entries), "episodes") as bar:
        for number in contents.entries:
            steps = steps_of(contents.read(number))
            if not start:
                advice = "Draw them in batches with sample()."
                gathering.check_memory(contents.total_steps, steps, advice)
            stop = start + len(steps.reward)
            gathered.put(slice(start, stop), steps)
            start = stop
            bar.update()
    return Transition._make(gathered.fields)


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
