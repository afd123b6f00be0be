"""Checking a dataset's episodes against the simulator."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import TypeAlias

from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import progress
from dmc2gym.experiment.datasets import exorl, manifest, replay
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.manifest import Manifest
from dmc2gym.host import versions
from dmc2gym.options.config import Config

# Says in words where the simulator first departs from an episode, or gives None.
_Comparison: TypeAlias = Callable[[Episode], str | None]


def verify(contents: Contents, number_at: dict[int, int]) -> None:
    """Raise `ValueError` at the first difference. `number_at` maps users' indices to numbers."""
    if contents.manifest["storage"] == exorl.STORAGE:
        raise ValueError(f"{contents.folder} can't be replayed: ExORL's files name no seeds.")
    with (
        _comparison(contents) as first_difference,
        progress.bar("Replaying", len(number_at), "episodes") as bar,
    ):
        for index, number in number_at.items():
            # The checksum comes second, since a replay can say which value has changed.
            episode = contents.read_unchecked(number)
            difference = first_difference(episode)
            if difference is not None:
                raise ValueError(
                    f"Episode {index} of {contents.folder} doesn't replay: {difference}. "
                    f"{_likely_cause(contents.manifest)}"
                )
            contents.check(episode)
            bar.update()


@contextlib.contextmanager
def _comparison(contents: Contents) -> Iterator[_Comparison]:
    stored = contents.manifest
    config = Config.from_stored(stored["options"], contents.folder)
    if "source" not in stored:
        with contextlib.closing(SelectiveEnvs.from_config(config, 1, num_threads=1)) as env:
            yield functools.partial(replay.first_difference, env)
        return

    # A converted episode need not start where its seed leads, so it is played from its states.
    from dmc2gym.experiment.conversion.converter import Converter  # on use: it loads MuJoCo

    converter = Converter(config, config, manifest.simulated_by(stored), num_threads=1)
    converter.computes_rewards = True
    converter.computes_observations = True
    yield lambda episode: _first_difference(converter.convert([episode])[0], episode)


def _first_difference(computed: Episode, stored: Episode) -> str | None:
    if len(computed) != len(stored) or computed.terminated != stored.terminated:
        return "the ending differs"
    is_as_stored = replay.are_close(computed.observations, stored.observations)
    if not is_as_stored.all():
        return f"observation {is_as_stored.argmin()} differs"
    is_as_stored = replay.is_close(computed.rewards, stored.rewards)
    return None if is_as_stored.all() else f"the reward of step {is_as_stored.argmin()} differs"


def _likely_cause(stored: Manifest) -> str:
    for name in ("mujoco", "dm_control"):
        if stored["versions"][name] != versions.installed(name):
            return f"It was collected with {name} {stored['versions'][name]}; install that version."
    if manifest.simulated_by(stored) != versions.installed("mujoco"):
        return "It was converted from episodes that another version of MuJoCo simulated."
    return "It was changed, or collected on another kind of processor or with other dynamics."
