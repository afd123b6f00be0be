"""Checking a dataset's episodes against the simulator."""

import contextlib
import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common.version import VERSION
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import progress, runs
from dmc2gym.experiment.conversion import target
from dmc2gym.experiment.datasets import manifest, physics, replay
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.npz_folder import NpzContents
from dmc2gym.options.config import Config
from dmc2gym.variations.disturbances import longest_delays

if TYPE_CHECKING:
    from dmc2gym.experiment.conversion.converter import Converter


def verify(contents: Contents, number_at: dict[int, int]) -> None:
    """Raise `ValueError` at the first difference. `number_at` maps users' indices to numbers."""
    if isinstance(contents, NpzContents):
        raise ValueError(f"{contents.folder} can't be replayed: its .npz files name no seeds.")
    with (
        contextlib.closing(_Judge(contents)) as judge,
        progress.bar("Replaying", len(number_at), "episodes") as bar,
    ):
        for index, number in number_at.items():
            # The checksum comes second, since a replay can say which value has changed.
            episode = contents.read_unchecked(number)
            difference = judge.first_difference(episode)
            if difference is not None:
                raise ValueError(
                    f"Episode {index} of {contents.folder} doesn't replay: {difference}. "
                    f"{judge.cause(episode)}"
                )
            contents.check(episode)
            bar.update()


def player_of(config: Config, other_release: str | None) -> "Converter":
    """What plays episodes back from their own states, and computes all that they hold anew."""
    from dmc2gym.experiment.conversion.converter import Converter  # on use: it loads MuJoCo

    converter = Converter(config, config, other_release, num_threads=1)
    converter.computes_rewards = True
    converter.computes_observations = True
    return converter


class _Judge:
    """Compares the episodes of one dataset with what the simulator gives now."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._manifest = contents.manifest
        self._config = Config.from_stored(self._manifest["options"], contents.folder)
        self._env = SelectiveEnvs.from_config(self._config, 1, num_threads=1)

    def close(self) -> None:
        self._env.close()

    def first_difference(self, episode: Episode) -> str | None:
        if "source" not in self._manifest:  # a converted one need not start where its seed leads
            difference = replay.first_difference(self._env, episode)
            if difference is None or not self._was_steered(episode):
                return difference
            # The first frame may be from before the user's call. The checksum vouches for it.
            config = target.as_played(self._config, episode)
            _, delay = longest_delays(config.variations)
            first_obs = config.frame_stack + math.ceil(delay / config.frame_skip)
            return self._player.first_difference([episode], [episode], first_obs)
        return self._player.first_difference([episode], [episode])

    def cause(self, episode: Episode) -> str:
        """Why an episode doesn't replay, as far as that can be known."""
        has_checksum = self._contents.entries[episode.number].checksum is not None
        if not self._contents.is_as_written(episode):
            return "It is damaged, or has been changed since it was written."
        if release := manifest.other_release(self._manifest):
            sound = "Its file is sound. " if has_checksum else ""
            return f"{sound}It was simulated with {release}, and replays only on that release."

        causes = ["it was collected on another kind of processor"]
        if not runs.is_shipped(self._config):
            causes.insert(0, "its task has been edited")
        if self._config.pictures and self._manifest["versions"]["dmc2gym"] != VERSION:
            causes.insert(0, f"dmc2gym {self._manifest['versions']['dmc2gym']} drew it otherwise")
        if has_checksum:
            return f"Its file is sound, so likely {', or '.join(causes)}."
        return f"Its file has been changed, or {', or '.join(causes)}."

    @functools.cached_property
    def _player(self) -> "Converter":
        player = player_of(self._config, manifest.other_release(self._manifest))
        player.checks_dynamics = "source" not in self._manifest
        return player

    def _was_steered(self, episode: Episode) -> bool:
        """Whether a loop's user gave its env other values than its seed does."""
        if self._manifest["run"] is None or episode.states is None:
            return False
        self._env.reset(seeds=[episode.seed])
        row = np.arange(1)
        (drawn,) = physics.read_reset_values(self._env, row)
        recorded = episode.reset_values or {}
        has_other_values = any(
            key not in drawn or not np.array_equal(value, drawn[key])
            for key, value in recorded.items()
        )
        start = physics.read_states(self._env, row)[0]
        return has_other_values or not np.array_equal(start, episode.states[0])
