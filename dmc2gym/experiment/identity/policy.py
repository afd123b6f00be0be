"""Whether a policy is the one that played some stored episodes."""

import math
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array
from dmc2gym.experiment import policies
from dmc2gym.experiment.datasets import replay
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.identity import weights
from dmc2gym.experiment.rollouts import Job
from dmc2gym.experiment.seeds import EpisodeSeeds

# A policy that explores only now and then may repeat itself by chance, but not for so many steps.
_STEPS_BEYOND_CHANCE = 10
_DEVIATIONS = 4.5  # of a fair coin's tosses. Chance goes further once in 300,000 times


def difference(kept: Contents, jobs: Sequence[Job], space: Box) -> str | None:
    """In words, what tells the policy of `jobs` from the one that `kept` is of. None if nothing.

    It is shown the stored observations of one batch, and is the same if it takes the stored actions
    again. One that acts at random can't, and has to hold the same numbers instead.
    """
    job = next((job for job in jobs if kept.entries.keys() & set(job.episode_numbers)), None)
    if job is None or not policies.is_known_by_name_alone(job.policy):
        return None
    episodes = {n: kept.read(n) for n in job.episode_numbers if n in kept.entries}
    stored = _stored_choices(list(episodes.values()))
    weights_over_time = [weights.checksums(job.policy)]

    def choose(seeds: EpisodeSeeds, steps: int) -> Array:
        choices = _choices(job, seeds, episodes, steps, space)
        weights_over_time.append(weights.checksums(job.policy))
        return choices

    is_real = arrays.padded([np.ones(len(episode), bool) for episode in episodes.values()])
    longest = is_real.shape[1]
    first = choose(job.seeds, longest)
    differs = _differ(first, stored)[is_real]
    if not differs.any():
        return None

    other_seeds = EpisodeSeeds(job.seeds.run_seed + 1)
    second = choose(other_seeds, longest)
    repeats_itself = not _differ(first, second)[is_real].any()
    if repeats_itself and differs.sum() >= min(_STEPS_BEYOND_CHANCE, len(differs) / 2):
        return "the actions of another policy"
    choose(other_seeds, 1)  # to catch what it keeps of its latest observation
    if changed := _changed_weight(kept.manifest.get("policy_weights", {}), weights_over_time):
        return f"the actions of a policy with other numbers in {changed}"
    return (
        "the actions of another policy" if _are_unlikely(stored, first, second, is_real) else None
    )


def _stored_choices(episodes: list[Episode]) -> Array:
    """Each step's action and then its density, or -1 for none. Indexed `[episode, step]`."""
    return arrays.padded([_joined(each.actions, each.action_probabilities) for each in episodes])


def _choices(
    job: Job, seeds: EpisodeSeeds, episodes: dict[int, Episode], steps: int, space: Box
) -> Array:
    """`_stored_choices` as the policy makes them now, with each episode in its row of the job."""
    stand_in = next(iter(episodes.values()))
    shown = [episodes.get(number, stand_in) for number in job.episode_numbers]
    rows = [job.episode_numbers.index(number) for number in episodes]
    act = policies.start(job.policy, [seeds[number] for number in job.episode_numbers], space)
    choices = []
    for step in range(steps):
        obs = arrays.stack([arrays.take(each.observations, min(step, len(each))) for each in shown])
        actions, densities = policies.read_output(act(obs), (len(shown), *space.shape), space.dtype)
        choices.append(_joined(np.clip(actions, space.low, space.high), densities)[rows])
    return np.stack(choices, axis=1)


def _joined(actions: Array, densities: Array | None) -> Array:
    column = np.full(len(actions), np.nan) if densities is None else densities
    return np.column_stack([actions, np.nan_to_num(column, nan=-1.0)])


def _differ(first: Array, second: Array) -> Array:
    return np.asarray(~replay.is_close(first, second).all(axis=-1))


def _changed_weight(recorded: dict[str, int], over_time: list[dict[str, int]]) -> str | None:
    """What changes as the policy acts, such as a counter or a hidden state, is no weight."""
    for path, checksum in recorded.items():
        seen = {checksums.get(path) for checksums in over_time}
        if len(seen) == 1 and seen.isdisjoint({checksum, None}):
            return path
    return None


def _are_unlikely(stored: Array, first: Array, second: Array, is_real: Array) -> bool:
    """For weights that can't be seen: whether the stored actions are no draw of this policy.

    If they are one, each episode's are as likely to lie nearer to a fresh draw as another's are.
    """

    def distances(choices: Array) -> Array:
        actions_apart = (choices - second)[..., :-1]
        return (np.square(actions_apart).sum(axis=-1) * is_real).sum(axis=1)

    tosses = np.sign(distances(stored) - distances(first))
    return bool(tosses.sum() > _DEVIATIONS * math.sqrt(len(tosses)))
