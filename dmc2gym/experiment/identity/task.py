"""Whether a task is the one that gave some stored episodes, or a checkpoint."""

import contextlib
import dataclasses
import warnings

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import policies, progress, runs
from dmc2gym.experiment.conversion import recovery
from dmc2gym.experiment.datasets import verification
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.options.config import Config
from dmc2gym.options.mix import MixedConfig

_TRACE_SEEDS = (0, 1, 2, 3)
_TRACE_STEPS = 50  # so few that another processor's rounding can't grow
_TRACE_TOLERANCE = 1e-6


def difference(
    kept: Contents, config: Config, batch_size: int, num_threads: int | None
) -> str | None:
    """In words, where the episodes in `kept` are not what `config` gives now. None if nowhere."""
    batches = runs.batches_to_check(list(kept.entries), config, batch_size)
    with progress.bar("Checking", sum(map(len, batches)), "episodes") as bar:
        for numbers in batches:
            episodes = [kept.read(number) for number in numbers]
            if how := _departure(episodes, config, num_threads):
                return f"episodes of {config.name} as it was before an edit or an upgrade ({how})"
            bar.update(len(numbers))
    return None


def trace(config: Config, global_seed: int = 0) -> Array:
    """The rewards and observations of a few random steps, for a file that holds no episodes.

    `global_seed` is for a task that draws from `np.random`, which is left as it was.
    """
    from dmc2gym.sim.forms import probing  # on use, since it loads MuJoCo

    if isinstance(config, MixedConfig):
        return np.concatenate([trace(part, global_seed) for part in config.parts])
    plain = dataclasses.replace(
        config,
        obs_type="state",
        dtype="float64",
        frame_skip=1,
        frame_stack=1,
        on_divergence="truncate",
        variations=tuple(variation for variation in config.variations if not variation.visual),
    )
    with probing.sparing_global_generator(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the user's own envs give those that matter
        np.random.seed(global_seed)
        envs = SelectiveEnvs.from_config(plain, len(_TRACE_SEEDS), num_threads=1)
        with contextlib.closing(envs):
            return _play_at_random(envs)


def gives_trace(config: Config, stored: Array, own: Array) -> bool:
    """Whether `own`, a `trace` of `config`, shows no edit since `stored` was taken."""
    # A task that doesn't repeat its own trace can't be held to another.
    return _are_alike(own, stored) or not _are_alike(trace(config), trace(config))


def _departure(episodes: list[Episode], config: Config, num_threads: int | None) -> str | None:
    try:
        recovery.play_again(episodes, config, num_threads)
    except recovery.DepartureError as error:
        follows_its_seeds = _are_alike(trace(config), trace(config, global_seed=1))
        if follows_its_seeds or any(episode.states is None for episode in episodes):
            return str(error)
        player = verification.player_of(config, other_release=None)
        player.checks_dynamics = True
        return player.first_difference(episodes, episodes)
    return None


def _play_at_random(envs: SelectiveEnvs) -> Array:
    obs = envs.reset(seeds=_TRACE_SEEDS)
    act = policies.start(policies.RANDOM, _TRACE_SEEDS, envs.batch.single_action_space)
    rows = []
    for _ in range(_TRACE_STEPS):
        actions, _ = policies.read_output(act(obs), envs.batch.action_space.shape, np.float64)
        outcome = envs.step(actions)
        # Weighted, so that a swap of two features shows too.
        features = np.asarray(outcome.obs)
        summary = features @ np.linspace(1, 2, features.shape[1])
        rows.append([outcome.reward, summary, outcome.terminated])
        if (outcome.terminated | outcome.truncated).any():
            break
    return np.array(rows)


def _are_alike(first: Array, second: Array) -> bool:
    if first.shape != second.shape:
        return False
    return np.allclose(first, second, _TRACE_TOLERANCE, _TRACE_TOLERANCE, equal_nan=True)
