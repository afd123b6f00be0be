"""Replaying a stored episode, to see whether the simulator gives the same."""

import numpy as np

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.options.config import Config
from dmc2gym.sim.motion import edits

_TOLERANCE = 1e-4  # of a number, both relative and absolute
# Renderers differ a little from one processor to the next, mostly along edges.
_SHADE_TOLERANCE = 32
_SHARE_OF_EDGES = 0.002
# Format version 1's renderer rounded meshes otherwise, and left a taut string grey.
_SHARE_IN_VERSION_1 = 0.03
_DRAWN_OTHERWISE_IN_VERSION_1 = ("ball_in_cup-", "dog-", "quadruped-escape")
_IMAGE_DIMENSIONS = 4  # of a batch of images


def first_difference(env: SelectiveEnvs, episode: Episode) -> str | None:
    """In words, where `env`, a batch of one, first departs from `episode`. None if nowhere."""
    first_obs = env.reset(seeds=[episode.seed])
    if not _is_as_stored(first_obs, episode, 0, env.config):
        return "the first observation differs"

    for step, action in enumerate(episode.actions):
        outcome = env.step(action[None])
        if not _is_as_stored(outcome.obs, episode, step + 1, env.config):
            return f"the observation after step {step} differs"
        if outcome.reward[0] != episode.rewards[step]:
            return f"the reward of step {step} differs"

        is_last = step == len(episode) - 1
        terminated = is_last and episode.terminated
        truncated = is_last and not episode.terminated
        if outcome.terminated[0] != terminated or outcome.truncated[0] != truncated:
            return f"the ending differs at step {step}"
    return None


def difference_beyond_rounding(computed: Episode, stored: Episode, first_obs: int) -> str | None:
    """In words, where one episode departs from another, from observation `first_obs` on.

    As many are left out from wherever the user has set the state, which restarts the stacks.
    """
    if len(computed) != len(stored) or computed.terminated != stored.terminated:
        return "the ending differs"
    is_as_stored = are_close(computed.observations, stored.observations)
    _, by_step = edits.split(stored.reset_values or {})
    is_as_stored[:first_obs] = True
    for step in (step for step, edit in by_step.items() if edits.STATE in edit):
        is_as_stored[step + 1 : step + first_obs] = True
    if not is_as_stored.all():
        return f"observation {is_as_stored.argmin()} differs"
    is_as_stored = is_close(computed.rewards, stored.rewards)
    return None if is_as_stored.all() else f"the reward of step {is_as_stored.argmin()} differs"


def was_drawn_otherwise(episode: Episode, config: Config) -> bool:
    """Whether its frames are known to differ from today's in a few pixels."""
    is_version_1 = episode.states is None
    return is_version_1 and config.name.startswith(_DRAWN_OTHERWISE_IN_VERSION_1)


def is_close(computed: Array, stored: Array) -> Array:
    """For each number, whether it is as stored but for another processor's rounding."""
    return np.isclose(computed, stored, _TOLERANCE, _TOLERANCE)


def are_close(computed: Observation, stored: Observation, is_version_1: bool = False) -> Array:
    """`is_close` for each observation of a batch."""
    share_of_shades = _SHARE_IN_VERSION_1 if is_version_1 else _SHARE_OF_EDGES
    verdicts = []
    for key, leaf in arrays.leaves(computed).items():
        own = leaf.reshape(len(leaf), -1)
        others = arrays.leaves(stored)[key].reshape(own.shape)
        if leaf.dtype == np.uint8:
            differences = np.maximum(own, others) - np.minimum(own, others)
            verdicts.append((differences > _SHADE_TOLERANCE).mean(axis=1) <= share_of_shades)
        elif leaf.ndim == _IMAGE_DIMENSIONS:
            verdicts.append((~is_close(own, others)).mean(axis=1) <= _SHARE_OF_EDGES)
        else:
            verdicts.append(is_close(own, others).all(axis=1))
    return np.all(verdicts, axis=0)


def _is_as_stored(batch_of_one: Observation, episode: Episode, index: int, config: Config) -> bool:
    stored = arrays.leaves(episode.observations)
    replayed = arrays.leaves(batch_of_one)
    differing = [
        key for key in replayed if not np.array_equal(replayed[key][0], stored[key][index])
    ]
    if not differing:
        return True

    only_frames_differ = all(replayed[key].dtype == np.uint8 for key in differing)
    if not (only_frames_differ and was_drawn_otherwise(episode, config)):
        return False
    stored_batch = arrays.take(episode.observations, slice(index, index + 1))
    return bool(are_close(batch_of_one, stored_batch, is_version_1=True).all())
